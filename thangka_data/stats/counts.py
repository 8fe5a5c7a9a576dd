"""Counts of images, figures, limbs and joints, and tables of them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from thangka_data.core.annotation import ABSENT, HIDDEN, VISIBLE
from thangka_data.core.schema import Schema
from thangka_data.dataset.folder import Sample
from thangka_data.formats.dataset_layout import AUGMENTED
from thangka_data.utils.report import printable

UNSPLIT = "unsplit"  # the paintings of a source that states no split for them
_VISIBILITIES = {"visible": VISIBLE, "hidden": HIDDEN, "absent": ABSENT}
_COLUMN_WIDTH = 11
_KINDS = "Here an image counts under its central figure's kind, and a figure of two kinds under the later."
Counts = dict[str, Any]


class Table(NamedTuple):
    title: str
    rows: list[list[Any]]  # the headings first
    remark: str = ""


def count(schema: Schema, samples: Mapping[str, Sequence[Sample]]) -> Counts:
    """`total` and `tags` are of the paintings: they leave out the augmented copies."""
    splits, tags = {}, defaultdict(list)
    for split, members in samples.items():
        by_tags = defaultdict(list)  # so that a painting is counted once, however many tags it has
        for sample in members:
            by_tags[() if split == AUGMENTED else sample.annotation.tags].append(sample)
        counted = {names: _count(schema, alike) for names, alike in by_tags.items()}
        splits[split] = _sum([_count(schema, []), *counted.values()])
        splits[split]["images_by_tag"] = images = Counter[str]()
        for names, counts in counted.items():
            for name in names:
                tags[name].append(counts)
                images[name] += counts["images"]
    for counts in splits.values():
        counts["images_by_tag"] = {name: counts["images_by_tag"][name] for name in sorted(tags)}
    total = _sum([counts for split, counts in splits.items() if split != AUGMENTED])
    return {"total": total, "splits": splits, "tags": {name: _sum(tags[name]) for name in sorted(tags)}}


def _count(schema: Schema, samples: list[Sample]) -> Counts:
    annotations = [sample.annotation for sample in samples]
    images = Counter(annotation.kind(schema) for annotation in annotations)
    figures = Counter(kind for annotation in annotations for kind in annotation.figure_kinds(schema).values())
    classes = np.concatenate([np.zeros(0, int), *(annotation.classes for annotation in annotations)])
    visibilities = np.concatenate([np.zeros((0, len(schema.joints))), *(a.keypoints[..., 2] for a in annotations)])
    return {
        "images": len(samples),
        "images_by_kind": {kind: images[kind] for kind in schema.kinds},
        "figures": figures.total(),
        "figures_by_kind": {kind: figures[kind] for kind in schema.kinds},
        "limbs": len(classes),
        "limbs_by_part": {name: int((classes == part).sum()) for part, name in enumerate(schema.part_names)},
        "ignore_regions": sum(len(annotation.ignore_xyxy) for annotation in annotations),
        "joints": {
            joint.name: _count_visibilities(visibilities[schema.slots_of_part[classes, slot], slot])
            for slot, joint in enumerate(schema.joints)
        },
    }


def _count_visibilities(values: np.ndarray) -> dict[str, int]:
    return {word: int((values == value).sum()) for word, value in _VISIBILITIES.items()}


def _sum(counts: list[Any]) -> Any:
    if not isinstance(counts[0], dict):
        return sum(counts)
    return {key: _sum([one[key] for one in counts]) for key in counts[0]}


def count_tables(counts: Counts) -> list[Table]:
    splits = [split for split in counts["splits"] if split != AUGMENTED]
    if splits == [UNSPLIT]:
        splits = []
    columns = {split: counts["splits"][split] for split in splits} | {"total": counts["total"]}
    if counts["splits"].get(AUGMENTED, {}).get("images"):
        columns[AUGMENTED] = counts["splits"][AUGMENTED]
    tables = [Table("Totals", _split_rows(columns), _KINDS)]
    if counts["tags"]:
        tables.append(Table("By tag", _tag_rows(counts, splits)))
    return [*tables, Table("Joints", _joint_rows(counts["total"]["joints"]))]


def _split_rows(columns: dict[str, Counts]) -> list[list[Any]]:
    rows: list[list[Any]] = [["", *columns]]
    for name, detail in (("images", "images_by_kind"), ("figures", "figures_by_kind"), ("limbs", "limbs_by_part")):
        rows.append([name, *(column[name] for column in columns.values())])
        for key in columns["total"][detail]:
            rows.append([f"  {key}", *(column[detail][key] for column in columns.values())])
    rows.append(["ignore regions", *(column["ignore_regions"] for column in columns.values())])
    for word in _VISIBILITIES:
        rows.append([f"{word} joints", *(sum(joint[word] for joint in c["joints"].values()) for c in columns.values())])
    return rows


def _tag_rows(counts: Counts, splits: list[str]) -> list[list[Any]]:
    rows: list[list[Any]] = [["tag", *splits, "images", "figures", "limbs"]]
    for tag, own in counts["tags"].items():
        images = [counts["splits"][split]["images_by_tag"][tag] for split in splits]
        rows.append([f"  {tag}", *images, own["images"], own["figures"], own["limbs"]])
    return rows


def _joint_rows(joints: dict[str, dict[str, int]]) -> list[list[Any]]:
    rows: list[list[Any]] = [["joints in total", *_VISIBILITIES, "% hidden"]]
    for name, joint in joints.items():
        placed = joint["visible"] + joint["hidden"]
        rows.append([f"  {name}", *joint.values(), round(100 * joint["hidden"] / placed) if placed else "-"])
    return rows


def tabulate(counts: Counts) -> str:
    tables = [[[printable(row[0]), *row[1:]] for row in table.rows] for table in count_tables(counts)]
    width = max(len(row[0]) for rows in tables for row in rows)
    return "\n\n".join("\n".join(_format_row(row, width) for row in rows) for rows in tables)


def _format_row(row: list[Any], title_width: int) -> str:
    title, *cells = row
    return title.ljust(title_width) + "".join(f"{cell:>{_COLUMN_WIDTH}}" for cell in cells)
