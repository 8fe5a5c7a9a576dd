"""`textures cut`: new textures from the regions labelled `robe` in Labelme files, or from round hidden joints."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from textures.cutting import LEAST_SIDE, largest_square
from thangka_data.augment.robe.swatches import best_swatch, swatch_boxes
from thangka_data.core.schema import Schema
from thangka_data.dataset.folder import Sample
from thangka_data.dataset.source_samples import read_sources
from thangka_data.errors import Finding, ThangkaError, has_error, refusal, warning
from thangka_data.formats import labelme
from thangka_data.imaging.images import encode_image, probe, read_image
from thangka_data.sources.discover import discover
from thangka_data.sources.frames import labelled_frame, to_upright
from thangka_data.sources.locate import labelme_image, stem_of
from thangka_data.sources.painting import ReadSettings
from thangka_data.utils.files import read_json, short_hash, write_atomically
from thangka_data.utils.parallel import parallel_map

_SMALL_ROBE = "small-robe"


def cut_textures(source: Path, out: Path, settings: ReadSettings) -> tuple[list[Path], list[Finding]]:
    """Returns the textures. They are named by their content, so a second run adds what is new and replaces nothing."""
    textures, findings = _cut_regions(source, out, settings)
    if not textures and not any(finding.kind == _SMALL_ROBE for finding in findings):
        textures, findings = _cut_swatches(source, out, settings)
    if not textures and not findings:
        raise ThangkaError(
            f"{source} has no regions labelled robe, and no even cloth between hidden joints; "
            "draw some regions round plain stretches of cloth"
        )
    return textures, findings


def _save(square: np.ndarray, out: Path, source: str) -> Path:
    data = encode_image(square, ".png")
    target = out / f"{stem_of(source)[:60]}-{short_hash(data.hex())[:8]}.png"
    if not os.path.lexists(target):
        write_atomically(target, data)
    return target


def _cut_swatches(source: Path, out: Path, settings: ReadSettings) -> tuple[list[Path], list[Finding]]:
    """One at most from each painting. Paintings that are stated to be for scoring lend no cloth to training."""
    found = read_sources([source], settings.schema, settings.encoding)
    samples = [sample for sample in found.samples if sample.split in (None, "train")]
    sizes = [sample.annotation.size_wh for sample in samples]
    outcomes = list(parallel_map(partial(_cut_swatch, found.schema, out), samples, "Cutting", sizes_wh=sizes))
    findings = [finding for finding in found.findings if has_error([finding])]
    findings += [outcome for outcome in outcomes if isinstance(outcome, Finding)]
    return [outcome for outcome in outcomes if isinstance(outcome, Path)], findings


def _cut_swatch(schema: Schema, out: Path, sample: Sample) -> Path | Finding | None:
    boxes = swatch_boxes(sample.annotation, schema)
    try:
        swatch = best_swatch(sample.read().pixels, boxes, sample.annotation, schema) if len(boxes) else None
    except (ThangkaError, OSError) as cause:
        return refusal(cause, str(sample.path))
    return None if swatch is None else _save(swatch, out, str(sample.path))


def _cut_regions(source: Path, out: Path, settings: ReadSettings) -> tuple[list[Path], list[Finding]]:
    textures, findings = [], []
    for path, shown in discover([source]).label_files.items():
        try:
            squares = list(_squares(path, settings)) if path.lower().endswith(".json") else []
        except (ThangkaError, OSError) as cause:
            findings.append(refusal(cause, shown))
            continue
        for shape, square in squares:
            if square is None:
                message = f"no square of {LEAST_SIDE} px fits in this robe; draw a larger region"
                findings.append(warning(_SMALL_ROBE, message, shape).about(shown))
            else:
                textures.append(_save(square, out, path))
    return textures, findings


def _squares(path: str, settings: ReadSettings) -> Iterator[tuple[int, np.ndarray | None]]:
    document = read_json(path, settings.encoding)
    if not labelme.is_labelme(document):
        return
    draft = labelme.parse(document, settings.schema)
    if outlines := labelme.passed_over_outlines(document, settings.schema):
        image = draft.embedded or labelme_image(path, draft.image, draft.declared_wh)[0]
        info = probe(image)
        pixels = read_image(image)
        matrix = to_upright(*labelled_frame(draft, info), info)
        for shape, corners in outlines.items():
            yield shape, largest_square(pixels, np.array(corners) @ matrix[:, :2].T + matrix[:, 2])
