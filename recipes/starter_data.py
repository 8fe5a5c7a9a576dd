"""The training set of the starter weights: real paintings, several times over, among synthetic ones.

    python recipes/starter_data.py DATASET OUT

DATASET is a conversion of the real paintings. Its train split is used, and its val split stays the val split.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
from grafting import grafted

from thangka_data.dataset.build import BuildOptions, build_dataset
from thangka_data.dataset.folder import load_split
from thangka_data.files import write_atomically
from thangka_data.formats import labelme
from thangka_data.images import encode_image, size_of
from thangka_data.sources.painting import ReadSettings
from thangka_data.synth.painting import write_paintings

SIDE = 640
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("dataset", type=Path)
parser.add_argument("out", type=Path)
parser.add_argument("--synthetic", type=int, default=1500)
parser.add_argument("--repeats", type=int, default=30, help="of each real painting")
parser.add_argument("--grafted", type=float, default=0.3, help="the share of repeats that get extra arms")


def main(args):
    source, rng, held = args.out / "labelme", np.random.default_rng(0), []
    write_paintings(source, args.synthetic, side=SIDE)
    for split in ("train", "val"):
        schema, samples = load_split(args.dataset, split)
        for sample in samples:
            pixels = sample.read(SIDE).fitted(SIDE)
            plain = pixels, sample.annotation.resized(size_of(pixels))
            for repeat in range(args.repeats if split == "train" else 1):
                graft = split == "train" and rng.random() < args.grafted
                shown, labels = (graft and grafted(*plain, schema, rng)) or plain
                image = source / f"{sample.path.stem}-{repeat}.jpg"
                write_atomically(image, encode_image(shown))
                write_atomically(image.with_suffix(".json"), labelme.dump(labels, schema, image.name))
                held += [f"{image.name},val\n"] * (split == "val")
    for pins in ("", "".join(held)):
        if pins:
            (args.out / "splits.csv").write_text("image,split\n" + pins)
        report = build_dataset([source], args.out, ReadSettings(schema), BuildOptions(val=0, test=0, fast=True))
    shutil.rmtree(source)
    print(*report.lines, sep="\n")


if __name__ == "__main__":
    main(parser.parse_args())
