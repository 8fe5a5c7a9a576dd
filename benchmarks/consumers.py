"""Each `convert --to` format, read by its real consumer and compared with the dataset that it was made from.

    python benchmarks/consumers.py DATASET WORK [--only cvat|mmpose|huggingface]

The first run installs each consumer in an environment of its own under WORK. MMPose borrows this environment's torch.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import numpy as np

import thangka
from thangka_data.dataset.folder import load_dataset

# MMPose's own requirements include chumpy, which no longer builds; its xtcocotools is compiled against NumPy 1.
INSTALLS = {
    "cvat": [["datumaro"]],
    "huggingface": [["datasets", "pillow"]],
    "mmpose": [
        ["numpy<2", "opencv-python-headless<4.12", "scipy", "addict", "yapf", "termcolor", "json-tricks", "munkres"],
        ["--no-deps", "mmpose==1.3.2", "mmengine", "mmcv-lite", "xtcocotools"],
    ],
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("dataset", type=Path)
parser.add_argument("work", type=Path)
parser.add_argument("--only", choices=INSTALLS)


def environment(name, work):
    folder = work / f"env-{name}"
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not (folder / "ready").exists():
        venv.create(folder)
        for packages in INSTALLS[name]:
            pip = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--only-binary", ":all:"]
            subprocess.run([*pip, *packages], check=True)
        if name == "mmpose":
            site = sysconfig.get_path("purelib", "venv", {"base": folder})
            Path(site, "torch.pth").write_text(sysconfig.get_path("purelib"))
        (folder / "ready").touch()
    return python


def consume(name, work, *arguments):
    """What benchmarks/consume.py reports from that consumer's environment."""
    script, report = Path(__file__).with_name("consume.py"), work / "report.json"
    variables = os.environ | {"PYTHONPATH": "", "HF_HOME": str(work / "hf"), "HF_HUB_OFFLINE": "1"}
    subprocess.run([environment(name, work), script, name, report, *arguments], check=True, env=variables)
    return json.loads(report.read_text())


def as_rows(annotation):
    """In an order of their own, with figures numbered as they then come."""
    rows = np.column_stack(
        [annotation.boxes_xyxy, annotation.classes, annotation.keypoints.reshape(len(annotation), -1)]
    )
    order = np.lexsort(rows.round(1).T[::-1])
    figures = annotation.figures[order].tolist()
    return np.column_stack([rows[order], [figures.index(figure) for figure in figures]])


def check_cvat(export, splits, work):
    shutil.rmtree(back := work / "from-datumaro", ignore_errors=True)
    consume("cvat", work, export, back)
    schema = export / "schema.yaml"
    returned = {s.path.name: s for s in thangka.read(back, schema=schema if schema.exists() else None, unreviewed=True)}
    originals = [(split, sample) for split in ("train", "val", "test") for sample in splits[split]]
    assert len(returned) == len(originals)
    for split, sample in originals:
        old, new = sample.annotation, returned[sample.path.name].annotation
        assert returned[sample.path.name].split == split
        assert (old.tags, old.unlabelled_parts, old.unlabelled_joints) == (
            new.tags,
            new.unlabelled_parts,
            new.unlabelled_joints,
        )
        np.testing.assert_allclose(sorted(new.ignore_xyxy.tolist()), sorted(old.ignore_xyxy.tolist()), atol=0.011)
        if len(old) or len(new):
            np.testing.assert_allclose(as_rows(new), as_rows(old), atol=0.011, err_msg=sample.path.name)
    figures = sum(len(set(sample.annotation.figures)) for sample in returned.values())
    return f"{len(returned)} images and {figures} figures came back unchanged"


def check_huggingface(export, splits, work):
    shutil.rmtree(work / "hf", ignore_errors=True)
    found = consume("huggingface", work, export)
    filled = {split.replace("val", "validation"): samples for split, samples in splits.items() if samples}
    assert found.keys() == filled.keys()
    for split, samples in filled.items():
        rows = {row["name"]: row for row in found[split]}
        assert len(rows) == len(samples)
        for sample in samples:
            row, labels = rows[sample.path.name], sample.annotation
            assert (tuple(row["image"]), tuple(row["tags"])) == (labels.size_wh, labels.tags)
            assert (row["limbs"]["part"], row["limbs"]["figure"]) == (labels.classes.tolist(), labels.figures.tolist())
            assert row["limbs"]["keypoints"] == labels.keypoints.tolist()
            for found_xywh, boxes in ((row["limbs"]["bbox"], labels.boxes_xyxy), (row["ignore"], labels.ignore_xyxy)):
                corners = np.reshape(found_xywh, (-1, 2, 2)).cumsum(1)
                np.testing.assert_allclose(corners.reshape(-1, 4), boxes, atol=0.011)
    return ", ".join(f"{len(rows)} {split}" for split, rows in found.items()) + " rows equal the dataset's"


def check_mmpose(export, splits, work):
    found = consume("mmpose", work, export / "config.py")
    limbs = {
        split: sum(int(sample.annotation.keypoints[..., 2].any(1).sum()) for sample in samples)
        for split, samples in splits.items()
    }
    limbs["train"] += limbs.pop("augmented")
    assert found["limbs"] == {split: count for split, count in limbs.items() if count}, (found, limbs)
    assert not limbs["val"] or found["ap"] > 0.9  # under 1 only where an image has over 20 limbs of a part
    assert found["flip_indices"] == load_dataset(export)[0].flips
    return f"limbs {found['limbs']}; the labels score AP {found['ap']:.3f} against themselves"


def main(args):
    work, (_, splits) = args.work.resolve(), load_dataset(args.dataset)
    work.mkdir(parents=True, exist_ok=True)
    for name, check in {"cvat": check_cvat, "mmpose": check_mmpose, "huggingface": check_huggingface}.items():
        if args.only in (None, name):
            export = thangka.convert(args.dataset, out=work / name, to=name).out
            print(f"{name}: {check(export, splits, work)}", flush=True)


if __name__ == "__main__":
    main(parser.parse_args())
