"""`convert` and `check`."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from thangka.arguments import Seed, Share, command, existing, optional_path, text_encoding
from thangka_data.core.schema import load_schema
from thangka_data.dataset.build import BuildOptions, build_dataset
from thangka_data.dataset.labelme_export import write_labelme
from thangka_data.dataset.source_samples import SourceSamples, read_sources
from thangka_data.errors import UsageError
from thangka_data.sources.painting import ReadSettings
from thangka_data.sources.results import Check
from thangka_data.sources.survey import survey_once
from thangka_data.utils.files import StrPath
from thangka_data.utils.report import Report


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
    max_side: Annotated[int, Meta(ge=32)] | None = None,
    mask_ignored: bool | None = None,
    unreviewed: bool | None = None,
    replace: bool = False,
    dry_run: bool = False,
    to: Literal["dataset", "labelme"] = "dataset",
) -> Report:
    """Convert Labelme, COCO, YOLO or MPII files into a YOLO and COCO dataset."""
    paths = list(map(existing, sources))
    settings = ReadSettings(load_schema(optional_path(schema)), text_encoding(encoding or "utf-8"), max_side)
    if (val or 0) + (test or 0) >= 1:
        raise UsageError("--val and --test must leave a share for training")
    if to == "labelme":
        if Path(out) == Path("dataset"):
            raise UsageError("--to labelme needs an --out folder")
        return write_labelme(paths, Path(out), settings)
    return build_dataset(
        paths, Path(out), settings, BuildOptions(val, test, seed, fast, bool(mask_ignored), bool(unreviewed))
    )


@command
def check(
    *sources: StrPath,
    schema: StrPath | None = None,
    encoding: str = "utf-8",
    fast: bool = False,
    in_full: bool = False,
    weights: StrPath | None = None,
) -> Check:
    """Report wrong and unusual labels, by file and shape. Writes nothing."""
    settings = ReadSettings(load_schema(optional_path(schema)), text_encoding(encoding))
    found = survey_once(list(map(existing, sources)), settings, fast)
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
    paths = list(map(existing, sources))
    return read_sources(paths, load_schema(optional_path(schema)), text_encoding(encoding), unreviewed)
