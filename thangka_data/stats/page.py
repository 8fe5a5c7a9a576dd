"""`stats --html`: one page that needs no other file. Its data is JSON, which the page only ever shows as text."""

import base64
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import msgspec
import numpy as np
import orjson

from thangka_data.core.annotation import ABSENT
from thangka_data.core.schema import Schema
from thangka_data.dataset.folder import Sample
from thangka_data.dataset.manifest import load_manifest
from thangka_data.errors import Finding, ThangkaError, refusal
from thangka_data.formats.dataset_layout import AUGMENTED
from thangka_data.imaging.images import encode_image
from thangka_data.stats.counts import Counts
from thangka_data.utils.files import write_atomically
from thangka_data.utils.parallel import parallel_map

_THUMBNAIL_SIDES = (112, 280)
_THUMBNAIL_PIXELS = 12_000**2  # of all together, as squares: this bounds the page's size
_GRID = 1000  # coordinates are whole thousandths of the longer side
_HEAT_CELLS = 48


def write_page(root: Path, schema: Schema, splits: dict[str, list[Sample]], counts: Counts, out: Path) -> list[Finding]:
    """Returns the images that could not be read."""
    if out.suffix.lower() not in (".html", ".htm"):  # it may be a file that the user meant as input
        raise ThangkaError(f"{out} is no name for a web page; end it in .html")
    listed = [(split, sample) for split, samples in splits.items() for sample in samples]
    paintings = [sample for split, sample in listed if split != AUGMENTED]
    side = int(np.clip(np.sqrt(_THUMBNAIL_PIXELS / max(1, len(listed))), *_THUMBNAIL_SIDES))
    samples = [sample for _, sample in listed]
    sizes = (sample.annotation.size_wh for _, sample in listed)
    thumbnails = list(parallel_map(partial(_thumbnail, side), samples, "Drawing", chunk=32, sizes_wh=sizes))
    data = {
        "name": root.resolve().name,
        "counts": counts,
        "bones": [part.bones for part in schema.parts],
        "perFigure": _limbs_per_figure(paintings, schema),
        "sizes": _size_histogram(paintings),
        "heat": _heat_maps(paintings, schema),
        "findings": msgspec.to_builtins(load_manifest(root).findings),
        "images": [
            _gallery_entry(split, sample, picture, schema) for (split, sample), picture in zip(listed, thumbnails)
        ],
    }
    before, after = Path(__file__).with_name("page.html").read_bytes().split(b"DATA_HERE")
    write_atomically(out, before + orjson.dumps(data).replace(b"<", b"\\u003c") + after)
    return [outcome for outcome in thumbnails if isinstance(outcome, Finding)]


def _base64_jpeg(pixels: np.ndarray, quality: int) -> str:
    return base64.b64encode(encode_image(pixels, ".jpg", quality)).decode()


def _thumbnail(side: int, sample: Sample) -> str | Finding:
    try:
        return _base64_jpeg(sample.read(side).fitted(side), 55)
    except (ThangkaError, OSError) as cause:
        return refusal(cause, str(sample.path))


def _gallery_entry(split: str, sample: Sample, picture: str | Finding, schema: Schema) -> dict[str, Any]:
    labels = sample.annotation
    scale = _GRID / max(labels.size_wh)
    joints = (labels.keypoints * (scale, scale, 1)).round().astype(int).tolist()
    return {
        "name": sample.path.name,
        "split": split,
        "kind": labels.kind(schema),
        "size": labels.size_wh,
        "source": sample.augmentation and sample.augmentation["source"],
        "picture": picture if isinstance(picture, str) else "",
        "limbs": [
            [part, {str(slot): joint for slot, joint in enumerate(slots) if joint[2]}]
            for part, slots in zip(labels.classes.tolist(), joints)
        ],
    }


def _size_histogram(paintings: list[Sample]) -> list[tuple[int, int]]:
    """Longer sides, rounded up to a power of two."""
    sides = (max(sample.annotation.size_wh) for sample in paintings)
    return sorted(Counter(2 ** (side - 1).bit_length() for side in sides).items())


def _limbs_per_figure(paintings: list[Sample], schema: Schema) -> dict[str, list[tuple[int, int]]]:
    histograms = [Counter[int]() for _ in schema.parts]
    for labels in (sample.annotation for sample in paintings):
        limbs = Counter(zip(labels.figures.tolist(), labels.classes.tolist()))
        for part, histogram in enumerate(histograms):
            histogram.update(limbs[figure, part] for figure in {figure for figure, _ in limbs})
    return {name: sorted(histogram.items()) for name, histogram in zip(schema.part_names, histograms)}


def _heat_maps(paintings: list[Sample], schema: Schema) -> dict[str, str]:
    normalised = [sample.annotation.keypoints / (*sample.annotation.size_wh, 1) for sample in paintings]
    joints = np.concatenate([np.zeros((0, len(schema.joints), 3)), *normalised])
    maps = {}
    for slot, name in enumerate(schema.joint_names):
        x, y, _ = joints[joints[:, slot, 2] > ABSENT, slot].T
        cells = np.histogram2d(y, x, _HEAT_CELLS, ((0, 1), (0, 1)))[0]
        heat = np.sqrt(cv2.resize(cv2.GaussianBlur(cells, (0, 0), 0.8), (108, 144)))
        levels = (255 * heat / max(heat.max(), 1e-9)).astype(np.uint8)
        maps[name] = _base64_jpeg(cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO)[..., ::-1], 85)
    return maps
