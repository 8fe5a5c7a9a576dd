"""Where in their paintings the joints lie."""

from collections.abc import Sequence

import cv2
import numpy as np

from thangka_data.core.annotation import ABSENT
from thangka_data.core.schema import Schema
from thangka_data.dataset.folder import Sample
from thangka_data.stats.previews import base64_jpeg

_HEAT_CELLS = 48


def heat_maps(paintings: Sequence[Sample], schema: Schema) -> list[tuple[str, str]]:
    """For each joint, its name and a picture of where in the image it lies."""
    normalised = [sample.annotation.keypoints / (*sample.annotation.size_wh, 1) for sample in paintings]
    joints = np.concatenate([np.zeros((0, len(schema.joints), 3)), *normalised])
    maps = []
    for slot, name in enumerate(schema.joint_names):
        x, y, _ = joints[joints[:, slot, 2] > ABSENT, slot].T
        cells = np.histogram2d(y, x, _HEAT_CELLS, ((0, 1), (0, 1)))[0]
        heat = np.sqrt(cv2.resize(cv2.GaussianBlur(cells, (0, 0), 0.8), (108, 144)))
        levels = (255 * heat / max(heat.max(), 1e-9)).astype(np.uint8)
        maps.append((name, base64_jpeg(cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO)[..., ::-1], 85)))
    return maps
