"""What `check` returns, and how it is put into words."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from thangka_data.errors import Finding
from thangka_data.sources.survey import Survey
from thangka_data.utils.report import counted, left_out_lines, printable, summarise

FAST_NOTE = "--fast does not decode images: only byte-identical copies were looked for."
_RANKS_SHOWN = 20
_RANK = "{disagreement:5.0f}  {file}: {limbs_not_found} limbs not found, {limbs_not_labelled} more found"


@dataclass(frozen=True)
class Check:
    counts: dict[str, int]  # sound images, errors and warnings
    left_out: dict[str, int]  # images, by reason
    findings: list[Finding]
    ranking: list[dict[str, Any]] | None  # with a model: the files, by how much it disagrees with them
    fast: bool
    in_full: bool

    @classmethod
    def of(cls, found: Survey, ranking: list[dict[str, Any]] | None, fast: bool, in_full: bool) -> "Check":
        totals = Counter(finding.severity for finding in found.findings)
        counts = {"sound": len(found.paintings), "errors": totals["error"], "warnings": totals["warning"]}
        return cls(counts, dict(+found.left_out), found.findings, ranking, fast, in_full)

    def as_dict(self) -> dict[str, Any]:
        document = {
            **self.counts,
            "left_out": self.left_out,
            "notes": [FAST_NOTE] if self.fast else [],
            "findings": list(map(asdict, self.findings)),
        }
        return document if self.ranking is None else document | {"ranking": self.ranking}

    def __str__(self) -> str:
        lines = summarise(self.findings, self.in_full)
        if self.ranking is not None:
            shown = self.ranking if self.in_full else self.ranking[:_RANKS_SHOWN]
            lines += ["Disagreement with the model, from 0 to 100:", *(printable(_RANK.format(**r)) for r in shown)]
        lines.append(
            f"{counted(self.counts['sound'], 'sound image')}; "
            f"{counted(self.counts['errors'], 'error')}, {counted(self.counts['warnings'], 'warning')}."
        )
        lines += left_out_lines(self.left_out)
        return "\n".join([*lines, FAST_NOTE] if self.fast else lines)
