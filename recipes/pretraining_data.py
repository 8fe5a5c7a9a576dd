"""The data for pretraining: variations of the real paintings, among synthetic ones."""

from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
from variations import Variation, scenery, varied

from gan.apply import Damage
from thangka_data.augment.recipe import Recipe
from thangka_data.core.schema import NORMAL
from thangka_data.dataset.folder import load_split
from thangka_data.formats import coco
from thangka_data.formats.dataset_layout import SPLITS, coco_file, image_file
from thangka_data.imaging.images import encode_image, size_of
from thangka_data.synth.painting import synthesise
from thangka_data.utils.files import write_atomically
from thangka_data.utils.parallel import parallel_map

_RARE_KINDS = 2.5  # a figure with extra arms or heads is drawn this many times as often
_AGED = 0.2  # the chance of CycleGAN damage, and that of wear


@dataclass(frozen=True)
class Mixture:
    real: int = 8500
    synthetic: int = 5500
    grafted: float = 0.4  # the share of real paintings that are offered extra arms
    side: int = 832


@cache
def _originals(dataset, side):
    schema, samples = load_split(dataset, "train")
    pictures = [sample.read(side).fitted(side) for sample in samples]
    odds = np.array([1 if sample.annotation.kind(schema) == NORMAL else _RARE_KINDS for sample in samples])
    return schema, [(p, s.annotation.resized(size_of(p))) for p, s in zip(pictures, samples)], odds / odds.sum()


def painting(dataset, mixture, number):
    (schema, originals, odds), rng = _originals(dataset, mixture.side), np.random.default_rng(number)
    pixels, labels = originals[rng.choice(len(originals), p=odds)]
    if number >= mixture.real:
        pixels, labels = synthesise(0, number, mixture.side, scenery(pixels, labels, rng) if number % 3 else None)
    else:
        pixels, labels = Variation(mixture.grafted).graft(pixels, labels, schema, rng)
    return Recipe(damage=Damage(), wear=True).paint(varied(pixels, labels, schema, rng), schema, number, _AGED)[0]


def _write(dataset, mixture, out, number):
    pixels, labels = painting(dataset, mixture, number)
    write_atomically(out / image_file("train", f"{number}.jpg"), encode_image(pixels, quality=85))
    return {"file_name": f"{number}.jpg"}, labels


def build_pretraining_data(dataset: Path, out: Path, mixture: Mixture) -> None:
    """Only COCO files are written. The val split of `dataset` stays the val split."""
    schema, held = load_split(dataset, "val")
    _originals(dataset, mixture.side)  # workers inherit them
    numbers = range(mixture.real + mixture.synthetic)
    splits = {"train": list(parallel_map(partial(_write, dataset, mixture, out), numbers, "Painting", chunk=16))}
    splits["val"] = [({"file_name": sample.path.name}, sample.annotation) for sample in held]
    for sample in held:
        write_atomically(out / image_file("val", sample.path.name), sample.path.read_bytes())
    for split in SPLITS:
        write_atomically(out / coco_file(split), b"".join(coco.dump(splits.get(split, []), schema)))
