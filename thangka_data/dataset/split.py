"""Choosing splits. In order of priority: copies share one, a painting keeps its own, and kinds are balanced."""

from collections import Counter, defaultdict

from thangka_data.dataset.manifest import Manifest, Record
from thangka_data.dataset.splits_file import GROUP
from thangka_data.duplicates.search import Groups
from thangka_data.errors import Finding, warning
from thangka_data.sources.painting import Painting
from thangka_data.utils.files import short_hash

_HELD_OUT = ("val", "test")


def assign_splits(
    paintings: list[Painting], records: list[Record], copies: list[list[int]], manifest: Manifest
) -> list[Finding]:
    """Set `split` on every record."""
    findings, undecided = [], list[tuple[list[int], tuple[str, ...]]]()
    stated = {painting.split for painting in paintings} - {None}
    if len(stated) < 2:  # a lone file's name says nothing about this dataset
        stated = set()
    for group in _groups(records, copies):
        members = [records[index] for index in group]
        given = {paintings[index].split for index in group if stated and paintings[index].split}
        wishes = {record.split for record in members if record.just_moved}
        wishes = wishes or {record.split for record in members if record.split}
        if not wishes and (given != {"train"} or "val" in stated):
            wishes = set(map(str, given))
        unreviewed = any(paintings[index].unreviewed for index in group)
        if len(wishes) > 1 or (unreviewed and wishes - {"train"}):
            why = "is unreviewed, or a copy of an unreviewed painting" if unreviewed else "has copies in two splits"
            message = f"{why}, so these move to train: {', '.join(record.name for record in members[:10])}"
            findings.append(warning("split-moved", message).about(paintings[group[0]].shown))
        if wishes or unreviewed:
            split = "train" if len(wishes) != 1 or unreviewed else wishes.pop()
            for record in members:
                record.split, record.pinned = split, record.pinned and record.split == split
                record.just_moved = False
        else:
            undecided.append((group, ("val",) if given else _HELD_OUT))
    undecided.sort(key=lambda item: short_hash(f"{manifest.seed} {min(records[i].digest for i in item[0])}"))
    _balance(paintings, records, undecided, manifest.shares)
    return findings


def _groups(records: list[Record], copies: list[list[int]]) -> list[list[int]]:
    named = defaultdict(list)
    for index, record in enumerate(records):
        if GROUP in record.columns:
            named[record.columns[GROUP].casefold()].append(index)
    groups = Groups(len(records))
    for members in [*copies, *named.values()]:
        groups.join(*members)
    return groups.all()


def _balance(
    paintings: list[Painting],
    records: list[Record],
    undecided: list[tuple[list[int], tuple[str, ...]]],
    shares: dict[str, float],
) -> None:
    """Fill each kind's quota, rarest kind first. What rounding takes from one kind is made up in the next."""
    sizes = Counter(painting.kind for painting in paintings)
    placed = Counter((painting.kind, record.split) for painting, record in zip(paintings, records))
    filled, seen = Counter[str](), 0
    spare = sum(record.split in ("", "train") for record in records) - 1  # train is never left empty
    for kind in sorted(sizes, key=lambda kind: (sizes[kind], kind)):
        seen += sizes[kind]
        filled.update({split: placed[kind, split] for split in _HELD_OUT})
        least = int(seen == len(paintings))
        quotas = {split: max(int(share * seen + 0.5), least) if share else 0 for split, share in shares.items()}
        for group, allowed in undecided:
            if paintings[group[0]].kind == kind:
                fitting = (s for s in allowed if len(group) <= min(spare, 2 * (quotas[s] - filled[s])))
                split = next(fitting, "train")
                filled[split] += len(group)
                spare -= len(group) * (split != "train")
                for index in group:
                    records[index].split = split
