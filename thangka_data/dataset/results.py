"""What `convert` returns, and how it is put into words."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from thangka_data.errors import Finding
from thangka_data.formats.dataset_layout import README, SPLITS
from thangka_data.sources.results import FAST_NOTE
from thangka_data.utils.report import counted, left_out_lines, printable

_CHANGES_SHOWN = 20  # of each kind
_REMARKS = {
    "stated": "{:,} of the images are in the split that their folder or file is named for.",
    "unreviewed": "Unreviewed predictions in train: {:,}. Tick `reviewed` on those that are right.",
    "background": "Background images, reviewed and without figures: {:,}.",
    "augmented_removed": "Augmented copies removed because their paintings changed or left train: {:,}.",
    "unmasked": "--fast makes no masked copies, so YOLO trainers take ignore regions for background in {:,} images.",
    "partly_labelled": "{:,} of the images leave parts or joints unlabelled. The COCO files say which; YOLO cannot.",
}


@dataclass(frozen=True, slots=True)
class ImageChange:
    image: str
    action: Literal["added", "rewritten", "moved", "removed"]
    split: str | None  # None once it is removed
    earlier_split: str | None

    def __str__(self) -> str:
        where = f"{self.earlier_split} to {self.split}" if self.action == "moved" else self.split or self.earlier_split
        return f"{self.action}: {self.image} ({where})"


@dataclass
class Conversion:
    """`counts` has images, train, val, test; written, unchanged, removed; and stated, unreviewed, background,
    partly_labelled, unmasked and augmented_removed. It is empty if no painting could be converted."""

    out: Path
    counts: dict[str, int]
    left_out: dict[str, int]  # images, by reason
    changes: list[ImageChange]
    findings: list[Finding]
    fast: bool
    dry_run: bool
    redrawn: str | None = None  # why the splits were drawn afresh
    content_hash: str | None = None  # it and the data card are None if nothing was written
    card: Path | None = None

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {"out": str(self.out), "card": self.card and str(self.card)}

    def __str__(self) -> str:
        if not self.counts:
            return "\n".join([*left_out_lines(self.left_out), "Nothing was written."])
        counts = self.counts
        sizes = ", ".join(f"{counts[split]:,} {split}" for split in SPLITS)
        totals = ", ".join(f"{counts[key]:,} {key}" for key in ("written", "unchanged", "removed"))
        lines = [f"{self.out}: {counted(counts['images'], 'image')} ({sizes}); {totals}."]
        lines += [remark.format(counts[key]) for key, remark in _REMARKS.items() if counts[key]]
        lines += left_out_lines(self.left_out)
        if self.card and self.card.name != README:
            lines.append(f"{README} is yours, and is left as it is. The data card is {self.card}.")
        if self.fast:
            lines.append(FAST_NOTE)
        if self.redrawn:
            lines.append(
                f"Splits were drawn afresh, because {self.redrawn}: earlier models may have trained on any image."
            )
        if self.dry_run:
            lines = [*self._change_lines(), *lines, "This was a dry run: nothing was written."]
        return "\n".join(lines)

    def _change_lines(self) -> list[str]:
        lines = []
        for action in ("added", "rewritten", "moved", "removed"):
            alike = [change for change in self.changes if change.action == action]
            lines += [printable(str(change)) for change in alike[:_CHANGES_SHOWN]]
            if len(alike) > _CHANGES_SHOWN:
                lines.append(f"{action}: ... and {len(alike) - _CHANGES_SHOWN:,} more")
        return lines


@dataclass(frozen=True)
class LabelmeExport:
    out: Path
    counts: dict[str, int]  # written: Labelme files; kept: those that were there already
    left_out: dict[str, int]  # images, by reason
    findings: list[Finding]
    dry_run: bool

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {"out": str(self.out)}

    def __str__(self) -> str:
        verb = "would write" if self.dry_run else "wrote"
        summary = f"{self.out}: {verb} {counted(self.counts['written'], 'Labelme file')}"
        if self.counts["kept"]:
            summary += f"; {self.counts['kept']:,} were there already"
        return "\n".join([f"{summary}.", *left_out_lines(self.left_out)])


@dataclass
class DatasetExport:
    """Of `convert --to` cvat, mmpose or huggingface. `counts` is empty if no painting could be converted."""

    out: Path
    counts: dict[str, int]  # images, by split
    left_out: dict[str, int]  # images, by reason
    findings: list[Finding]
    dry_run: bool
    content_hash: str | None = None  # of the dataset that was written; CVAT gets none

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {"out": str(self.out)}

    def __str__(self) -> str:
        if not self.counts:
            return "\n".join([*left_out_lines(self.left_out), "Nothing was written."])
        verb = "would write" if self.dry_run else "wrote"
        sizes = ", ".join(f"{count:,} {split}" for split, count in self.counts.items())
        summary = f"{self.out}: {verb} {counted(sum(self.counts.values()), 'image')} ({sizes})."
        return "\n".join([summary, *left_out_lines(self.left_out)])
