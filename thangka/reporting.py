"""`stats`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from thangka.arguments import command, optional_path
from thangka_data.dataset.folder import load_dataset
from thangka_data.errors import Finding
from thangka_data.stats.counts import count, tabulate
from thangka_data.utils.files import StrPath


@dataclass(frozen=True)
class Stats:
    counts: dict[str, Any]
    page: Path | None
    findings: list[Finding]  # images that the page could not show

    def as_dict(self) -> dict[str, Any]:
        return self.counts

    def __str__(self) -> str:
        table = tabulate(self.counts)
        return f"{table}\nWrote {self.page}." if self.page else table


@command
def stats(dataset: StrPath = "dataset", *, html: StrPath | None = None) -> Stats:
    """Count images, figures, limbs and joints, by split. `html` names a page to write, with charts and a gallery."""
    schema, splits = load_dataset(Path(dataset))
    counts = count(schema, splits)
    findings = []
    if html:
        from thangka_data.stats.page import write_page

        findings = write_page(Path(dataset), schema, splits, counts, Path(html))
    return Stats(counts, optional_path(html), findings)
