"""`convert`, `check` and `read`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from thangka.arguments import Seed, Share, command, existing, text_encoding
from thangka_data.dataset.build import build_dataset
from thangka_data.dataset.options import DEFAULT_SCHEMA, ConvertOptions, schema_for
from thangka_data.dataset.results import Conversion, DatasetExport, LabelmeExport
from thangka_data.dataset.source_samples import SourceSamples, read_sources
from thangka_data.errors import UsageError
from thangka_data.sources.painting import ReadSettings
from thangka_data.sources.results import Check
from thangka_data.sources.survey import survey_once
from thangka_data.utils.files import StrPath

_LEAST_SIDE = 32


@command
def convert(
    *sources: StrPath,
    out: StrPath = "dataset",
    schema: StrPath | None = None,
    encoding: str | None = None,
    fast: bool = False,
    val: Share | None = None,
    test: Share | None = None,
    seed: Seed | None = None,
    max_side: Annotated[int, Meta(ge=0, lt=2**31)] | None = None,
    mask_ignored: bool | None = None,
    unreviewed: bool | None = None,
    replace: bool = False,
    dry_run: bool = False,
    to: Literal["dataset", "labelme", "cvat", "mmpose", "huggingface"] = "dataset",
) -> Conversion | LabelmeExport | DatasetExport:
    """Convert Labelme, COCO, YOLO or MPII files into a YOLO and COCO dataset, or bring one up to date.

    A dataset remembers its sources and options, so None means "as last time". New sources are added to the earlier
    ones unless `replace` is set. The result has `counts`, `left_out`, `changes` and `findings`.
    With `to`, the sources are written into `out` for another tool instead.
    """
    if 0 < (max_side or 0) < _LEAST_SIDE:
        raise UsageError(f"--max-side cannot be {max_side}: give {_LEAST_SIDE} or more, or 0 for no limit")
    if (val or 0) + (test or 0) >= 1:
        raise UsageError("--val and --test must leave a share for training")
    options = ConvertOptions(
        schema=_schema_name(schema),
        encoding=encoding and text_encoding(encoding),
        val=val,
        test=test,
        seed=seed,
        max_side=max_side,
        mask_ignored=mask_ignored,
        unreviewed=unreviewed,
        fast=fast,
        replace=replace,
        dry_run=dry_run,
    )
    if to == "dataset":
        return build_dataset(list(map(existing, sources)), Path(out), options)
    if Path(out) == Path("dataset"):
        raise UsageError(f"--to {to} needs an --out folder")
    is_for_training = to in ("mmpose", "huggingface")
    of_datasets = {"val": val, "test": test, "seed": seed, "mask-ignored": mask_ignored, "unreviewed": unreviewed}
    unused = {} if is_for_training else of_datasets | {"fast": fast or None}
    for name, value in (unused | {"replace": replace or None}).items():
        if value is not None:
            raise UsageError(f"--{name} has no effect with --to {to}")
    paths, settings = _to_read(sources, schema, encoding or "utf-8", max_side)
    # Imported here, since a plain `convert` should start quickly.
    from thangka_data.dataset import cvat_export, exports, labelme_export

    if is_for_training:
        return exports.export_dataset(paths, Path(out), to, options)
    write = cvat_export.write_cvat if to == "cvat" else labelme_export.write_labelme
    return write(paths, Path(out), settings, dry_run)


@command
def check(
    *sources: StrPath,
    schema: StrPath | None = None,
    encoding: str = "utf-8",
    fast: bool = False,
    in_full: bool = False,
    weights: StrPath | None = None,
) -> Check:
    """Report wrong and unusual labels, by file and shape, in the result's `findings`. Writes nothing."""
    paths, settings = _to_read(sources, schema, encoding)
    found = survey_once(paths, settings, fast)
    ranking = None
    if weights:
        from mythpose.evaluation.disagreement import rank_labels
        from mythpose.predictor import Predictor

        ranking = rank_labels(found.paintings, settings, Predictor.load(weights))
    return Check.of(found, ranking, fast, in_full)


@command
def read(
    *sources: StrPath, schema: StrPath | None = None, encoding: str = "utf-8", unreviewed: bool = False
) -> SourceSamples:
    """The paintings of any source, without making a dataset. Each has `image`, `annotation`, `path` and `split`.

    Files with errors are left out, and named in the result's `findings`. `unreviewed` admits predictions.
    """
    paths, settings = _to_read(sources, schema, encoding)
    return read_sources(paths, settings.schema, settings.encoding, unreviewed)


def _schema_name(schema: StrPath | None) -> str | None:
    if schema is None:
        return None
    return DEFAULT_SCHEMA if schema == DEFAULT_SCHEMA else str(existing(schema))


def _to_read(
    sources: Sequence[StrPath], schema: StrPath | None, encoding: str, max_side: int | None = None
) -> tuple[list[Path], ReadSettings]:
    if not sources:
        raise UsageError("name a source, such as a folder of Labelme files")
    paths = list(map(existing, sources))
    return paths, ReadSettings(schema_for(paths, _schema_name(schema)), text_encoding(encoding), max_side or None)
