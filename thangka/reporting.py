"""`stats`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from thangka.arguments import command, optional_path
from thangka_data.core.schema import Schema
from thangka_data.dataset.folder import is_dataset, load_dataset
from thangka_data.dataset.lock import reading
from thangka_data.errors import Finding, ThangkaError, UsageError
from thangka_data.formats.dataset_layout import AUGMENTED, MANIFEST, SPLITS, coco_file
from thangka_data.formats.own_coco import schema_in
from thangka_data.stats.counts import UNSPLIT, Counts, count, count_tables, tabulate
from thangka_data.utils.files import StrPath, located
from thangka_data.utils.report import counted, left_out_lines

if TYPE_CHECKING:  # the readers and the page are imported on use, so that counting a dataset starts quickly
    from thangka_data.stats.entries import Entry


@dataclass(frozen=True)
class Stats:
    counts: dict[str, Any]  # `total`, `splits` and `tags`
    page: Path | None
    findings: list[Finding]  # of a source's files, and of images that the page could not show
    left_out: dict[str, int] = field(default_factory=dict)  # files of a source, by reason
    unreviewed: int = 0  # of a source's images, those that have a model's labels and no tick

    def as_dict(self) -> dict[str, Any]:
        return self.counts | {"left_out": self.left_out, "unreviewed": self.unreviewed}

    def __str__(self) -> str:
        lines = [tabulate(self.counts), *left_out_lines(self.left_out)]
        if self.unreviewed:
            lines.append(f"These counts include {counted(self.unreviewed, 'unreviewed prediction')}.")
        if self.page:
            lines.append(f"Wrote {self.page}.")
        return "\n".join(lines)


@command
def stats(
    dataset: StrPath = "dataset",
    *more: StrPath,
    html: StrPath | None = None,
    schema: StrPath | None = None,
    encoding: str = "utf-8",
) -> Stats:
    """Count the images, figures, limbs and joints of a dataset, or of any sources, by split and by tag.

    Predictions count like labels. `html` names a page to write, with the pictures, the findings and charts.
    """
    sources, page = [Path(source) for source in (dataset, *more)], optional_path(html)
    if page and page.suffix.lower() not in (".html", ".htm"):  # it may be a file that the user meant as input
        raise ThangkaError(f"{page} is no name for a web page; end it in .html")
    with reading(sources[0]):
        if more or (sources[0].exists() and not _is_ours(sources[0])):
            return _of_sources(sources, page, schema, encoding)
        if schema is not None or encoding != "utf-8":
            raise UsageError("--schema and --encoding have no effect on a dataset")
        return _of_dataset(sources[0], page)


def _is_ours(folder: Path) -> bool:
    """Other tools' COCO folders have the same file names."""
    return (folder / MANIFEST).exists() or (is_dataset(folder) and schema_in(folder / coco_file("train")) is not None)


def _of_dataset(root: Path, page: Path | None) -> Stats:
    schema, splits = load_dataset(root)
    counts = count(schema, splits)
    if not page:
        return Stats(counts, None, [])
    from thangka_data.stats.entries import dataset_entries

    return Stats(counts, page, _write_page(page, [root], schema, counts, dataset_entries(root, splits)))


def _of_sources(sources: list[Path], page: Path | None, schema: StrPath | None, encoding: str) -> Stats:
    from thangka.converting import read
    from thangka_data.stats.entries import source_entries

    found = read(*sources, schema=schema, encoding=encoding, unreviewed=True)
    members = {name: [s for s in found.samples if (s.split or UNSPLIT) == name] for name in (*SPLITS, UNSPLIT)}
    counts = count(found.schema, {name: samples for name, samples in members.items() if samples} or {UNSPLIT: []})
    findings = list(found.findings)
    if page:
        findings += _write_page(page, sources, found.schema, counts, source_entries(sources, found, encoding))
    return Stats(counts, page, findings, found.left_out, sum(sample.unreviewed for sample in found.samples))


def _write_page(
    page: Path, sources: list[Path], schema: Schema, counts: Counts, entries: list["Entry"]
) -> list[Finding]:
    from thangka_data.stats.heat_maps import heat_maps
    from thangka_data.stats.page import write_page

    paintings = [entry.sample for entry in entries if entry.sample and not entry.left_out and entry.split != AUGMENTED]
    title = ", ".join(located(source).name for source in sources)
    return write_page(page, title, schema, entries, count_tables(counts), heat_maps(paintings, schema))
