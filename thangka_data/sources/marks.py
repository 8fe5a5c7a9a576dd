"""Where in its picture a finding lies, so that the report can mark it when the source is no longer at hand."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from thangka_data.errors import Finding
from thangka_data.linking.draft import MAX_COORDINATE, Draft

_DECIMALS = 4


def with_boxes(draft: Draft, to_upright: np.ndarray, upright_wh: tuple[int, int]) -> list[Finding]:
    """The draft's findings. `to_upright` is the 2×3 map from the frame that it was labelled in."""
    corners: dict[int, list[Any]] = {}
    for limb in draft.limbs:  # the limbs of a whole person share its shape
        corners.setdefault(limb.shape, []).extend([limb.box[:2], limb.box[2:]])
    corners = dict(enumerate(draft.shape_points)) | corners
    to_shares = to_upright / np.array(upright_wh)[:, None]

    def boxed(finding: Finding) -> Finding:
        boxes = (_box(corners.get(shape), to_shares) for shape in finding.shapes)
        return replace(finding, boxes=tuple(filter(None, boxes)))

    return list(map(boxed, draft.findings))


def _box(points: Any, matrix: np.ndarray) -> tuple[float, ...] | None:
    """None if the points are malformed, which may be what the finding says."""
    with suppress(TypeError, ValueError, OverflowError):
        xy = np.array(points, float).reshape(-1, 2)
        if np.abs(xy).max() < MAX_COORDINATE:
            moved = (xy @ matrix[:, :2].T + matrix[:, 2]).round(_DECIMALS)
            return (*moved.min(0).tolist(), *moved.max(0).tolist())
    return None
