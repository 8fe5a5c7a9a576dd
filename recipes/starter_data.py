"""The training set of the starter weights: real paintings, several times over, among synthetic ones."""

import shutil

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


def build_starter_data(real, out, synthetic, repeats, grafted_share):
    """The val split of the dataset `real` stays the val split."""
    source, rng, held = out / "labelme", np.random.default_rng(0), []
    write_paintings(source, synthetic, side=SIDE)
    for split in ("train", "val"):
        schema, samples = load_split(real, split)
        for sample in samples:
            pixels = sample.read(SIDE).fitted(SIDE)
            plain = pixels, sample.annotation.resized(size_of(pixels))
            for repeat in range(repeats if split == "train" else 1):
                graft = split == "train" and rng.random() < grafted_share
                shown, labels = (graft and grafted(*plain, schema, rng)) or plain
                image = source / f"{sample.path.stem}-{repeat}.jpg"
                write_atomically(image, encode_image(shown))
                write_atomically(image.with_suffix(".json"), labelme.dump(labels, schema, image.name))
                held += [f"{image.name},val\n"] * (split == "val")
    for pins in ("", "".join(held)):  # the first pass names the files, and the second pins them
        if pins:
            (out / "splits.csv").write_text("image,split\n" + pins)
        build_dataset([source], out, ReadSettings(schema), BuildOptions(val=0, test=0, fast=True))
    shutil.rmtree(source)
