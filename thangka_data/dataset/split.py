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
    """What the sources leave to chance. Where every split is stated but none is val, val is drawn from train."""

    stated: set[str | None]  # None stands for the paintings whose sources state nothing
    splits: tuple[str, ...]  # those that are drawn

    @classmethod
    def of(cls, paintings: list[Painting]) -> "Draw":
        stated = {painting.split for painting in paintings}
        if None in stated:
            return cls(stated, tuple(split for split in HELD_OUT if split not in stated))
        return cls(stated, ("val",) if "train" in stated and "val" not in stated else ())

    def counts(self, stated: set[str]) -> bool:
        """Whether the shares are shares of a group whose sources state this."""
        return not stated or None not in self.stated

    def overrules(self, stated: set[str], had: set[str]) -> bool:
        """Whether a group that is stated to be in train was drawn for val, or may be now."""
        if stated != {"train"} or "val" in self.stated:
            return False
        return had == {"val"} or (not had and None not in self.stated)


def choose_splits(
    paintings: list[Painting], rows: list[Row], duplicates: list[list[int]], settings: Settings
) -> list[Finding]:
    """Set `split` on every row. A painting that may not enter its split has its row marked as left out."""
    draw, findings = Draw.of(paintings), []
    undecided, counted = list[list[int]](), list[int]()
    for group in _groups(rows, duplicates):
        members = [rows[index] for index in group]
        stated = {split for index in group if (split := paintings[index].split)}
        if barred := [index for index in group if paintings[index].train_only]:
            findings += _place_barred(paintings, rows, group, barred, _pinned(members) or stated)
            continue
        if draw.counts(stated):
            counted += group
        had = {row.split for row in members if row.split and not row.provisional}
        wanted = _pinned(members) or (set() if draw.overrules(stated, had) else stated)
        if wanted or had:
            why = "is pinned, or has its split stated" if len(wanted) == 1 else "is in two splits"
            findings += _place(members, wanted or had, had, why, paintings[group[0]])
        else:
            undecided.append(group)
            for row in members:
                row.split = ""
        for row in members:
            row.provisional = False
    undecided.sort(key=lambda group: short_hash(f"{settings.seed} {min(rows[index].digest for index in group)}"))
    shares = {split: getattr(settings, split) for split in draw.splits}
    _balance([painting.kind for painting in paintings], rows, counted, undecided, shares)
    return findings


def _place_barred(
    paintings: list[Painting], rows: list[Row], group: list[int], barred: list[int], wanted: set[str]
) -> list[Finding]:
    """The group goes to train. If it is wanted elsewhere, the members that are `barred` from there stay out."""
    members = [rows[index] for index in group]
    had = {row.split for row in members if row.split}
    for row in members:
        row.provisional = not wanted and (row.provisional or row.split != "train")
    why = "is pinned, or has its split stated" if wanted else f"is {paintings[barred[0]].train_only}"
    findings = _place(members, wanted or {"train"}, had, why, paintings[group[0]])
    for index in barred:
        if rows[index].split != "train":
            rows[index].state = "left out"
            message = f"belongs in {rows[index].split}, and is left out while it is {paintings[index].train_only}"
            findings.append(warning("train-only", message).about(paintings[index].shown))
    return findings


def _place(members: list[Row], choices: set[str], had: set[str], why: str, first: Painting) -> list[Finding]:
    """Several choices mean train. A move is reported unless the user has just made it."""
    split = min(choices) if len(choices) == 1 else "train"
    for row in members:
        row.pinned = row.pinned and row.split == split
        row.split = split
    if len(choices) == 1 and (had <= {split} or any(row.moved_from for row in members)):
        return []
    names = ", ".join(row.name for row in members[:_NAMES_SHOWN])
    message = f"this painting, or its group, {why}, so these move to {split}: {names}"
    return [warning("split-moved", message).about(first.shown)]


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


def _balance(
    kinds: list[str], rows: list[Row], counted: list[int], undecided: list[list[int]], shares: dict[str, float]
) -> None:
    """Fill each kind's quota, rarest kind first. What rounding takes from one kind is made up in the next."""
    sizes = Counter(kinds[index] for index in counted)
    placed = Counter((kinds[index], rows[index].split) for index in counted)
    filled, seen = Counter[str](), 0
    spare = sum(row.split in ("", "train") for row in rows) - 1  # train is never left empty
    for kind in sorted(sizes, key=lambda kind: (sizes[kind], kind)):
        seen += sizes[kind]
        filled.update({split: placed[kind, split] for split in shares})
        least = 1 if seen == len(counted) else 0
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
