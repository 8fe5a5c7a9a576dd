"""`convert --to cvat`: any source, for correcting in CVAT."""

import json
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import orjson
import yaml

from thangka_data.core.schema import default_schema
from thangka_data.dataset.contents import coco_entry
from thangka_data.dataset.export_folder import replacing, require_replaceable
from thangka_data.dataset.names import unique_stems
from thangka_data.dataset.painting_files import image_bytes
from thangka_data.dataset.results import DatasetExport
from thangka_data.errors import error, has_error
from thangka_data.formats import coco, cvat
from thangka_data.formats.dataset_layout import coco_file, image_file, portable_stem
from thangka_data.sources.painting import Painting, ReadSettings
from thangka_data.sources.survey import survey_once
from thangka_data.utils.parallel import parallel_map

_LABELS, _SCHEMA = "labels.txt", "schema.yaml"  # the first is JSON, but is no annotation file
_NO_SPLIT = "default"  # none is drawn here: it would come back stated, and overrule the dataset's own


def write_cvat(sources: Sequence[Path], out: Path, settings: ReadSettings, dry_run: bool) -> DatasetExport:
    require_replaceable(out, sources)
    found, subsets = survey_once(sources, settings, fast=True), defaultdict(list)
    stems = unique_stems([portable_stem(painting.stem) for painting in found.paintings])
    for stem, painting in zip(stems, found.paintings):
        subsets[painting.split or _NO_SPLIT].append((stem + painting.suffix, painting))
    findings = [finding for finding in found.findings if finding.kind != "duplicate"]
    if not subsets and not has_error(findings):
        findings.append(error("nothing-converted", "no source has an image to convert").about(str(out)))
    if subsets and not dry_run:
        with replacing(out, sources) as folder:
            _write(folder, subsets, settings)
    counts = {subset: len(members) for subset, members in subsets.items()}
    return DatasetExport(out, counts, dict(+found.left_out), findings, dry_run)


def _write(folder: Path, subsets: dict[str, list[tuple[str, Painting]]], settings: ReadSettings) -> None:
    schema, jobs = settings.schema, []
    for subset, members in subsets.items():
        (folder / image_file(subset, "")).mkdir(parents=True)
        (folder / coco_file(subset)).parent.mkdir(exist_ok=True)
        ours = coco.dump_packed(((coco_entry(name, painting), painting.labels) for name, painting in members), schema)
        document = cvat.from_coco(orjson.loads(b"".join(ours)), schema)
        (folder / coco_file(subset)).write_text(json.dumps(document), "ascii")
        jobs += [(painting, folder / image_file(subset, name)) for name, painting in members]
    tags = {tag for painting, _ in jobs for tag in painting.labels.tags}
    (folder / _LABELS).write_text(json.dumps(cvat.project_labels(schema, tags), indent=1), "ascii")
    if schema.document != default_schema().document:
        (folder / _SCHEMA).write_text(yaml.safe_dump(schema.document, sort_keys=False, allow_unicode=True), "utf-8")
    sizes_wh = (painting.size_wh for painting, _ in jobs)
    list(parallel_map(partial(_write_image, settings), jobs, "Writing", chunk=16, sizes_wh=sizes_wh))


def _write_image(settings: ReadSettings, job: tuple[Painting, Path]) -> None:
    painting, path = job
    path.write_bytes(image_bytes(painting, settings))
