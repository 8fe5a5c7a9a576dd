"""Extra arms for real figures: turned copies of their own bare arms, set behind the body."""

from dataclasses import replace

import cv2
import numpy as np

from thangka_data.annotation import VISIBLE, merge
from thangka_data.geometry import transformed
from thangka_data.images import size_of

ARM = "arm"


def _arm_mask(shape, joints, length):
    shoulder, elbow, wrist = joints
    fingertips = wrist + 0.5 * (wrist - elbow)
    mask = np.zeros(shape[:2], np.float32)
    for start, end, width in ((shoulder, elbow, 0.21), (elbow, wrist, 0.17), (wrist, fingertips, 0.17)):
        cv2.line(mask, start.astype(int), end.astype(int), 1, max(1, round(width * length)))
    return cv2.GaussianBlur(mask, (0, 0), 0.012 * length)


def grafted(pixels, labels, schema, rng):
    """The painting with one to three more pairs of arms, or None if it has no two bare arms to copy."""
    part = schema.part_names.index(ARM)
    slots, rows = list(schema.parts[part].slots), np.flatnonzero(labels.classes == part)
    arms = labels.keypoints[rows][:, slots]
    if len(rows) != 2 or not arms[..., 2].all() or (arms[:, 1:, 2] != VISIBLE).any():
        return None
    length = np.linalg.norm(np.diff(arms[..., :2], axis=1), axis=2).sum(1).mean()
    masks = [_arm_mask(pixels.shape, arm[:, :2], length) for arm in arms]
    front = np.maximum(*masks)
    for x1, y1, x2, y2 in labels.boxes_xyxy[
        np.isin(labels.classes, schema.with_role("face") + schema.with_role("body"))
    ]:
        front[int(y1) : int(y2), int(x1 + 0.1 * (x2 - x1)) : int(x2 - 0.1 * (x2 - x1))] = 1
    result, added, pairs = pixels.astype(np.float32), [], rng.choice([1, 1, 2, 3])
    for pair in range(pairs):
        raised = 50 - 95 * (pair + rng.uniform(0.2, 0.8)) / pairs * (0.6 if pairs == 1 else 1)  # degrees below level
        donor = rng.integers(2)
        own_side = np.sign(arms[donor, 0, 0] - arms[:, 0, 0].mean())
        shoulder, elbow, wrist = arms[donor, :, :2] @ (own_side, 1j)  # as if it were on the right of the picture
        upward = 1 if ((wrist - elbow) / (elbow - shoulder)).imag < 0 else -1  # mirror it so that the forearm rises
        turn = np.radians(raised) - upward * np.angle(elbow - shoulder)
        for arm in arms:
            side = np.sign(arm[0, 0] - arms[:, 0, 0].mean())
            rotation = 0.9 * np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
            linear = np.diag([side, 1]) @ rotation @ np.diag([own_side, upward])
            matrix = np.column_stack([linear, arm[0, :2] - linear @ arms[donor, 0, :2]])
            share = cv2.warpAffine(masks[donor], matrix, size_of(pixels)) * (1 - front)
            result += share[..., None] * (cv2.warpAffine(pixels, matrix, size_of(pixels)) - result)
            alone = replace(labels.select(rows[donor, None]), ignore_xyxy=np.zeros((0, 4)))
            added.append(transformed(alone, matrix, labels.size_wh, schema).clipped())
    whole = merge([labels, *added])
    return result.astype(np.uint8), replace(whole, figures=np.zeros_like(whole.figures))
