"""`convert --to labelme`: any source, as plain UTF-8 Labelme files beside their images."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from thangka_data.dataset.identity import recognise
from thangka_data.dataset.painting_files import rendered
from thangka_data.errors import ThangkaError
from thangka_data.formats import labelme
from thangka_data.sources.painting import Painting, ReadSettings
from thangka_data.sources.survey import survey_once
from thangka_data.utils.files import write_atomically
from thangka_data.utils.parallel import parallel_map
from thangka_data.utils.report import Report, counted, left_out_lines


def write_labelme(sources: Sequence[Path], out: Path, settings: ReadSettings) -> Report:
    """Nothing is overwritten, since people edit these files."""
    found = survey_once(sources, settings, fast=True)
    targets = [out / record.name for record in recognise(found.paintings, [])[0]]
    for path in (path for image in targets for path in (image, image.with_suffix(".json"))):
        if os.path.lexists(path):
            raise ThangkaError(f"{path} exists, and Labelme files are never overwritten; name another --out")
    jobs, sizes = list(zip(found.paintings, targets)), (painting.size_wh for painting in found.paintings)
    written = len(list(parallel_map(partial(_write, settings), jobs, "Writing", chunk=16, sizes_wh=sizes)))
    findings = [finding for finding in found.findings if finding.kind != "duplicate"]
    return Report(findings, [f"{out}: wrote {counted(written, 'Labelme file')}.", *left_out_lines(found.left_out)])


def _write(settings: ReadSettings, job: tuple[Painting, Path]) -> None:
    painting, target = job
    source, annotation = painting.image(settings.encoding), painting.annotation(settings.schema)
    if not painting.copyable:
        source = rendered(source, annotation, painting.suffix)
    write_atomically(target, source if isinstance(source, bytes) else Path(source).read_bytes())
    document = labelme.dump(annotation, settings.schema, target.name, painting.unreviewed)
    write_atomically(target.with_suffix(".json"), document)
