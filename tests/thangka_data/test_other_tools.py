"""COCO, YOLO and MPII files as CVAT, Roboflow, Label Studio, X-AnyLabeling and public data sets have them."""

from pathlib import Path

import pytest
import yaml
from drawings import (
    BODY,
    PERSON_SCHEMA,
    PETS,
    TOOL,
    body,
    coco,
    flat,
    limbs_in,
    picture,
    read,
    refusal,
    save,
    yolo,
    yolo_row,
)
from helpers import edit
from PIL import Image

import thangka
from thangka_data.linking.standards import COCO, CROWDPOSE, MPII

NAMES = ["tip", "mid", "base"]
POINTS = [(20, 20, 2), (50, 60, 1), (90, 80, 2)]
READ = [("tool", {"tip": (20, 20), "mid": (50, 60, 1), "base": (90, 80)})]
WHOLE = [40, 5, 120, 190]
LEFT_ARM = ("arm", {name: BODY[f"left_{name}"] for name in ("shoulder", "elbow", "wrist")})
CROWDPOSE_FLIPS = [1, 0, 3, 2, 5, 4, 7, 6, 9, 8, 11, 10, 12, 13]


@pytest.mark.parametrize("box", [None, [], [0, 0, 0, 0], [20, 20, 70, 0]])
def test_coco_without_a_box(box):
    source = coco({"tool": NAMES}, ("tool", box, flat(POINTS)))
    assert limbs_in(source, TOOL) == READ
    assert read(source, TOOL)[0].annotation.boxes_xyxy.tolist() == [[13, 13, 97, 87]]


def test_coco_without_names():
    assert limbs_in(coco({"tool": None}, ("tool", [0, 0, "99.0", 99], flat(POINTS))), TOOL) == READ
    assert LEFT_ARM in limbs_in(coco({"person": None}, ("person", WHOLE, flat(body(COCO)))))
    assert "without names" in refusal(coco({"person": None}, ("person", WHOLE, flat(body(CROWDPOSE)))))


def test_label_studio_saves_points_apart_from_their_boxes():
    categories, boxes = {"tool": None, "default": NAMES}, [("tool", [x, 10, 90, 80], None) for x in (10, 110)]
    first = ("default", [20, 20, 70, 60], flat(POINTS))
    second = ("default", None, flat((x + 100, y, v) for x, y, v in POINTS))
    assert limbs_in(coco(categories, boxes[0], first), TOOL) == limbs_in(coco(categories, first), TOOL) == READ
    found = read(coco(categories, *boxes, second, first), TOOL)[0].annotation
    assert found.keypoints[:, 0, 0].tolist() == [20, 120] and not found.unlabelled_joints
    assert read(coco(categories, *boxes, first), TOOL)[0].annotation.unlabelled_joints == {0, 1, 2}
    person = coco({"person": None, "default": COCO}, ("person", WHOLE, None), ("default", None, flat(body(COCO))))
    assert LEFT_ARM in limbs_in(person)


def test_other_coco_tasks_beside_the_keypoints_are_passed_over():
    coco({"tool": None}, ("tool", [0, 0, 99, 99], None), path="in/instances_default.json")
    coco({"tool": NAMES}, ("tool", [0, 0, 99, 99], flat(POINTS)), path="in/person_keypoints_default.json")
    assert limbs_in("in", TOOL) == READ


def test_coco_labels_lie_on_the_pixels_as_stored():
    entry, exif = ("tool", [10, 10, 90, 80], flat(POINTS)), Image.Exif()
    exif[0x0112] = 3
    source = coco({"tool": NAMES}, entry)
    picture("in/a.jpg", exif=exif)
    assert limbs_in(source, TOOL)[0][1]["tip"] == (180, 180)
    coco({"tool": NAMES}, entry, info={"contributor": "Label Studio"})
    picture("in/a.jpg", exif=exif)
    assert "without the tag" in refusal(source, TOOL)


@pytest.mark.parametrize(("head", "neck"), [(1, (100, 45)), (2, (100, 45, 1))])
def test_crowdpose_necks_are_hidden_only_where_the_file_tells_hidden_from_visible(head, neck):
    points = body(CROWDPOSE, head_top=head, neck=1)
    from_coco = limbs_in(coco({"person": [*CROWDPOSE[:12], "head", "neck"]}, ("person", WHOLE, flat(points))))
    from_yolo = limbs_in(yolo(yolo_row(0, *points), names=["person"], kpt_shape=[14, 3], flip_idx=CROWDPOSE_FLIPS))
    assert ("torso", {"neck": neck}) in from_coco and from_yolo == from_coco


def test_a_persons_lone_joints_are_kept():
    marks = dict.fromkeys(["nose", "left_eye", "left_knee", "left_ankle"], 0)
    source = coco({"person": COCO}, ("person", WHOLE, flat(body(COCO, **marks))))
    found = limbs_in(source)
    assert ("leg", {"hip": BODY["left_hip"]}) in found and ("head", {"right_eye": BODY["right_eye"]}) in found
    assert read(source)[0].annotation.unlabelled_parts == {0, 3}


def test_joints_without_a_place():
    names = [*COCO, "belly"]
    found = read(coco({"person": names}, *[("person", WHOLE, flat(body(names)))] * 2))
    assert len(found[0].annotation) == 12 and sum("'belly'" in f.message for f in found.findings) == 1
    renamed = coco({"tool": ["tip", "centre", "base"]}, ("tool", [0, 0, 99, 99], flat(POINTS)))
    assert "thangka schema" in refusal(renamed, TOOL)


@pytest.mark.parametrize("names", [COCO, [*CROWDPOSE[:12], "head", "neck"], MPII])
def test_public_skeletons_with_the_person_schema(names):
    ((part, joints),) = limbs_in(coco({"person": names}, ("person", WHOLE, flat(body(names)))), PERSON_SCHEMA)
    assert part == "person" and len(joints) == (12 if names is COCO else 14)
    assert all(joints[name] == BODY[name] for name in CROWDPOSE[:12])


@pytest.mark.parametrize("schema", [None, PERSON_SCHEMA])
@pytest.mark.parametrize(("names", "flips"), [(COCO, None), (COCO, list(range(17))), (CROWDPOSE, CROWDPOSE_FLIPS)])
def test_nameless_people_are_known_by_their_flips(names, flips, schema):
    found = limbs_in(
        yolo(yolo_row(0, *body(names)), names=["person"], kpt_shape=[len(names), 3], flip_idx=flips), schema
    )
    assert all(xy == BODY[name] for name, xy in found[0][1].items()) if schema else LEFT_ARM in found


def test_flip_idx_is_taken_over_or_must_agree():
    source = yolo(yolo_row(0, *POINTS), names=["tool"], kpt_shape=[3, 3], flip_idx=[2, 1, 0])
    save("tool.yaml", TOOL)
    for sources in ([source], []):
        thangka.convert(*sources, schema="tool.yaml" if sources else None)
        assert yaml.safe_load(Path("dataset/data.yaml").read_text())["flip_idx"] == [2, 1, 0]
    sided = {"parts": [{"name": "tool", "joints": ["left_ear", "right_ear", "nose"]}]}
    assert "flip_idx contradicts" in refusal(source, sided)


@pytest.mark.parametrize("stated", [{"kpt_names": {"arm": ["shoulder", "elbow", "wrist"], "torso": ["neck"]}}, {}])
def test_padded_classes(stated):
    rows = yolo_row(0, *POINTS) + yolo_row(1, (50, 10, 2), (0, 0, 0), (0, 0, 0))
    found = limbs_in(yolo(rows, names=["arm", "torso"], kpt_shape=[3, 3], **stated))
    assert found[0][1]["wrist"] == (90, 80) and found[1] == ("torso", {"neck": (50, 10)})
    assert "bad-shape" in refusal(yolo(yolo_row(1, *POINTS), names=["arm", "torso"], kpt_shape=[3, 3], **stated))


def test_classes_share_a_slot_whatever_their_own_order():
    names = {0: ["nose", "tail"], 1: ["tail", "nose"]}
    rows = yolo_row(0, *POINTS[::2]) + yolo_row(1, *POINTS[::2])
    found = limbs_in(yolo(rows, names=["dog", "cat"], kpt_shape=[2, 3], kpt_names=names), PETS)
    assert [joints["nose"] for _, joints in found] == [(20, 20), (90, 80)]


SHAPE = {"names": ["tool"], "kpt_shape": [3, 3]}
LAYOUTS = {
    "Roboflow": ("data.yaml", SHAPE | {"train": "../train/images", "val": "../valid/images"}, "train/{}"),
    "CVAT": ("data.yaml", SHAPE | {"default": "default.txt", "path": "."}, "{}/default"),
    "Ultralytics": ("tools.yml", SHAPE | {"train": "images/augmented"}, "{}/augmented"),
    "Label Studio": ("notes.json", {"categories": [{"id": 0, "name": "tool", "keypoints": NAMES}], "info": {}}, "{}"),
    "X-AnyLabeling": ("pose.yaml", {"has_visible": True, "classes": {"tool": NAMES}}, "{}"),
}


@pytest.mark.parametrize("tool", LAYOUTS)
def test_yolo_layouts(tool):
    name, settings, folder = LAYOUTS[tool]
    picture(f"in/{folder.format('images')}/a.jpg")
    save(f"in/{folder.format('labels')}/a.txt", yolo_row(0, *POINTS))
    save("in/default.txt", "data/images/default/a.jpg\r\n")
    with pytest.raises(thangka.ThangkaError, match="holds YOLO labels"):
        read("in", TOOL)
    save(f"in/{name}", settings)
    assert limbs_in("in", TOOL) == READ
    assert all(finding.severity == "warning" for finding in read("in", TOOL).findings)


def test_no_yolo_folder_is_passed_over_in_silence():
    source = yolo(yolo_row(0, *POINTS), val="images/val", **SHAPE)
    save("in/labels/valid/v.txt", "")
    missing, unread = read(source, TOOL).findings
    assert missing.severity == "error" and "'images/val'" in missing.message and "labels/valid" in unread.message


def test_people_whose_joints_nobody_labelled_are_ignored():
    entries = ("person", WHOLE, flat(body(COCO))), ("person", [0, 0, 30, 60], [0] * 51)
    found = read(coco({"person": COCO}, *entries), PERSON_SCHEMA)[0].annotation
    assert len(found) == 1 and found.ignore_xyxy.tolist() == [[0, 0, 30, 60]]


def test_iscrowd_as_text():
    source = coco({"tool": NAMES}, ("tool", [0, 0, 99, 99], flat(POINTS)))
    edit(source, lambda document: document["annotations"][0].update(iscrowd="0"))
    assert limbs_in(source, TOOL) == READ
