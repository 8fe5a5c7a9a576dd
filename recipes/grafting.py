"""Extra arms and heads for real figures: copies of their own, set behind the body. Points are complex numbers."""

from dataclasses import replace

import cv2
import numpy as np

from textures.brush import turn
from thangka_data.core.annotation import VISIBLE, merge
from thangka_data.core.figures import NOBODY, partners_of
from thangka_data.core.geometry import transformed
from thangka_data.imaging.images import size_of
from thangka_data.synth.pose import fan

_HAND = 0.6  # of the forearm's length
_PAIRS = (1, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5, 8)  # of further arms


def _capsule(shape, start, end, width):
    ends = [(round(point.real), round(point.imag)) for point in (start, end)]
    return cv2.line(np.zeros(shape[:2], np.uint8), *ends, 1, max(1, round(width)))


def _skin_mask(pixels, start, end, width, skin):
    """The middle of the bone, and whatever near it has the colour of skin."""
    near, middle = _capsule(pixels.shape, start, end, 1.5 * width), _capsule(pixels.shape, start, end, 0.6 * width)
    rows, columns = np.nonzero(near)
    near[rows, columns] = np.abs(pixels[rows, columns] - skin).max(1) < 45
    return cv2.medianBlur(cv2.dilate(near | middle, np.ones((3, 3), np.uint8)), 2 * round(width / 8) + 1)


def _matrix(start, end, new_start, new_end, mirror):
    """The similarity, or mirrored one, that takes one bone to another."""
    factor = (new_end - new_start) / (np.conj(end - start) if mirror else end - start)
    across, down = factor, factor * (-1j if mirror else 1j)
    shift = new_start - across * start.real - down * start.imag
    columns = np.array([across, down, shift])
    return np.stack([columns.real, columns.imag])


def _lay(result, pixels, mask, matrix, front):
    """Paste with a drawn edge, behind whatever `front` marks."""
    moved = cv2.warpAffine(mask * np.uint8(255), matrix, size_of(pixels))
    edge = cv2.morphologyEx(moved, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
    where = np.nonzero(moved * (front == 0))
    paint = cv2.warpAffine(pixels, matrix, size_of(pixels))[where] * (1 - edge[where][:, None] / 500)
    result[where] = result[where] + moved[where][:, None] / 255 * (paint - result[where])


def _bodies(labels, schema, shape):
    front = np.zeros(shape[:2], np.uint8)
    for x1, y1, x2, y2 in labels.boxes_xyxy[
        np.isin(labels.classes, schema.with_role("face") + schema.with_role("body"))
    ]:
        front[int(y1) : int(y2), int(x1 + 0.08 * (x2 - x1)) : int(x2 - 0.08 * (x2 - x1))] = 1
    return front


def _joined(labels, added):
    pieces = [labels, *(replace(limb, ignore_xyxy=np.zeros((0, 4))).clipped() for limb in added)]
    return replace(merge(pieces), figures=np.concatenate([piece.figures for piece in pieces]))


def _central_rows(labels, schema, parts):
    """The central figure's limbs of these parts. A pair has none: whose would the copies seem to be?"""
    if not len(labels) or (partners_of(labels, schema) != NOBODY).any():
        return np.zeros(0, int)
    return np.flatnonzero(np.isin(labels.classes, parts) & (labels.figures == labels.central_figure(schema)))


def with_more_arms(pixels, labels, schema, rng):
    """One to eight more pairs, or none if the central figure has no two arms of which one is bare."""
    part = schema.part_names.index("arm")
    slots, rows = list(schema.parts[part].slots), _central_rows(labels, schema, [part])
    marks, arms = labels.keypoints[rows][:, slots, 2], labels.keypoints[rows][:, slots, :2] @ (1, 1j)
    bare = np.flatnonzero((marks[:, 1:] == VISIBLE).all(1))
    if len(rows) != 2 or not marks.all() or not len(bare):
        return pixels, labels
    lengths, front = np.abs(np.diff(arms)).max(0), _bodies(labels, schema, pixels.shape)
    widths = lengths.sum() * np.array([0.17, 0.125])
    pieces = {}
    for donor in bare:
        shoulder, elbow, wrist = arms[donor]
        skin = np.median(pixels[_capsule(pixels.shape, elbow, (elbow + 2 * wrist) / 3, widths[1] / 3) > 0], 0)
        bones = zip((shoulder, elbow), (elbow, wrist + _HAND * (wrist - elbow)), widths)
        pieces[donor] = [_skin_mask(pixels, *bone, skin) for bone in bones]
    for arm in arms:
        for bone in (0, 1):
            front |= _capsule(pixels.shape, *arm[bone : bone + 2], widths[bone])
    result, added = pixels.copy(), []
    for pair in fan(rng, rng.choice(_PAIRS)):
        for arm, headings in zip(arms, pair):
            donor, bones = rng.choice(bare), lengths * rng.uniform(0.8, 1.02, 2) * turn(headings)
            joints = arm[0] + np.cumsum([0, *(bones if arm[0].real > arms[:, 0].real.mean() else -bones.conj())])
            for bone, mask in enumerate(pieces[donor]):
                matrix = _matrix(*arms[donor, bone : bone + 2], *joints[bone : bone + 2], rng.random() < 0.5)
                _lay(result, pixels, mask, matrix, front)
            xy, limb = np.stack([joints.real, joints.imag], 1), labels.select(rows[donor, None])
            box, span = limb.boxes_xyxy[0], np.ptp(limb.keypoints[0, slots, :2], 0)
            margin = np.mean(box[2:] - box[:2] - span) / 2  # as the donor's own box has
            limb.keypoints[0, slots, :2], limb.boxes_xyxy[0] = xy, [*xy.min(0) - margin, *xy.max(0) + margin]
            added.append(limb)
    return result, _joined(labels, added)


def with_more_heads(pixels, labels, schema, rng):
    """Two or four narrow side faces, and sometimes a small one above."""
    rows = _central_rows(labels, schema, schema.with_role("face"))
    if len(rows) != 1:
        return pixels, labels
    box = labels.boxes_xyxy[rows[0]]
    centre, size, result, added = (box[:2] + box[2:]) / 2, box[2:] - box[:2], pixels.copy(), []
    mask = cv2.ellipse(np.zeros(pixels.shape[:2], np.uint8), (centre.tolist(), (1.1 * size).tolist(), 0), 1, -1)
    narrow, small = rng.uniform(0.42, 0.65), rng.uniform(0.5, 0.75)
    steps = (1, 0) if rng.random() < 0.2 else (0,)  # the outer ones first, as they lie behind
    places = [((side * narrow, 0.9), (side * (0.48 + (0.47 + step) * narrow), 0)) for step in steps for side in (-1, 1)]
    for scale, offset in places + [((small, small), (0, -rng.uniform(1.1, 1.5)))] * (rng.random() < 0.5):
        matrix = np.column_stack([np.diag(scale), centre + size * offset - centre * scale])
        tinted = pixels[..., rng.permutation(3)] if rng.random() < 0.5 else pixels
        _lay(result, np.ascontiguousarray(tinted), mask, matrix, mask)
        added.append(transformed(labels.select(rows), matrix, labels.size_wh, schema))
    return result, _joined(labels, added)
