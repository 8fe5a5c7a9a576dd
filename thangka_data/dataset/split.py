"""Choosing splits.

Duplicates and the members of a group share one. It is, in order of priority: the one it is pinned to, the one that its
source states, the one it had, or one that is drawn so that kinds are balanced.
"""

from collections import Counter, defaultdict
from typing import NamedTuple

from thangka_data.dataset.manifest import Row, Settings
from thangka_data.dataset.splits_file import GROUP
from thangka_data.duplicates.search import Groups
from thangka_data.errors import Finding, ThangkaError, warning
from thangka_data.formats.dataset_layout import SPLITS_FILE
from thangka_data.sources.painting import Painting
from thangka_data.utils.files import short_hash

HELD_OUT = ("val", "test")
_NAMES_SHOWN = 10


class Draw(NamedTuple):
    splits: tuple[str, ...]  # those that no source states
    stated: str | None  # what the sources state of the paintings that they are drawn from


def draw_for(paintings: list[Painting]) -> Draw:
    """Where every painting's split is stated but none is val, val is drawn from train."""
    stated = {painting.split for painting in paintings}
    if None in stated:
        return Draw(tuple(split for split in HELD_OUT if split not in stated), None)
    return Draw(("val",) if "train" in stated and "val" not in stated else (), "train")


def choose_splits(
    paintings: list[Painting], rows: list[Row], duplicates: list[list[int]], settings: Settings
) -> list[Finding]:
    """Set `split` on every row. A painting that is kept out of its split has its row marked as left out."""
    draw, val_is_stated = draw_for(paintings), any(painting.split == "val" for painting in paintings)
    findings, undecided, in_draw = [], [], []
    for group in _groups(rows, duplicates):
        members = [rows[index] for index in group]
        barred = [index for index in group if paintings[index].train_only]
        had = {row.split for row in members if row.split and (barred or not row.provisional)}
        stated = {split for index in group if (split := paintings[index].split)}
        drawable = not barred and stated <= {draw.stated}
        if stated == {"train"} and not val_is_stated and not barred and (had == {"val"} or (drawable and not had)):
            stated = set()  # val is, or was, drawn from it
        wanted = _pinned(members) or stated
        in_draw += group if drawable or not (barred or draw.stated is None) else []
        if not (wanted or had or barred):
            undecided.append(group)
            _place(members, "", provisional=False)
            continue
        choices = wanted or (had | {"train"} if barred else had)
        split = min(choices) if len(choices) == 1 else "train"
        if len(choices) > 1 or (had - {split} and not any(row.moved_from for row in members)):
            findings.append(_moved(members, split, bool(barred), bool(wanted)).about(paintings[group[0]].shown))
        _place(members, split, provisional=bool(barred) and not wanted)
        for index in barred if split != "train" else ():
            rows[index].state = "left out"
            message = f"belongs in {split}, and is left out while it is {paintings[index].train_only}"
            findings.append(warning("train-only", message).about(paintings[index].shown))
    undecided.sort(key=lambda group: short_hash(f"{settings.seed} {min(rows[index].digest for index in group)}"))
    shares = {split: getattr(settings, split) for split in draw.splits}
    _balance([painting.kind for painting in paintings], rows, in_draw, undecided, shares)
    return findings


def _groups(rows: list[Row], duplicates: list[list[int]]) -> list[list[int]]:
    named = defaultdict(list)
    for index, row in enumerate(rows):
        if GROUP in row.columns:
            named[row.columns[GROUP].casefold()].append(index)
    groups = Groups(len(rows))
    for members in [*duplicates, *named.values()]:
        groups.join(*members)
    return groups.all()


def _pinned(members: list[Row]) -> set[str]:
    """The latest edit overrules earlier pins."""
    pinned = [row for row in members if row.moved_from] or [row for row in members if row.pinned]
    splits = {row.split for row in pinned}
    if len(splits) > 1:
        names = ", ".join(f"{row.name} to {row.split}" for row in pinned[:_NAMES_SHOWN])
        raise ThangkaError(f"{SPLITS_FILE} pins {names}, but they are copies or share a group; give them one split")
    return splits


def _place(members: list[Row], split: str, provisional: bool) -> None:
    for row in members:
        row.provisional = provisional and (row.provisional or row.split != "train")
        row.pinned = row.pinned and row.split == split
        row.split = split


def _moved(members: list[Row], split: str, barred: bool, wanted: bool) -> Finding:
    if wanted:
        why = "it or a copy of it is pinned, or has its split stated by its source"
    elif barred:
        why = "it or a copy of it is unreviewed, or named as an augmented copy"
    else:
        why = "it has copies in two splits"
    names = ", ".join(row.name for row in members[:_NAMES_SHOWN])
    return warning("split-moved", f"{why}, so these move to {split}: {names}")


def _balance(
    kinds: list[str], rows: list[Row], in_draw: list[int], undecided: list[list[int]], shares: dict[str, float]
) -> None:
    """Fill each kind's quota, rarest kind first. What rounding takes from one kind is made up in the next."""
    sizes = Counter(kinds[index] for index in in_draw)
    placed = Counter((kinds[index], rows[index].split) for index in in_draw)
    filled, seen = Counter[str](), 0
    spare = sum(row.split in ("", "train") for row in rows) - 1  # train is never left empty
    for kind in sorted(sizes, key=lambda kind: (sizes[kind], kind)):
        seen += sizes[kind]
        filled.update({split: placed[kind, split] for split in shares})
        least = 1 if seen == len(in_draw) else 0
        quotas = {split: max(int(share * seen + 0.5), least) if share else 0 for split, share in shares.items()}
        for group in undecided:
            if kinds[group[0]] == kind:
                fitting = (s for s in shares if len(group) <= min(spare, 2 * (quotas[s] - filled[s])))
                split = next(fitting, "train")
                filled[split] += len(group)
                if split != "train":
                    spare -= len(group)
                for index in group:
                    rows[index].split = split
