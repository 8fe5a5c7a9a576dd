"""Findings and totals, put into words."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from thangka_data.errors import Finding

if TYPE_CHECKING:
    from thangka_data.sources.survey import Survey

_SHOWN = {"error": 20, "warning": 5}  # of each kind


@dataclass
class Report:
    findings: list[Finding] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return "\n".join(self.lines)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def summarise(findings: Sequence[Finding], in_full: bool = False) -> list[str]:
    """Warnings, then errors, so that errors stay on the screen."""
    kinds = defaultdict(list)
    for finding in findings:
        kinds[finding.severity, finding.kind].append(finding)
    lines = []
    for severity, kind in sorted(kinds, key=lambda key: (key[0] == "error", key[1])):
        alike = kinds[severity, kind]
        shown = len(alike) if in_full else _SHOWN[severity]
        lines += [_printable(str(finding)) for finding in alike[:shown]]
        if rest := alike[shown:]:
            files = counted(len({finding.file for finding in rest}), "file")
            lines.append(f"{severity}: ... and {len(rest):,} more {kind} in {files}; `thangka check --all` lists them")
    return lines


def _printable(line: str) -> str:
    """A file name must not break a line or steer the terminal."""
    return line if line.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def shareable(findings: Sequence[Finding], sources: Sequence[Path]) -> list[list[str]]:
    """Kind and line, without the folders above the sources: datasets and their reports get passed on."""
    lines = [str(finding) for finding in findings]
    for above in sorted({str(source.parent) for source in sources if source.parent.name}, key=len, reverse=True):
        lines = [line.replace(f" {above}{os.sep}", " ") for line in lines]
    return [[finding.kind, _printable(line)] for finding, line in zip(findings, lines)]


def left_out_lines(found: "Survey") -> list[str]:
    reasons = [f"{number:,} {reason}" for reason, number in found.left_out.items() if number]
    return ([f"Left out: {', '.join(reasons)}."] if reasons else []) + found.notes


def check_report(
    found: "Survey", ranking: list[dict[str, Any]] | None, in_full: bool
) -> tuple[dict[str, Any], list[str]]:
    """As JSON, and as text."""
    totals = Counter(finding.severity for finding in found.findings)
    document = {
        "sound": len(found.paintings),
        "errors": totals["error"],
        "warnings": totals["warning"],
        "left_out": dict(+found.left_out),
        "notes": found.notes,
        "findings": [asdict(finding) for finding in found.findings],
    }
    summary = (
        f"{counted(len(found.paintings), 'sound image')}; "
        f"{counted(totals['error'], 'error')}, {counted(totals['warning'], 'warning')}."
    )
    lines = summarise(found.findings, in_full)
    if ranking is not None:
        document["ranking"] = ranking
        lines.append("Disagreement with the model, from 0 to 100:")
        row = "{disagreement:5.0f}  {file}: {limbs_not_found} limbs not found, {limbs_not_labelled} more found"
        lines += [_printable(row.format(**entry)) for entry in ranking[: None if in_full else _SHOWN["error"]]]
    return document, [*lines, summary, *left_out_lines(found)]
