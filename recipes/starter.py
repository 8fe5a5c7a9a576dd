"""Trains the starter weights.

    python recipes/starter.py LABELME WORK [--minutes 18] [--val 0.3]

With --val, that share of the real paintings is held out, for comparing recipes. Without it, all are trained on
and the last weights are kept. Copy WORK/starter.safetensors into mythpose/ only if it is clearly better.
"""

import argparse
from pathlib import Path

from starter_data import build_starter_data

import cli
from mythpose.checkpoints import load_checkpoint, save_checkpoint
from mythpose.predictor import LAST

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("source", type=Path)
parser.add_argument("work", type=Path)
parser.add_argument("--minutes", type=float, default=18)
parser.add_argument("--val", type=float, default=0)
parser.add_argument("--synthetic", type=int, default=2400)
parser.add_argument("--repeats", type=int, default=36, help="of each real painting")
parser.add_argument("--grafted", type=float, default=0.3, help="the share of repeats that get extra arms")
TRAINING = "--backbone mobilenetv4_conv_small.e2400_r224_in1k --imgsz 384 --batch 8 --cyclegan --wear"


def thangka(*arguments):
    cli.main(list(map(str, arguments)), standalone_mode=False)


def main(args):
    real, mixed, run = args.work / "real", args.work / "mixed", args.work / "run"
    thangka("convert", args.source, "--out", real, "--val", args.val, "--test", 0)
    if not mixed.exists():
        build_starter_data(real, mixed, args.synthetic, args.repeats, args.grafted)
    thangka("train", mixed, "--out", run, "--minutes", args.minutes, *TRAINING.split())
    model, stored = load_checkpoint(run / LAST)
    for weight in model.parameters():  # half the file; the running variances need their range
        weight.data = weight.data.half()
    save_checkpoint(args.work / "starter.safetensors", model, stored["imgsz"], training=stored["training"])


if __name__ == "__main__":
    main(parser.parse_args())
