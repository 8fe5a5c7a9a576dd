"""The paper's ablations, on cross-validation folds, from random weights and for equal epochs.

    python benchmarks/ablation.py modules|augmentation LABELME WORK

The last weights of each run are scored, so nothing is chosen on the fold. Finished runs in WORK are reused.
"Worn" is the same paintings after `--wear`, which no row trains with.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
from common import THANGKA, removing, run

from mythpose.evaluation.evaluate import LEAST_CONF
from mythpose.evaluation.metrics import score
from mythpose.predictor import Predictor
from mythpose.weights.choice import LAST
from thangka_data.augment.wear import apply_wear, choose_wear
from thangka_data.dataset.folder import load_split
from thangka_data.utils.parallel import core_count

MODULES = ("assb", "fusion", "kal")
ROWS = {
    "modules": {
        " + ".join(name for name, on in zip(MODULES, switches) if on) or "none": [
            f"--without={name}" for name, on in zip(MODULES, switches) if not on
        ]
        for switches in product((False, True), repeat=3)
    },
    "augmentation": {
        "none": ["--without=classic"],
        "classic": [],
        "+ robe": ["--robe"],
        "+ CycleGAN": ["--robe", "--cyclegan"],
    },
}
COLUMNS = ("box_map50", "pose_map50", "pck", "oks")
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("table", choices=ROWS)
parser.add_argument("source", type=Path)
parser.add_argument("work", type=Path)
parser.add_argument("--folds", type=int, default=3)
parser.add_argument("--imgsz", type=int, default=256)
parser.add_argument("--epochs", type=int, default=100)
parser.add_argument("--device", default="cpu")


def make_fold(source, dataset, fold, folds):
    convert = [*THANGKA, "convert", source, "--out", dataset, "--val", 0, "--test", 0]
    removing(dataset)()
    run(*convert)
    schema, samples = load_split(dataset, "train")
    samples.sort(key=lambda sample: sample.annotation.kind(schema))  # every fold gets its share of each kind
    (dataset / "splits.csv").write_text("image,split\n" + "".join(f"{s.path.name},val\n" for s in samples[fold::folds]))
    run(*convert)


def scores_of(folder, dataset, worn, device):
    (schema, samples), predictor = load_split(dataset, "val"), Predictor.load(folder / LAST, device)
    images = [sample.read().pixels for sample in samples]
    if worn:
        images = [apply_wear(pixels, choose_wear(np.random.default_rng(seed))) for seed, pixels in enumerate(images)]
    scores = score(
        [sample.annotation for sample in samples], [predictor(image, LEAST_CONF) for image in images], schema
    )
    return [scores[column] for column in COLUMNS]


def main(args):
    datasets = [args.work / f"fold{fold}" for fold in range(args.folds)]
    for fold, dataset in enumerate(datasets):
        make_fold(args.source, dataset, fold, args.folds)

    def train(job):
        flags, dataset = job
        folder = args.work / f"{dataset.name}of{args.folds}-{args.imgsz}-{args.epochs}{''.join(flags)}"
        if not (folder / "predictions.jpg").exists():
            removing(folder)()
            options = ["--init", "none", "--imgsz", args.imgsz, "--epochs", args.epochs, "--device", args.device]
            run(*THANGKA, "train", dataset, "--out", folder, *options, *flags, threads=1)
        return folder

    with ThreadPoolExecutor(core_count() if args.device == "cpu" else 1) as pool:
        folders = iter(list(pool.map(train, product(ROWS[args.table].values(), datasets))))
    print(f"{'mean ± s.d. over folds':28}" + "".join(f"{column:>14}" for column in COLUMNS))
    for name in ROWS[args.table]:
        runs = [(next(folders), dataset) for dataset in datasets]
        for worn in (False, True) if args.table == "augmentation" else (False,):
            table = np.array([scores_of(*pair, worn, args.device) for pair in runs])
            cells = (f"{mean:8.1f} ±{spread:4.1f}" for mean, spread in zip(table.mean(0), table.std(0, ddof=1)))
            print(f"{name + ', worn' * worn:28}" + "".join(cells), flush=True)


if __name__ == "__main__":
    main(parser.parse_args())
