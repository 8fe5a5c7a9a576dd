"""`convert --to labelme`: any source, as plain UTF-8 Labelme files beside their images."""

import os
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from thangka_data.dataset.names import unique_stems
from thangka_data.dataset.painting_files import image_bytes
from thangka_data.dataset.results import LabelmeExport
from thangka_data.errors import Finding, UsageError, error, warning
from thangka_data.formats import labelme
from thangka_data.formats.dataset_layout import portable_stem
from thangka_data.sources.cache import open_cache
from thangka_data.sources.discover import discover
from thangka_data.sources.painting import Painting, ReadSettings
from thangka_data.sources.survey import survey
from thangka_data.utils.files import write_atomically
from thangka_data.utils.parallel import parallel_map

Outcome = Literal["written", "kept", "refused"]


def write_labelme(sources: Sequence[Path], out: Path, settings: ReadSettings, dry_run: bool) -> LabelmeExport:
    """Nothing is overwritten, since people edit these files. So a run that is repeated adds what is missing."""
    real_out = os.path.realpath(out)
    if any(os.path.realpath(source) == real_out for source in sources):
        raise UsageError(f"{out} is a source, and sources are never written to; name another --out")
    earlier = {os.path.join(real_out, name) for name in os.listdir(out)} if out.is_dir() else set()
    with open_cache() as cache:
        found = survey(discover(sources, owned=earlier), settings, cache, fast=True, unreviewed=True)
    stems = unique_stems([portable_stem(painting.stem) for painting in found.paintings])
    jobs = [(painting, out / f"{stem}{painting.suffix}") for painting, stem in zip(found.paintings, stems)]
    sizes = (painting.size_wh for painting in found.paintings)
    findings, totals = [finding for finding in found.findings if finding.kind != "duplicate"], Counter[Outcome]()
    for outcome, finding in parallel_map(partial(_write, settings, dry_run), jobs, "Writing", chunk=16, sizes_wh=sizes):
        totals[outcome] += 1
        findings += [finding] if finding else []
    counts = {"written": totals["written"], "kept": totals["kept"]}
    found.left_out["whose name is taken"] += totals["refused"]
    return LabelmeExport(out, counts, dict(+found.left_out), findings, dry_run)


def _write(settings: ReadSettings, dry_run: bool, job: tuple[Painting, Path]) -> tuple[Outcome, Finding | None]:
    painting, image_path = job
    label_path = image_path.with_suffix(".json")
    image = image_bytes(painting, settings)
    annotation = painting.annotation(settings.schema)
    document = labelme.dump(annotation, settings.schema, image_path.name, painting.unreviewed, painting.edited)
    has_image, has_labels = os.path.lexists(image_path), os.path.lexists(label_path)
    if has_image and not _holds(image_path, image):
        return "refused", _taken(image_path)
    if has_labels and not _holds(label_path, document):
        if not has_image:
            return "refused", _taken(label_path)
        return "kept", warning("kept", "differs from its source, and is kept as it is").about(str(label_path))
    if not dry_run:
        for path, content, exists in ((image_path, image, has_image), (label_path, document, has_labels)):
            if not exists:
                write_atomically(path, content)
    return "kept" if has_image and has_labels else "written", None


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


def _taken(path: Path) -> Finding:
    return error("exists", "exists, and is never overwritten; name another --out").about(str(path))
