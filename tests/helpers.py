import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from click.testing import CliRunner

import cli
from thangka_data.core.annotation import Annotation
from thangka_data.core.schema import default_schema
from thangka_data.dataset.folder import load_split
from thangka_data.formats import labelme
from thangka_data.formats.dataset_layout import SPLITS
from thangka_data.imaging.images import encode_image
from thangka_data.synth.painting import synthesise

SCHEMA = default_schema()
HEAD, TORSO, ARM, LEG = range(4)


def invoke(*arguments, status=0):
    result = CliRunner().invoke(cli.main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@cache
def painting(number, side=256):
    return synthesise(7, number, side)


def document_of(annotation, image="a.png"):
    return json.loads(labelme.dump(annotation, SCHEMA, image))


def save_painting(folder, stem, number, suffix=".jpg"):
    pixels, annotation = painting(number)
    Path(folder).mkdir(parents=True, exist_ok=True)
    Path(folder, stem + suffix).write_bytes(encode_image(pixels, suffix))
    Path(folder, f"{stem}.json").write_text(json.dumps(document_of(annotation, stem + suffix)))


def edit(path, change):
    document = json.loads(Path(path).read_text())
    change(document)
    Path(path).write_text(json.dumps(document))


def samples_of(dataset="dataset"):
    return {sample.path.stem: sample for split in SPLITS for sample in load_split(Path(dataset), split)[1]}


def splits_of(dataset="dataset"):
    return {stem: sample.path.parent.name for stem, sample in samples_of(dataset).items()}


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and ".thangka" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def assert_same_limbs(found, expected, tolerance=0.1):
    """In any order."""
    assert (found.size_wh, len(found)) == (expected.size_wh, len(expected))
    rows = [np.column_stack([99 * a.classes, a.boxes_xyxy, a.keypoints.reshape(len(a), -1)]) for a in (found, expected)]
    gaps = np.abs(rows[0][:, None] - rows[1]).max(2)
    assert max(gaps.min(0).max(), gaps.min(1).max()) <= tolerance


def limbs(*rows, size_wh=(400, 400), **more):
    """Each row is a part, a box, and its joints as (x, y) or None."""
    keypoints = np.zeros((len(rows), len(SCHEMA.joints), 3))
    for row, (part, _, joints) in zip(keypoints, rows):
        for slot, joint in zip(SCHEMA.parts[part].slots, joints):
            row[slot] = (*joint, 2) if joint else 0
    boxes, classes = np.array([row[1] for row in rows], float).reshape(-1, 4), np.array([row[0] for row in rows], int)
    return Annotation(size_wh, boxes, classes, keypoints, np.zeros_like(classes), **more)


def fan(count):
    """Arms from two shared shoulders."""
    rows = [(TORSO, (170, 150, 230, 260), [(200, 155)])]
    for index in range(count):
        side, angle = (-1) ** index, 2.6 * (index // 2 + 0.5) / (count // 2) - 1.3
        bones = [0, 80 * np.exp(1j * angle), 62 * np.exp(1j * (angle - 0.5))]
        xy = np.array([(200 + side * (25 + point.real), 170 + point.imag) for point in np.cumsum(bones)])
        rows.append((ARM, (*xy.min(0) - 15, *xy.max(0) + 15), list(map(tuple, xy))))
    return limbs(*rows)


def embrace():
    """A four-armed figure, and a consort whose torso covers most of his."""
    pair = limbs(
        (TORSO, (150, 150, 250, 280), [(200, 155)]),
        (HEAD, (175, 90, 225, 148), [(212, 112), (188, 112), (200, 128)]),
        (ARM, (95, 95, 170, 195), [(160, 168), (112, 182), (105, 108)]),
        (ARM, (230, 95, 305, 195), [(240, 168), (288, 182), (295, 108)]),
        (ARM, (115, 155, 205, 250), [(160, 168), (128, 225), (192, 238)]),
        (ARM, (195, 155, 285, 250), [(240, 168), (272, 225), (208, 238)]),
        (TORSO, (165, 175, 245, 285), [(208, 180)]),
        (HEAD, (205, 135, 245, 178), [(216, 150), None, (208, 158)]),
        (ARM, (140, 125, 195, 200), [(185, 190), (150, 170), (172, 135)]),
        (ARM, (220, 105, 275, 200), [(230, 190), (265, 160), (255, 115)]),
    )
    return replace(pair, figures=np.repeat([0, 1], [6, 4]))
