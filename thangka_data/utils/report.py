"""Findings and totals, put into words."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from thangka_data.errors import Finding

_SHOWN = {"error": 20, "warning": 5}  # of each kind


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
        lines += [printable(str(finding)) for finding in alike[:shown]]
        if rest := alike[shown:]:
            files = counted(len({finding.file for finding in rest}), "file")
            lines.append(f"{severity}: ... and {len(rest):,} more {kind} in {files}; `thangka check --all` lists them")
    return lines


def printable(line: str) -> str:
    """A file name must not break a line or steer the terminal."""
    return line if line.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def shareable(findings: Sequence[Finding], sources: Sequence[Path]) -> list[list[str]]:
    """Kind and line, without the folders above the sources: datasets and their reports get passed on."""
    lines = [str(finding) for finding in findings]
    for above in sorted({str(source.parent) for source in sources if source.parent.name}, key=len, reverse=True):
        lines = [line.replace(f" {above}{os.sep}", " ") for line in lines]
    return [[finding.kind, printable(line)] for finding, line in zip(findings, lines)]


def left_out_lines(left_out: Mapping[str, int]) -> list[str]:
    reasons = [f"{number:,} {reason}" for reason, number in left_out.items() if number]
    return [f"Left out: {', '.join(reasons)}."] if reasons else []
