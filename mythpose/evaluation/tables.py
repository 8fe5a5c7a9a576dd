"""Scores as text."""

from collections.abc import Sequence
from typing import Any

from thangka_data.utils.report import printable

HEADLINE = ("box_map50", "pose_map50", "pck", "hidden_pck", "oks")
INTERVALS = "Brackets hold 95% intervals over the paintings."
_DIFFERENCES = "* marks a paired difference whose interval excludes zero."
Scores = dict[str, Any]


def format_score(scores: Scores, name: str, is_difference: bool = False) -> str:
    """With its interval, if it has one."""
    value, interval = scores.get(name), scores.get("intervals", {}).get(name)
    if not isinstance(value, float):
        return "-" if value is None else str(value)
    style = "+.1f" if is_difference else ".1f"
    if not interval:
        return f"{value:{style}}"
    low, high = interval
    mark = "*" if is_difference and (low > 0 or high < 0) else ""
    return f"{value:{style}}{mark} [{low:{style}}, {high:{style}}]"


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """The first column is flush left, and the others flush right."""
    rows = [list(map(printable, row)) for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*rows))
    return "\n".join("  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows)


def _names(scores: Scores) -> list[str]:
    return [name for name, value in scores.items() if not isinstance(value, dict | str)]


def _cells(title: str, rows: dict[str, Scores], names: Sequence[str], is_difference: bool = False) -> list[list[str]]:
    body = [[label, *(format_score(row, name, is_difference) for name in names)] for label, row in rows.items()]
    return [[title, *names], *body]


def _table(title: str, rows: dict[str, Scores], names: Sequence[str] = (), is_difference: bool = False) -> str:
    if not rows:
        return ""
    return aligned(_cells(title, rows, names or _names(next(iter(rows.values()))), is_difference))


def score_tables(scores: Scores) -> dict[str, list[list[str]]]:
    """By title, those that have any rows. The headings come first."""
    overall = _cells(scores["split"], {"all": scores} | scores["by_kind"], _names(scores))
    figure_columns = [
        name for name in _names(next(iter(scores["by_figure"].values()), {})) if not name.startswith("many_")
    ]
    tables = {"Scores": [list(row) for row in zip(*overall)]}  # too many scores for one line
    for heading, rows, names in (
        ("tag", scores["by_tag"], ("images", *HEADLINE)),
        ("figure", scores["by_figure"], figure_columns),
        ("part", scores["by_part"], ()),
        ("joint", scores["by_joint"] | scores["by_visibility"] | scores["by_group"], ()),
    ):
        if rows:
            tables[f"By {heading}"] = _cells(heading, rows, names or _names(next(iter(rows.values()))))
    return tables


def tabulate(scores: Scores) -> str:
    tables = [*map(aligned, score_tables(scores).values()), INTERVALS if scores["intervals"] else ""]
    return "\n\n".join(filter(None, tables))


def tabulate_comparison(models: dict[str, Scores], differences: dict[str, Scores]) -> str:
    """The models are numbered, since their names are long."""
    first = next(iter(models.values()))
    numbered = {f"({number})": scores for number, scores in enumerate(models.values(), 1)}
    gains = {f"({number}) - (1)": scores for number, scores in enumerate(differences.values(), 2)}
    columns = _cells(first["split"], numbered, _names(first)) + _cells("", gains, _names(first), True)[1:]
    tables = [
        "\n".join(printable(f"{number} {name}") for number, name in zip(numbered, models)),
        aligned(list(zip(*columns))),
        *(_table(f"{label} by tag", row["by_tag"], ("images", *HEADLINE)) for label, row in numbered.items()),
        *(_table(label, row.get("by_tag", {}), ("images", *HEADLINE), True) for label, row in gains.items()),
        f"{INTERVALS} {_DIFFERENCES}",
    ]
    return "\n\n".join(filter(None, tables))
