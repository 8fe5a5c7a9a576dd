"""Which paintings each run of a study trains on, and which it is scored on."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from mythpose.evaluation.unseen import fingerprints_of, unseen
from mythpose.study.design import Paintings, StudyDesign
from mythpose.weights.seen import Seen
from thangka_data.core.schema import Schema
from thangka_data.dataset.folder import PackedSplit, Sample
from thangka_data.dataset.manifest import load_manifest
from thangka_data.dataset.splits_file import GROUP
from thangka_data.dataset.stored_fingerprints import stored_fingerprints
from thangka_data.duplicates.search import Groups, find_duplicates
from thangka_data.errors import ThangkaError
from thangka_data.formats.augmented_copies import original_stem
from thangka_data.utils.files import short_hash
from thangka_data.utils.report import counted

Group = list[Sample]  # the copies of a painting, and the members of its group in splits.csv


@dataclass(frozen=True)
class Split:
    training: list[Sample]
    scored: list[Sample]


def make_folds(
    dataset: Path, schema: Schema, splits: dict[str, list[Sample]], design: StudyDesign, seen: Seen
) -> list[Split]:
    """From train and val. No painting is scored twice, nor if the first weights have `seen` it.

    A single fold keeps the dataset's own split.
    """
    samples = splits["train"] + splits["val"]
    names = [sample.path.name for sample in samples]
    fingerprints = dict(zip(names, fingerprints_of(samples, stored_fingerprints(dataset))))
    known = samples + splits["test"]
    untrained, unscored = _named(design.never_train, known), _named(design.never_score, known)
    unscored |= set(names) - {sample.path.name for sample in unseen(samples, seen, fingerprints)}
    unfit = _unfit_to_score(dataset, samples)
    groups = _groups(dataset, samples, fingerprints)
    scorable = [group for group in groups if not _has_any(group, unscored)]
    scorable = [group for group in scorable if any(sample.path.name not in unfit for sample in group)]
    if design.folds == 1:
        in_train = {sample.path.name for sample in splits["train"]}
        dealt = [[group for group in scorable if _has_any(group, untrained) or not _has_any(group, in_train)]]
    else:
        dealt = _deal(scorable, design.folds, schema)
    folds = []
    for own in dealt:
        barred = untrained | {sample.path.name for group in own for sample in group}
        training = [sample for group in groups if not _has_any(group, barred) for sample in group]
        folds.append(Split(training, [sample for group in own for sample in group if sample.path.name not in unfit]))
    if not all(fold.scored for fold in folds):
        remedy = "move more to val" if design.folds == 1 else "give fewer --folds"
        raise ThangkaError(
            f"a fold has nothing to score: of {counted(len(samples), 'image')} in train and val, {len(unscored):,} "
            f"are known to the first weights or under never_score; {remedy}, or start from --init none"
        )
    if not all(fold.training for fold in folds):
        raise ThangkaError("a fold has nothing to train on; give more --folds, or put less under never_train")
    return folds


def _has_any(group: Group, names: Collection[str]) -> bool:
    return any(sample.path.name in names for sample in group)


def _named(paintings: Paintings, samples: list[Sample]) -> set[str]:
    """A name that matches nothing is refused, since a slip would let a painting leak."""
    by_tag, by_name = defaultdict(set), defaultdict(set)
    for sample in samples:
        for tag in sample.tags:
            by_tag[tag].add(sample.path.name)
        for name in (sample.path.name, sample.path.stem):
            by_name[name].add(sample.path.name)
    if unknown := [tag for tag in paintings.tags if tag not in by_tag]:
        remedy = f"its tags are {', '.join(sorted(by_tag))}" if by_tag else "tick it in Labelme, and convert again"
        raise ThangkaError(f"no painting of the dataset is tagged {unknown[0]!r}; {remedy}")
    if unknown := [name for name in paintings.images if name not in by_name]:
        raise ThangkaError(f"the dataset has no image {unknown[0]!r}; name it as splits.csv does")
    return set().union(*(by_tag[tag] for tag in paintings.tags), *(by_name[name] for name in paintings.images))


def _unfit_to_score(dataset: Path, samples: list[Sample]) -> set[str]:
    """Those that `convert` admits only to train."""
    unreviewed = {entry.file_name for entry in PackedSplit(dataset, "train").entries if entry.unreviewed}
    return unreviewed | {sample.path.name for sample in samples if original_stem(sample.path.stem)}


def _groups(dataset: Path, samples: list[Sample], fingerprints: dict[str, bytes]) -> list[Group]:
    alike, by_label = Groups(len(samples)), defaultdict(list)
    named_groups = {row.name: row.columns.get(GROUP, "").casefold() for row in load_manifest(dataset).rows}
    for index, sample in enumerate(samples):
        by_label["stem", original_stem(sample.path.stem) or sample.path.stem].append(index)
        if group := named_groups.get(sample.path.name):
            by_label[GROUP, group].append(index)
    for members in by_label.values():
        alike.join(*members)
    find_duplicates(lambda index: fingerprints[samples[index].path.name], alike)
    return [[samples[index] for index in group] for group in alike.all()]


def _deal(groups: list[Group], count: int, schema: Schema) -> list[list[Group]]:
    """Alike paintings go out in turn, so that each fold gets its share of each tag and kind."""

    def order(group: Group) -> tuple[object, ...]:
        return -len(group), group[0].tags, group[0].annotation.kind(schema), short_hash(group[0].path.name)

    folds: list[list[Group]] = [[] for _ in range(count)]
    sizes = [0] * count
    for group in sorted(groups, key=order):
        smallest = sizes.index(min(sizes))
        folds[smallest].append(group)
        sizes[smallest] += len(group)
    return folds
