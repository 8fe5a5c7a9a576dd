"""Naming an image's predictions, so that it never takes the files of another image of the same name."""

import os
from contextlib import suppress
from functools import cache
from itertools import chain, count
from pathlib import Path

from thangka_data.dataset.names import folded
from thangka_data.errors import ThangkaError
from thangka_data.formats.prediction_layout import HEAT, POSE, RESULTS
from thangka_data.imaging.images import output_stems
from thangka_data.review.label_files import read_label_file
from thangka_data.review.tables import read_queue


def prediction_stems(images: list[Path], source: Path, out: Path) -> list[str]:
    """For each image, the stem that its files in `out` have already; else its own, with a number if that is taken."""
    queued = {row.image: _stem_of(row.file) for row in read_queue(out) if row.file and os.path.isfile(row.image)}
    queued_by_stem = {folded(stem): image for image, stem in queued.items()}

    @cache
    def owner(stem: str) -> Path | None:
        """A file whose image has gone has none: most likely that was moved, and is now predicted again."""
        with suppress(ThangkaError, OSError):
            if (file := read_label_file(out / f"{stem}.json")) and file.image:
                return file.image.resolve()
        return queued_by_stem.get(folded(stem))

    root = source if source.is_dir() else source.parent
    stems, taken = dict[Path, str](), {folded(Path(RESULTS).stem)}
    own_stems = dict(zip(images, output_stems(images, source)))
    for image, own in own_stems.items():
        real, below = image.resolve(), image.relative_to(root)
        for stem in (own, str(below.with_suffix("")), str(below), queued.get(real, own)):  # Labelme 7 has `a.png.json`
            if folded(stem) not in taken and owner(stem) == real:
                stems[image] = stem
                taken.add(folded(stem))
                break
    for image, own in own_stems.items():
        if image not in stems:
            offers = chain([own], (f"{own}-{number}" for number in count(2)))
            free = (stem for stem in offers if folded(stem) not in taken and owner(stem) in (None, image.resolve()))
            stems[image] = next(free)
            taken.add(folded(stems[image]))
    return [stems[image] for image in images]


def _stem_of(file: str) -> str:
    suffix = next((suffix for suffix in (POSE, HEAT) if file.endswith(suffix)), ".json")
    return file.removesuffix(suffix)
