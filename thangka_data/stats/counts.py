"""Counts of images, figures, limbs and joints."""

from collections import Counter
from typing import Any

import numpy as np

from thangka_data.core.annotation import ABSENT, HIDDEN, VISIBLE
from thangka_data.core.schema import Schema
from thangka_data.dataset.folder import Sample
from thangka_data.formats.dataset_layout import AUGMENTED, SPLITS

_VISIBILITIES = {"visible": VISIBLE, "hidden": HIDDEN, "absent": ABSENT}
Counts = dict[str, Any]


def count(schema: Schema, samples: dict[str, list[Sample]]) -> Counts:
    """`total` is of the paintings: it leaves out their augmented copies."""
    splits = {split: _count(schema, members) for split, members in samples.items()}
    return {"total": _sum([splits[split] for split in SPLITS]), "splits": splits}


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
            joint.name: _count_visibilities(visibilities[classes == joint.part, slot])
            for slot, joint in enumerate(schema.joints)
        },
    }


def _count_visibilities(values: np.ndarray) -> dict[str, int]:
    return {word: int((values == value).sum()) for word, value in _VISIBILITIES.items()}


def _sum(counts: list[Any]) -> Any:
    if not isinstance(counts[0], dict):
        return sum(counts)
    return {key: _sum([one[key] for one in counts]) for key in counts[0]}


def tabulate(counts: Counts) -> str:
    columns = {split: counts["splits"][split] for split in SPLITS} | {"total": counts["total"]}
    if counts["splits"][AUGMENTED]["images"]:
        columns[AUGMENTED] = counts["splits"][AUGMENTED]
    rows: list[list[Any]] = [["", *columns]]
    for name, detail in (("images", "images_by_kind"), ("figures", "figures_by_kind"), ("limbs", "limbs_by_part")):
        rows.append([name, *(column[name] for column in columns.values())])
        rows += [[f"  {key}", *(column[detail][key] for column in columns.values())] for key in counts["total"][detail]]
    rows.append(["ignore regions", *(column["ignore_regions"] for column in columns.values())])
    for word in _VISIBILITIES:
        rows.append([f"{word} joints", *(sum(joint[word] for joint in c["joints"].values()) for c in columns.values())])
    rows += [[], ["joints in total", *_VISIBILITIES]]
    rows += [[f"  {name}", *joint.values()] for name, joint in counts["total"]["joints"].items()]
    width = max(len(row[0]) for row in rows if row)
    return "\n".join(_format_row(row, width) for row in rows)


def _format_row(row: list[Any], title_width: int) -> str:
    if not row:
        return ""
    title, *cells = row
    return title.ljust(title_width) + "".join(f"{cell:>11}" for cell in cells)
