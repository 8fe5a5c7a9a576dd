"""Trains the two bundled starters, with the product's own commands.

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

from mythpose.weights.choice import LAST

STAGES = {  # each goes on from the one before
    "starter-small": "--closeups --epochs 75",
    "starter": "--backbone vit_small_patch14_reg4_dinov2.lvd142m --epochs 50",
}
SHARED = "--batch 16 --lr 0.003 --without robe"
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
    for name, options in STAGES.items():
        run = args.work / name
        thangka("train", dataset, "--out", run, "--init", init, *SHARED.split(), *options.split(), *args.options)
        save_for_bundling(init := run / LAST, args.work / f"{name}.safetensors")


if __name__ == "__main__":
    main()
