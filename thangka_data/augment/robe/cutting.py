"""`textures cut`: new textures from the regions labelled `robe` in Labelme files."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from textures.cutting import LEAST_SIDE, largest_square
from thangka_data.errors import Finding, ThangkaError, refusal, warning
from thangka_data.formats import labelme
from thangka_data.imaging.images import encode_image, probe, read_image
from thangka_data.sources.discover import discover
from thangka_data.sources.frames import labelled_frame, to_upright
from thangka_data.sources.locate import labelme_image, stem_of
from thangka_data.sources.painting import ReadSettings
from thangka_data.utils.files import read_json, short_hash, write_atomically


def cut_textures(source: Path, out: Path, settings: ReadSettings) -> tuple[list[Path], list[Finding]]:
    """Returns the textures. They are named by their content, so a second run adds what is new and replaces nothing."""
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
                findings.append(warning("small-robe", message, shape).about(shown))
                continue
            data = encode_image(square, ".png")
            target = out / f"{stem_of(path)[:60]}-{short_hash(data.hex())[:8]}.png"
            if not os.path.lexists(target):
                write_atomically(target, data)
            textures.append(target)
    if not textures and not findings:
        raise ThangkaError(f"{source} has no regions labelled robe; draw some round plain stretches of cloth")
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
