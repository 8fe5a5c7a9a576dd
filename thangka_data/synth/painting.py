"""`synth`: composing a painting, and reading its labels off the pose."""

import os
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from thangka_data.core.annotation import HIDDEN, VISIBLE, Annotation
from thangka_data.core.schema import default_schema
from thangka_data.errors import ThangkaError
from thangka_data.formats import labelme
from thangka_data.imaging.images import encode_image, size_of
from thangka_data.linking.boxes import LIMB_MARGIN
from thangka_data.synth.canvas import COVERING, GOLD, INK, Canvas
from thangka_data.synth.figure import BODY, FIRST_LIMB, Painter
from thangka_data.synth.pose import Pose, choose_pose
from thangka_data.synth.scenery import backdrop, landscape
from thangka_data.utils.files import write_atomically
from thangka_data.utils.parallel import parallel_map

_ATTENDANT_PLACES = np.array([0.13 + 0.08j, 0.87 + 0.08j, 0.5 + 0.05j, 0.14 + 0.84j, 0.86 + 0.84j, 0.5 + 0.87j])


def synthesise(
    seed: int, number: int, side: int = 640, ground: np.ndarray | None = None
) -> tuple[np.ndarray, Annotation]:
    """Small attendants are ignore regions, as they are in real labels. A `ground` is tiled in place of a landscape."""
    rng = np.random.default_rng([seed, number])
    width = round(side * rng.uniform(0.64, 0.82))
    if ground is None:
        canvas = landscape((width, side), rng)
    else:
        canvas = Canvas(cv2.copyMakeBorder(ground, 0, side, 0, width, cv2.BORDER_REFLECT)[:side, :width].copy())
    pose = choose_pose(rng)
    ignored = []
    canvas.ink = GOLD if rng.random() < 0.1 else INK
    top, bottom = min(head.centre.imag for head in pose.heads) - 0.5, pose.legs.imag.max()
    unit = side * min(rng.uniform(0.14, 0.31), 0.75 / (bottom - top))
    neck = complex(width * rng.normal(0.5, 0.015), side * rng.normal(0.45, 0.035) - unit * (top + bottom) / 2)
    view = canvas.view(neck, unit)
    if ground is None or rng.random() < 0.5:
        backdrop(view, pose, rng)
    places = rng.permutation(_ATTENDANT_PLACES)[: rng.integers(4)]
    has_room = unit < 0.24 * side
    for place in places if has_room else ():
        small = canvas.view(complex(place.real * width, place.imag * side), side * rng.uniform(0.035, 0.05))
        attendant = choose_pose(rng, plain=True)
        backdrop(small, attendant, rng)
        Painter(small, attendant, rng).paint()
        ignored.append(_box(small, np.append(attendant.legs, [-1 - 0.6j, 1]), 0.1))
    canvas.instance_mask[:] = 0
    Painter(view, pose, rng).paint()
    return cv2.GaussianBlur(canvas.pixels, (3, 3), rng.uniform(0.3, 0.7)), _labels(view, pose, ignored)


def _box(view: Canvas, points: np.ndarray, margin: float) -> list[float]:
    places = view.origin + view.scale * points
    margin = margin * abs(view.scale)
    return [
        places.real.min() - margin,
        places.imag.min() - margin,
        places.real.max() + margin,
        places.imag.max() + margin,
    ]


def _labels(view: Canvas, pose: Pose, ignored: list[list[float]]) -> Annotation:
    schema = default_schema()
    size = size_of(view.pixels)
    (face,), (body,), (arm, leg) = map(schema.with_role, ("face", "body", "limb"))
    limbs = []  # part, box, slots, joints, its number in the instance mask
    for head in pose.heads:
        frame = head.centre + abs(head.size) * np.array([-head.narrow - 0.95j, head.narrow + 1j])
        limbs.append((face, _box(view, frame, 0), schema.parts[face].clockwise, head.features(), BODY))
    trunk = np.array([*pose.arms[-2:, 0] + 0.07 * np.sign(pose.arms[-2:, 0].real), -0.03j, *pose.legs[:, 0]])
    limbs.append((body, _box(view, trunk, 0.01), schema.parts[body].slots, np.array([0j]), BODY))
    for instance, joints in enumerate([*pose.arms, *pose.legs], FIRST_LIMB):
        part = arm if instance - FIRST_LIMB < len(pose.arms) else leg
        box = _box(view, joints, LIMB_MARGIN * np.abs(np.diff(joints)).sum())
        limbs.append((part, box, schema.parts[part].slots, joints, instance))
    keypoints = np.zeros((len(limbs), len(schema.joints), 3))
    for row, (_, _, slots, joints, instance) in zip(keypoints, limbs):
        for slot, place in zip(slots, view.origin + view.scale * joints):
            x, y = np.clip((place.real, place.imag), 0, np.subtract(size, 1)).astype(int)
            on_top = view.instance_mask[y, x]
            visible = on_top == instance or (schema.shared[slot] and on_top != COVERING)
            row[slot] = place.real, place.imag, VISIBLE if visible else HIDDEN
    boxes = np.array([limb[1] for limb in limbs])
    classes = np.array([limb[0] for limb in limbs])
    return Annotation(size, boxes, classes, keypoints, np.zeros_like(classes), np.reshape(ignored, (-1, 4))).clipped()


def _write(seed: int, side: int, job: tuple[int, Path]) -> None:
    """A file that is there already must be the very one that would be written."""
    number, image = job
    pixels, annotation = synthesise(seed, number, side)
    contents = encode_image(pixels), labelme.dump(annotation, default_schema(), image.name)
    files = dict(zip(_files_of(image), contents))
    existing = [path for path in files if os.path.lexists(path)]
    for path in existing:
        if not path.is_file() or path.read_bytes() != files[path]:
            raise ThangkaError(f"{path} exists, and differs; name another --out, or another --seed to add paintings")
    for path, data in files.items():
        if path not in existing:
            write_atomically(path, data)


def _files_of(image: Path) -> tuple[Path, Path]:
    return image, image.with_suffix(".json")


def write_paintings(out: Path, count: int, seed: int = 0, side: int = 640) -> list[Path]:
    """Returns the images. A run that was interrupted finishes when it is repeated."""
    images = [out / f"synth-{seed}-{number:05}.jpg" for number in range(count)]
    begun, new = list[tuple[int, Path]](), list[tuple[int, Path]]()
    for number, image in enumerate(images):
        jobs = begun if any(map(os.path.lexists, _files_of(image))) else new
        jobs.append((number, image))
    for description, jobs in (("Comparing", begun), ("Painting", new)):  # a clash is found before anything is added
        for _ in parallel_map(partial(_write, seed, side), jobs, description) if jobs else ():
            pass
    return images
