"""What a study found, as text, CSV, Markdown and LaTeX."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mythpose.evaluation.tables import Scores, aligned, format_score
from thangka_data.errors import Finding
from thangka_data.utils.files import write_atomically
from thangka_data.utils.report import counted, printable
from thangka_data.utils.tables import as_text, dump_table

_COLUMNS = ("arm", "tag", "images", "score", "value", "low", "high", "difference", "difference_low", "difference_high")
_LATEX = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    **{character: f"{{{character}}}" for character in "[*-"},  # or they join the line break or the dash before
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "×": r"$\times$",
}
Table = tuple[str, list[list[str]]]  # a caption, and rows under their headings


@dataclass(frozen=True)
class Study:
    """The scores of each arm, and its differences from the first. Both have `intervals` and `by_tag`."""

    out: Path
    method: str
    dataset_hash: str
    seeds: int
    columns: tuple[str, ...]  # the scores that the tables show
    scores: dict[str, Scores]
    differences: dict[str, Scores]
    runs: list[dict[str, Any]] = field(repr=False)  # the rows of runs.csv
    folds: dict[str, int] = field(repr=False)  # by image, the fold that scores it
    findings: list[Finding] = field(default_factory=list)

    def __str__(self) -> str:
        _, rows = next(_tables(self))
        return f"{aligned(rows)}\n\n{_legend(self)}\nWrote results.csv, .md and .tex, also by tag, in {self.out}."


def _legend(study: Study) -> str:
    over = "the paintings and seeds" if study.seeds > 1 else "the paintings; one seed cannot show how training varies"
    return f"Brackets hold 95% intervals over {over}. * marks a paired difference whose interval excludes zero."


def _by_tag(study: Study) -> Iterator[tuple[str, dict[str, Scores], dict[str, Scores]]]:
    """The tag, the scores and the differences. The empty tag stands for all paintings."""
    yield "", study.scores, study.differences
    for tag in next(iter(study.scores.values())).get("by_tag", ()):
        scores = {arm: own["by_tag"][tag] for arm, own in study.scores.items()}
        yield tag, scores, {arm: own["by_tag"][tag] for arm, own in study.differences.items()}


def _tables(study: Study) -> Iterator[Table]:
    first = next(iter(study.scores))
    for tag, scores, differences in _by_tag(study):
        rows = [["arm", *study.columns]]
        rows += [[arm, *(format_score(own, name) for name in study.columns)] for arm, own in scores.items()]
        for arm, own in differences.items():
            rows.append([f"{arm} against {first}", *(format_score(own, name, True) for name in study.columns)])
        images = counted(scores[first]["images"], "image")
        yield f"{images} tagged {tag}" if tag else f"All {images}", rows


def write_results(study: Study) -> None:
    files = {
        "results.csv": _csv(_COLUMNS, list(_long_rows(study))),
        "runs.csv": _csv(list(study.runs[0]), [list(row.values()) for row in study.runs]),
        "folds.csv": _csv(("image", "fold"), sorted(study.folds.items())),
        "results.md": _markdown(study).encode(),
        "results.tex": _latex(study).encode(),
    }
    for name, content in files.items():
        write_atomically(study.out / name, content)


def _long_rows(study: Study) -> Iterator[list[Any]]:
    def with_interval(scores: Scores, name: str) -> list[float | None]:
        return [scores.get(name), *scores.get("intervals", {}).get(name, (None, None))]

    for tag, scores, differences in _by_tag(study):
        for arm, own in scores.items():
            for name in (name for name, value in own.items() if isinstance(value, float)):
                difference = with_interval(differences.get(arm, {}), name)
                yield [arm, tag, own["images"], name, *with_interval(own, name), *difference]


def _csv(header: Any, rows: list[Any]) -> bytes:
    def cell(value: Any) -> Any:
        if isinstance(value, float):
            return round(value, 3)
        return as_text(value) if isinstance(value, str) else value

    return dump_table(list(map(as_text, header)), (map(cell, row) for row in rows))


def _markdown(study: Study) -> str:
    def text(words: str) -> str:
        return re.sub(r"([\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", printable(words))

    blocks = [text(study.method), text(_legend(study))]
    for caption, (header, *rows) in _tables(study):
        cells = [list(map(text, header)), ["---"] * len(header), *([text(row[0]), *row[1:]] for row in rows)]
        blocks += [f"## {text(caption)}", "\n".join(f"| {' | '.join(row)} |" for row in cells)]
    return "\n\n".join(blocks) + "\n"


def _latex(study: Study) -> str:
    def text(words: str) -> str:
        return "".join(_LATEX.get(character, character) for character in printable(words))

    def number(cell: str) -> str:
        return f"${cell.replace('*', '^*').replace(' [', '~[')}$"

    lines = [r"% Needs \usepackage{booktabs,graphicx}"]
    notes = f" {study.method} {_legend(study)}"
    for caption, (header, *rows) in _tables(study):
        lines += [r"\begin{table*}", r"\centering", rf"\caption{{{text(f'{caption}.{notes}')}}}"]
        lines += [r"\resizebox{\linewidth}{!}{%", rf"\begin{{tabular}}{{l{'r' * len(study.columns)}}}", r"\toprule"]
        lines += [" & ".join(map(text, header)) + r" \\", r"\midrule"]
        lines += [" & ".join([text(row[0]), *map(number, row[1:])]) + r" \\" for row in rows]
        lines += [r"\bottomrule", r"\end{tabular}}", r"\end{table*}", ""]
        notes = ""
    return "\n".join(lines)
