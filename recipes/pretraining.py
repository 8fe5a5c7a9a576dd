"""Trains the network that recipes/starter.py starts from, and the bundled refiner, on varied and synthetic paintings.

    thangka convert LABELME --out DATASET --val 0 --test 0
    python recipes/pretraining.py DATASET WORK

To compare recipes, give DATASET a val split. The last weights are kept, so nothing is chosen on it.
"""

import argparse
import shlex
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

from bundling import save_for_bundling
from pretraining_data import Mixture, build_pretraining_data

from mythpose.evaluation.unseen import fingerprints_of
from mythpose.weights.choice import LAST
from mythpose.weights.seen import Seen
from thangka_data.dataset.folder import load_split
from thangka_data.utils.memory import tune_memory

TRAINING = {
    "pretrained": "--backbone mobilenetv4_conv_small.e2400_r224_in1k --imgsz 640 --batch 32 --epochs 10",
    "refiner": "--model hrnet-msfa --width 18 --optimiser muon --batch 128 --epochs 5",
}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("dataset", type=Path)
parser.add_argument("work", type=Path)
parser.add_argument("--only", choices=["data", *TRAINING])
parser.add_argument("--options", type=shlex.split, default=[], help="further options of `thangka train`")
for field in fields(Mixture):
    parser.add_argument(f"--{field.name}", type=field.type, default=field.default)


def main(args):
    tune_memory()
    mixed, mixture = args.work / "mixed", Mixture(*(getattr(args, field.name) for field in fields(Mixture)))
    if not (mixed / "annotations").exists():
        build_pretraining_data(args.dataset, mixed, mixture)
    fingerprints = fingerprints_of(load_split(args.dataset, "train")[1], {})
    seen = Seen(tuple(fingerprints), synthetic=((0, mixture.real, mixture.real + mixture.synthetic),))
    for name in [name for name in TRAINING if args.only in (None, name)]:
        train = [sys.executable, "-m", "cli", "train", mixed, "--out", args.work / name]
        subprocess.run([*train, *TRAINING[name].split(), *args.options], check=True)
        save_for_bundling(args.work / name / LAST, args.work / f"{name}.safetensors", seen=seen.dump())


if __name__ == "__main__":
    main(parser.parse_args())
