"""Trains the two bundled starters, on paintings and their variations.

    python recipes/starter.py LABELME WORK --init FILE

FILE is the network that recipes/pretraining.py wrote. To compare recipes, add `--val 0.2`. The last weights are kept,
so nothing is chosen on that split. Git keeps every copy of a bundled file, so replace one only if it is clearly better.
"""

import argparse
import shlex
import subprocess
import sys
from pathlib import Path

from bundling import save_for_bundling
from variations import Variation

from mythpose.weights.choice import LAST
from thangka_data.augment.pipeline import augment_dataset
from thangka_data.augment.recipe import Recipe

STAGES = {  # each goes on from the one before. Its options, and how often it looks by default
    "starter-small": ("--closeups --epochs 18", 1),
    "starter": ("--backbone vit_small_patch14_reg4_dinov2.lvd142m --epochs 16", 2),
}
SHARED = "--batch 8 --lr 0.002 --without robe"
VARIATIONS = 5  # of each painting
SYNTHETIC = "--count 60 --size 800 --seed 0"  # their dense fans are labelled whole, unlike the real ones


def thangka(*arguments):
    subprocess.run([sys.executable, "-m", "cli", *map(str, arguments)], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labelme", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--init", required=True)
    parser.add_argument("--val", default="0")
    parser.add_argument("--options", type=shlex.split, default=[], help="further options of `thangka train`")
    args = parser.parse_args()
    dataset, synthetic, init = args.work / "dataset", args.work / "synthetic", args.init
    thangka("synth", "--out", synthetic / "train", *SYNTHETIC.split())
    thangka("convert", args.labelme, synthetic, "--out", dataset, "--val", args.val, "--test", 0)
    augment_dataset(dataset, Recipe(transforms=Variation()), VARIATIONS, seed=1)
    for name, (options, looks) in STAGES.items():
        run = args.work / name
        thangka("train", dataset, "--out", run, "--init", init, *SHARED.split(), *options.split(), *args.options)
        save_for_bundling(init := run / LAST, args.work / f"{name}.safetensors", looks=looks)


if __name__ == "__main__":
    main()
