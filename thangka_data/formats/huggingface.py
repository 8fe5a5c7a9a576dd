"""An image folder for Hugging Face's `datasets`: each split's images with a table of their labels."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from thangka_data.core.annotation import Annotation
from thangka_data.core.schema import Schema

METADATA = "metadata.parquet"  # JSON lines do not load if a list is always empty in one split only
_ROWS_A_GROUP = 1000
_LISTS_OF_NAMES = ("tags", "unlabelled_parts", "unlabelled_joints")
FILES = """\
`datasets.load_dataset(FOLDER)` gives a row for each image. Coordinates are in pixels.

| Column | |
|---|---|
| `image`, `name`, `tags` | The picture, its file's name, and its tags |
| `limbs` | Parallel lists: `part`, `figure`, `bbox` (x, y, width, height) and `keypoints` (x, y, visibility by slot) |
| `ignore` | Boxes round figures that are not labelled |
| `unlabelled_parts`, `unlabelled_joints` | What the image may show, though it is not labelled |
| `unreviewed` | The labels are a model's, and nobody has reviewed them |"""


def split_name(split: str) -> str:
    return "validation" if split == "val" else split


def write_metadata(path: Path, images: Iterable[tuple[str, Annotation, bool]], schema: Schema) -> None:
    """Each image comes as its name, its labels, and whether they are unreviewed."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    numbers, texts, table = pa.list_(pa.int32()), pa.list_(pa.string()), pa.list_(pa.list_(pa.float64()))
    limbs = pa.struct({"part": numbers, "figure": numbers, "bbox": table, "keypoints": pa.list_(table)})
    columns = {"file_name": pa.string(), "name": pa.string(), "limbs": limbs, "ignore": table}
    types = pa.schema(columns | dict.fromkeys(_LISTS_OF_NAMES, texts) | {"unreviewed": pa.bool_()})
    rows = (_row(*image, schema) for image in images)
    with open(path, "wb") as file, ParquetWriter(file, types) as writer:
        while group := list(islice(rows, _ROWS_A_GROUP)):
            writer.write_table(pa.Table.from_pylist(group, types))


def _row(name: str, annotation: Annotation, unreviewed: bool, schema: Schema) -> dict[str, Any]:
    return {
        "file_name": name,
        "name": name,
        "limbs": {
            "part": annotation.classes.tolist(),
            "figure": annotation.figures.tolist(),
            "bbox": _xywh(annotation.boxes_xyxy),
            "keypoints": annotation.keypoints.round(2).tolist(),
        },
        "ignore": _xywh(annotation.ignore_xyxy),
        "tags": annotation.tags,
        "unlabelled_parts": [schema.part_names[part] for part in sorted(annotation.unlabelled_parts)],
        "unlabelled_joints": [schema.joint_names[slot] for slot in sorted(annotation.unlabelled_joints)],
        "unreviewed": unreviewed,
    }


def _xywh(boxes_xyxy: np.ndarray) -> list[list[float]]:
    return np.hstack([boxes_xyxy[:, :2], boxes_xyxy[:, 2:] - boxes_xyxy[:, :2]]).round(2).tolist()


def front_matter(schema: Schema, splits: Iterable[str]) -> str:
    """For the README. It gives the splits, and the names of the parts."""
    limbs: list[dict[str, Any]] = [
        {"name": "part", "sequence": {"class_label": {"names": {str(i): n for i, n in enumerate(schema.part_names)}}}},
        {"name": "figure", "sequence": "int32"},
        {"name": "bbox", "sequence": {"sequence": "float64"}},
        {"name": "keypoints", "sequence": {"sequence": {"sequence": "float64"}}},
    ]
    features = [
        {"name": "image", "dtype": "image"},
        {"name": "name", "dtype": "string"},
        {"name": "limbs", "struct": limbs},
        {"name": "ignore", "sequence": {"sequence": "float64"}},
        *({"name": name, "sequence": "string"} for name in _LISTS_OF_NAMES),
        {"name": "unreviewed", "dtype": "bool"},
    ]
    files = [{"split": name, "path": f"{name}/*"} for name in map(split_name, splits)]
    settings = {
        "task_categories": ["keypoint-detection", "object-detection"],
        "configs": [{"config_name": "default", "data_files": files}],
        "dataset_info": {"features": features},
    }
    return f"---\n{yaml.safe_dump(settings, sort_keys=False)}---\n\n"
