"""Limbs as the rows of a table."""

import math
from typing import Any

from thangka_data.core.annotation import ABSENT, Annotation
from thangka_data.core.schema import Schema


def limb_rows(limbs: Annotation, schema: Schema) -> list[dict[str, Any]]:
    """Every row has every joint's columns. An absent joint's place is NaN."""
    scores = [math.nan] * len(limbs) if limbs.scores is None else limbs.scores.tolist()
    rows = []
    for index, score in enumerate(scores):
        row = {"figure": int(limbs.figures[index]), "part": schema.part_names[limbs.classes[index]], "score": score}
        row |= dict(zip(("x1", "y1", "x2", "y2"), limbs.boxes_xyxy[index].tolist()))
        for name, (x, y, visibility) in zip(schema.joint_names, limbs.keypoints[index].tolist()):
            if visibility == ABSENT:
                x = y = math.nan
            row |= {f"{name}_x": x, f"{name}_y": y, f"{name}_v": int(visibility)}
        rows.append(row)
    return rows
