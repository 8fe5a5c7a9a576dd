"""The options of `convert`: what is given now, over what was given before."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from thangka_data.core.schema import Schema, default_schema, load_schema
from thangka_data.dataset.folder import is_dataset
from thangka_data.dataset.manifest import Settings
from thangka_data.dataset.source_list import from_dataset, relative_to_dataset
from thangka_data.dataset.split import HELD_OUT, Draw
from thangka_data.errors import ThangkaError, UsageError
from thangka_data.formats.dataset_layout import coco_file
from thangka_data.formats.own_coco import schema_in
from thangka_data.sources.painting import ReadSettings
from thangka_data.sources.stated_flips import with_stated_flips

DEFAULT_SCHEMA = "default"


@dataclass(frozen=True)
class ConvertOptions:
    """None stands for "as last time"."""

    schema: str | None = None  # a file, or DEFAULT_SCHEMA
    encoding: str | None = None
    val: float | None = None
    test: float | None = None
    seed: int | None = None
    max_side: int | None = None
    mask_ignored: bool | None = None
    unreviewed: bool | None = None
    fast: bool = False
    replace: bool = False
    dry_run: bool = False
    masked_copies: bool = True  # only YOLO trainers need them


def schema_for(sources: Sequence[Path], given: str | None) -> Schema:
    """The one given; else that of a dataset among the sources; else ours."""
    if given is not None:
        return default_schema() if given == DEFAULT_SCHEMA else with_stated_flips(load_schema(Path(given)), sources)
    carried = (schema_in(source / coco_file("train")) for source in sources if is_dataset(source))
    return next(filter(None, carried), default_schema())


def resolve(
    options: ConvertOptions, before: Settings, sources: Sequence[Path], root: Path, is_new: bool
) -> tuple[Settings, ReadSettings]:
    names = ("encoding", "val", "test", "seed", "max_side", "mask_ignored", "unreviewed")
    given = {name: getattr(options, name) for name in names if getattr(options, name) is not None}
    if options.schema is not None or is_new:
        schema = schema_for(sources, options.schema)
        given["schema_file"] = ""
        if options.schema and options.schema != DEFAULT_SCHEMA:
            given["schema_file"] = relative_to_dataset(Path(options.schema), root)
    elif before.schema_file and (file := from_dataset(before.schema_file, root)).is_file():
        schema = with_stated_flips(load_schema(file), sources)
    else:
        schema = default_schema() if before.schema is None else Schema(before.schema)
    given["schema"] = None if schema.document == default_schema().document else schema.document
    settings = msgspec.structs.replace(before, **given)
    if settings.val + settings.test >= 1:
        raise ThangkaError(f"--val {settings.val} and --test {settings.test} leave nothing for training; lower them")
    try:
        codecs.lookup(settings.encoding)
    except (LookupError, ValueError):
        raise UsageError(f"the encoding of last time, {settings.encoding!r}, is unknown; give --encoding") from None
    return settings, ReadSettings(schema, settings.encoding, settings.max_side or None)


def require_effect(options: ConvertOptions, draw: Draw) -> None:
    """Where the sources state the splits, there is nothing to draw."""
    for split in HELD_OUT:
        share = getattr(options, split)
        if share is not None and split not in draw.splits and (share or split in draw.stated):
            raise UsageError(f"--{split} has no effect, since the sources state the splits")
    if options.seed is not None and not draw.splits:
        raise UsageError("--seed has no effect, since the sources state the splits")
