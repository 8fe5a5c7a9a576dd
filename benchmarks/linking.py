"""How often points find their limb when groups are stripped, and how long that takes.

    python benchmarks/linking.py LABELME [--seeds 5] [--synthetic 500]

The files must have a group for each limb. A file is right only if every point goes to the very region that it had.
"""

import argparse
import json
import time
from collections import Counter
from pathlib import Path

import numpy as np

from thangka_data.core.schema import default_schema
from thangka_data.errors import has_error
from thangka_data.formats import labelme
from thangka_data.synth.painting import synthesise

SYNTHETIC_SEED = 2  # recipes/fit_linker.py fits on another


def links(shapes):
    """Where the joints of each region are, by the region's id. None if the file is refused."""
    draft = labelme.parse({"shapes": shapes}, default_schema())
    if has_error(draft.findings):
        return None
    return {shapes[limb.shape]["id"]: {slot: point[:2] for slot, point in limb.joints.items()} for limb in draft.limbs}


def stripped(shapes, looseness, described, rng):
    """Shuffled, without groups, and with each side of each box moved out by up to `looseness` of the box's size."""
    result = []
    for index in rng.permutation(len(shapes)):
        shape = shapes[index] | {"group_id": None}
        if shape["shape_type"] == "rectangle":
            corners = np.sort(shape["points"], axis=0)
            growth = looseness * np.ptp(corners, axis=0) * rng.random((2, 2))
            shape["points"] = (corners + growth * [[-1], [1]]).tolist()
        if not described:
            shape["description"] = ""
        result.append(shape)
    return result


def report(title, documents, seeds, described):
    paintings = [[shape | {"id": index} for index, shape in enumerate(document["shapes"])] for document in documents]
    truths = [links(shapes) for shapes in paintings]
    print(f"\n{title}\n\n| Boxes | Right | Refused | Wrong | ms a file |\n|---|---|---|---|---|")
    for looseness in (0, 0.1, 0.3):
        outcomes, seconds = Counter(), 0.0
        for seed in range(seeds if looseness else 1):
            rng = np.random.default_rng([seed, round(100 * looseness)])
            for shapes, truth in zip(paintings, truths):
                without_groups = stripped(shapes, looseness, described, rng)
                start = time.process_time()
                found = links(without_groups)
                seconds += time.process_time() - start
                if found is None:
                    outcomes["refused"] += 1
                else:
                    outcomes["right" if found == truth else "wrong"] += 1
        boxes = f"each side up to {looseness:.0%} looser" if looseness else "as labelled"
        counts = " | ".join(str(outcomes[outcome]) for outcome in ("right", "refused", "wrong"))
        print(f"| {boxes} | {counts} | {1000 * seconds / outcomes.total():.0f} |", flush=True)


def synthetic_document(number):
    _, annotation = synthesise(SYNTHETIC_SEED, number, side=256)
    return json.loads(labelme.dump(annotation, default_schema(), ""))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("labelme", type=Path)
    parser.add_argument("--seeds", type=int, default=5, help="how often each file's boxes are loosened")
    parser.add_argument("--synthetic", type=int, default=0, help="how many synthetic paintings to try as well")
    options = parser.parse_args()
    documents = [json.loads(path.read_bytes()) for path in sorted(options.labelme.glob("*.json"))]
    report("With the figures that descriptions name", documents, options.seeds, described=True)
    report("Without descriptions", documents, options.seeds, described=False)
    if options.synthetic:
        synthetic = [synthetic_document(number) for number in range(options.synthetic)]
        report("Synthetic paintings", synthetic, options.seeds, described=False)
