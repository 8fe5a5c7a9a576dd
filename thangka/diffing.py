"""`diff`: two labellings of the same paintings."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mythpose.evaluation.agreement import Agreement, by_joint, by_part, compare
from mythpose.evaluation.tables import aligned, format_score
from thangka.arguments import command, existing, optional_path, text_encoding
from thangka_data.core.schema import Schema
from thangka_data.dataset.options import schema_for
from thangka_data.errors import Finding, ThangkaError, UsageError
from thangka_data.imaging.drawing import captioned, contact_sheet, draw_skeletons, mark_boxes, save_preview
from thangka_data.imaging.images import read_reduced
from thangka_data.review.pairing import pair_paintings
from thangka_data.sources.painting import Painting, ReadSettings
from thangka_data.sources.survey import survey_once
from thangka_data.utils.files import StrPath
from thangka_data.utils.report import counted, left_out_lines, printable, summarise

_PAINTINGS_SHOWN, _LIMBS_SHOWN, _NAMES_SHOWN = 8, 5, 3
_SIDE = 720


@dataclass(frozen=True)
class LimbDiff:
    """A limb on which two labellings differ."""

    part: str
    agreement: float  # from 0 to 100
    reason: str
    box_xyxy: tuple[float, ...]  # in the pixels of A's image; B's box if A has none


@dataclass(frozen=True)
class PaintingDiff:
    """One painting in two labellings."""

    file_a: str
    file_b: str
    agreement: float  # from 0 to 100
    limbs: list[LimbDiff]  # the worst first


@dataclass(frozen=True)
class Diff:
    """How far two labellings agree. Shares run from 0 to 100."""

    agreement: float  # the mean over all limbs
    by_part: dict[str, dict[str, float | None]]
    by_joint: dict[str, dict[str, float | None]]
    paintings: list[PaintingDiff]  # those that differ most first
    only_a: list[str]  # files whose painting the other source lacks
    only_b: list[str]
    left_out: dict[str, int]  # images, by reason
    findings: list[Finding]
    sheet: Path | None  # None if none was drawn

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {"sheet": self.sheet and str(self.sheet)}

    def __str__(self) -> str:
        differing = [painting for painting in self.paintings if painting.limbs]
        lines = [
            f"{counted(len(self.paintings), 'painting')} compared, with agreement {self.agreement:.1f} of 100; "
            f"{len(differing):,} with limbs that differ.",
            *_table("part", self.by_part),
            *_table("joint", self.by_joint),
            "",
        ]
        for rank, painting in enumerate(differing[:_PAINTINGS_SHOWN], 1):
            lines.append(f"{rank}. A: {painting.file_a}, B: {painting.file_b}; agreement {painting.agreement:.1f}")
            for number, limb in enumerate(painting.limbs[:_LIMBS_SHOWN], 1):
                x, y = np.reshape(limb.box_xyxy, (2, 2)).mean(0)
                lines.append(f"   ({number}) {limb.part} at x={x:.0f}, y={y:.0f}: {limb.reason}")
            if more := painting.limbs[_LIMBS_SHOWN:]:
                lines.append(f"   ... and {counted(len(more), 'more limb')}; --json lists all")
        for side, files in (("A", self.only_a), ("B", self.only_b)):
            if files:
                names = [*files[:_NAMES_SHOWN], "..."] if files[_NAMES_SHOWN:] else files
                lines.append(f"Only in {side}: {counted(len(files), 'painting')} ({', '.join(names)}).")
        lines += left_out_lines(self.left_out)
        if self.sheet:
            lines.append(f"{self.sheet} shows those that differ most, A beside B.")
        return "\n".join(map(printable, lines)).rstrip()


def _table(title: str, rows: dict[str, dict[str, float | None]]) -> list[str]:
    body = [[label, *(format_score(row, name) for name in row)] for label, row in rows.items()]
    return ["", *aligned([[title, *next(iter(rows.values()))], *body]).splitlines()]


class _Compared(NamedTuple):
    painting: Painting  # of A
    agreement: Agreement
    diff: PaintingDiff


@command
def diff(
    a: StrPath,
    b: StrPath,
    *,
    out: StrPath | None = "diff.jpg",
    schema: StrPath | None = None,
    encoding: str = "utf-8",
) -> Diff:
    """Compare two labellings of the same paintings, by part and joint. `out` is the sheet of the worst, or None."""
    sources, sheet = [existing(a), existing(b)], optional_path(out)
    if sheet and any(source.resolve() in sheet.resolve().parents for source in sources):
        raise UsageError(f"{sheet} lies in a source, and sources are never written to; name another --out")
    settings = ReadSettings(schema_for(sources, None if schema is None else str(schema)), text_encoding(encoding))
    first, second = (survey_once([source], settings, fast=True) for source in sources)
    pairing = pair_paintings(first.paintings, second.paintings, encoding)
    errors = [finding for finding in (*first.findings, *second.findings) if finding.severity == "error"]
    findings, left_out = [*errors, *pairing.findings], dict(first.left_out + second.left_out)
    if not pairing.pairs:
        reason = f"{a} and {b} have no labelled picture in common; name two labellings of the same paintings"
        raise ThangkaError("\n".join([reason, *summarise(findings), *left_out_lines(left_out)]))
    compared = [_compare(*pair, settings.schema) for pair in pairing.pairs]
    compared.sort(key=lambda one: (not one.diff.limbs, (one.agreement.by_limb() - 1).sum(), one.diff.file_a))
    if sheet:
        _draw_sheet(sheet, compared[:_PAINTINGS_SHOWN], settings)
    agreements = [one.agreement for one in compared]
    return Diff(
        agreement=_mean_agreement(agreements),
        by_part=by_part(agreements, settings.schema),
        by_joint=by_joint(agreements, settings.schema),
        paintings=[one.diff for one in compared],
        only_a=[painting.shown for painting in pairing.only_first],
        only_b=[painting.shown for painting in pairing.only_second],
        left_out=left_out,
        findings=findings,
        sheet=sheet,
    )


def _mean_agreement(paintings: Sequence[Agreement]) -> float:
    limbs = np.concatenate([painting.by_limb() for painting in paintings])
    return 100 * float(limbs.mean()) if len(limbs) else 100.0


def _compare(first: Painting, second: Painting, schema: Schema) -> _Compared:
    agreement = compare(first.annotation(schema), second.annotation(schema), schema)
    limbs = [
        LimbDiff(
            schema.part_names[limb.part], 100 * limb.agreement, limb.reason, tuple(limb.box_xyxy.round(1).tolist())
        )
        for limb in agreement.differences(schema)
    ]
    return _Compared(first, agreement, PaintingDiff(first.shown, second.shown, _mean_agreement([agreement]), limbs))


def _draw_sheet(path: Path, worst: Sequence[_Compared], settings: ReadSettings) -> None:
    """Marks are numbered as in the printed list."""
    pictures = []
    for rank, (painting, agreement, difference) in enumerate(worst, 1):
        try:
            pixels = read_reduced(painting.image(settings.encoding), _SIDE).pixels
        except ThangkaError as cause:
            raise ThangkaError(f"{painting.shown}: {cause}") from None
        scale = _SIDE / max(painting.size_wh)
        boxes = scale * np.reshape([limb.box_xyxy for limb in difference.limbs[:_LIMBS_SHOWN]], (-1, 4))
        halves = []
        for labels in (agreement.first, agreement.second):
            mark_boxes(half := draw_skeletons(pixels, labels, settings.schema, _SIDE), boxes)
            halves.append(half)
        caption = f"{rank}. Left: {difference.file_a}; right: {difference.file_b}"
        pictures.append(captioned(np.hstack(halves), [printable(caption)]))
    save_preview(path, contact_sheet(pictures, 2, _SIDE * 3 // 2))
