"""Ignore regions cover what was drawn, and no trainer learns them as background."""

import base64
import json
from pathlib import Path

import numpy as np
import pytest
import shapely
import yaml
from helpers import SCHEMA, contents, document_of, edit, invoke, limbs, samples_of

from thangka_data.core.annotation import covered_shares
from thangka_data.formats import coco, labelme
from thangka_data.imaging.images import encode_image, read_image

BORDER = [(0, 0), (400, 0), (400, 12), (12, 12), (12, 400), (0, 400)]
POLYGONS = {
    "border": (BORDER, 1.2),
    "frame": ([*BORDER[:2], (400, 400), (0, 400), (0, 20), (20, 20), (20, 380), (380, 380), (380, 19), (0, 19)], 1.15),
    "triangle": ([(0, 0), (400, 30), (90, 380)], 1.2),
    "diagonal band": ([(0, 40), (40, 0), (400, 360), (360, 400)], 1.5),
    "rectangle": ([(10, 20), (300, 20), (300, 90), (10, 90)], 1.0001),
}


def ignored(**shape):
    return labelme.parse(document_of(limbs()) | {"shapes": [{"label": "ignore", **shape}]}, SCHEMA).ignored


def assert_covered(area, boxes, most_excess):
    union = shapely.union_all([shapely.box(*box) for box in boxes])
    assert len(boxes) <= 16 and union.area <= most_excess * area.area and union.buffer(1.5).contains(area)


@pytest.mark.parametrize("name", POLYGONS)
def test_polygons(name):
    corners, most_excess = POLYGONS[name]
    assert_covered(shapely.Polygon(corners), ignored(points=corners, shape_type="polygon"), most_excess)


def test_circles_masks_and_coco_polygons():
    circle = ignored(points=[(200, 200), (200, 300)], shape_type="circle")
    assert_covered(shapely.Point(200, 200).buffer(100), circle, 1.15)
    mask = np.full((400, 400, 3), 255, np.uint8)
    mask[12:, 12:] = 0
    drawn = base64.b64encode(encode_image(mask, ".png")).decode()
    assert_covered(shapely.Polygon(BORDER), ignored(points=[(0, 0), (400, 400)], shape_type="mask", mask=drawn), 1.2)
    region = limbs(ignore_xyxy=np.array([[0.0, 0, 400, 400]]))
    document = json.loads(b"".join(coco.dump([({"file_name": "a"}, region)], SCHEMA)))
    for entry in document["annotations"]:
        entry["segmentation"] = [np.ravel(BORDER).tolist()]
    assert_covered(shapely.Polygon(BORDER), next(coco.parse(document, SCHEMA)).ignored, 1.2)


def test_a_box_is_measured_against_all_regions_together():
    regions = np.array([[0.0, 0, 4, 10], [2, 0, 6, 10], [8, 5, 30, 30]])
    assert covered_shares(np.array([[0.0, 0, 10, 10], [40, 40, 50, 50]]), regions) == pytest.approx([0.7, 0])
    assert covered_shares(regions, np.zeros((0, 4))).tolist() == [0, 0, 0]


def seen_by_yolo():
    """The training images and their label files, found as Ultralytics documents it."""
    entries = yaml.safe_load(Path("dataset/data.yaml").read_text())["train"]
    images = []
    for place in (Path("dataset", entry) for entry in np.atleast_1d(entries)):
        images += place.iterdir() if place.is_dir() else [place.parent / line for line in place.read_text().split()]
    return {
        image: Path("/labels/".join(image.as_posix().rsplit("/images/", 1))).with_suffix(".txt") for image in images
    }


def test_data_yaml_lists_masked_copies_and_images_stay_as_they_are(source):
    for path in source.glob("*.json"):
        edit(path, lambda document: document.update(shapes=[s for s in document["shapes"] if s["label"] != "ignore"]))
    invoke("convert", source, "--val", 0, "--test", 0)
    plain = contents("dataset")
    corner = {"label": "ignore", "points": [[0, 0], [24, 24]], "shape_type": "rectangle"}
    edit(source / "p0.json", lambda document: document["shapes"].append(corner))
    invoke("convert", source)
    invoke("augment", "--wear")
    invoke("convert", source, "--fast")
    seen = seen_by_yolo()
    masked = [image.stem for image in seen if np.abs(read_image(image)[:12, :12] - 114.0).max() < 2]
    assert len(seen) == 24 and sorted(masked) == ["p0", "p0_aug1"]
    assert all(
        labels.read_bytes() == plain[f"labels/train/{labels.stem.split('_')[0]}.txt"] for labels in seen.values()
    )
    assert samples_of()["p0"].path.read_bytes() == (source / "p0.jpg").read_bytes()
    invoke("convert", "dataset/data.yaml", "--out", "again")
    assert len(samples_of("again")) == 12
    edit(source / "p0.json", lambda document: document["shapes"].pop())
    invoke("convert", source)
    assert not Path("dataset/masked").exists() and not list(Path("dataset").glob("*.txt"))
