"""The many ways to draw the same thing in Labelme."""

import base64
import io
from pathlib import Path

import numpy as np
import pytest
from drawings import BODY, PERSON_SCHEMA, PETS, TOOL, labelme, limbs_in, read, refusal, shape, square
from helpers import SCHEMA, document_of, edit, painting
from PIL import Image, ImageOps

from thangka_data.core.packing import pack
from thangka_data.formats.labelme import parse
from thangka_data.imaging.bare_jpeg import probe_quickly
from thangka_data.imaging.images import probe
from thangka_data.linking.standards import COCO

ARM = {"shoulder": (20, 20), "elbow": (50, 45), "wrist": (95, 80)}
JOINTS = {"tip": (20, 20), "mid": (50, 60), "base": (90, 80)}


def points(joints, form="{}", shift=0, **more):
    return [shape(form.format(name), x + shift, y, **more) for name, (x, y) in joints.items()]


@pytest.mark.parametrize(
    ("mark", "expected"),
    [
        *(({"description": str(v)}, v) for v in range(3)),
        *(({"flags": {"visibility": v}}, v) for v in range(3)),
        ({"flags": {"kp_visible": False, "kp_visibility": 0}}, 0),
        ({"flags": {"Visible": False}}, 1),
        ({"flags": {"visibility": True}}, 2),
        ({"flags": {"v=1": True, "v=0": False}}, 1),
        ({"flags": {"occluded": "false"}}, 2),
        ({"attributes": {"visibility": "1"}}, 1),
        ({"description": "visibility: 1"}, 1),
        ({"description": "Occluded"}, 1),
        ({"description": "see plate 1"}, 2),
    ],
)
def test_visibility(mark, expected):
    found = read(labelme(shape("tool", 0, 0, 99, 99), shape("tip", 20, 20, **mark)), TOOL)
    assert found[0].annotation.keypoints[0, 0, 2] == expected


def test_descriptions_that_number_the_points_are_no_visibilities():
    numbered = [point | {"description": str(number)} for number, point in enumerate(points(JOINTS), 1)]
    assert limbs_in(labelme(*numbered), TOOL) == [("tool", JOINTS)]
    assert "use 0, 1 or 2" in refusal(labelme(shape("tip", 5, 5, flags={"visibility": 3})), TOOL)


@pytest.mark.parametrize("others", [[], [shape("torso", 0, 0, 30, 90, group=1)]])
def test_pieces_of_one_group_are_one_limb(others):
    pieces = square("arm", 10, 10, 60, 50, group=1), square("arm", 70, 55, 110, 95, group=1)
    source = labelme(*pieces, *points(ARM, group=1), *others)
    assert limbs_in(source) == [("arm", ARM), *(("torso", {}) for _ in others)]
    assert read(source)[0].annotation.boxes_xyxy[0].tolist() == [10, 10, 110, 95]


def test_alike_regions_with_their_own_joints_stay_apart():
    whole = [square("arm", 110, 10, 200, 90, group=1), *points(ARM, shift=100, group=1)]
    assert len(limbs_in(labelme(*whole, square("arm", 10, 10, 100, 90, group=1), *points(ARM, group=1)))) == 2
    pieces = square("arm", 10, 10, 60, 50, group=1), square("arm", 80, 65, 105, 95, group=1)
    assert "pieces of one" in refusal(labelme(*whole, *pieces, *points(ARM, group=1)))


def test_a_number_after_a_numbered_joint_is_its_instances():
    schema = {"parts": [{"name": "tool", "joints": [f"kp{number}" for number in range(1, 13)]}]}
    boxes = shape("tool_1", 0, 0, 99, 99), shape("tool_2", 1, 1, 99, 99)
    source = labelme(*boxes, shape("kp1_1", 20, 20), shape("2_kp1", 30, 30), shape("kp11_2", 40, 40))
    assert limbs_in(source, schema) == [("tool", {"kp1": (20, 20)}), ("tool", {"kp1": (30, 30), "kp11": (40, 40)})]


def test_a_name_that_parts_share_goes_to_the_region_that_holds_it():
    boxes = shape("dog", 10, 10, 90, 90), shape("cat", 70, 10, 150, 90)
    in_both = shape("nose", 80, 30)
    found = limbs_in(labelme(*boxes, in_both, shape("nose", 20, 20), shape("tail", 140, 80)), PETS)
    assert found == [("dog", {"nose": (20, 20)}), ("cat", {"nose": (80, 30), "tail": (140, 80)})]
    assert "lies in a dog and a cat" in refusal(labelme(*boxes, in_both), PETS)
    outlines = shape("dog", 10, 10, 90, 10, 10, 90), square("cat", 70, 10, 150, 90)
    assert limbs_in(labelme(*outlines, in_both), PETS)[1] == ("cat", {"nose": (80, 30)})


def test_an_alias_of_several():
    parts = [{"name": n, "aliases": ["pet"], "joints": [{"name": f"{n}_nose", "aliases": ["nose"]}]} for n in "ab"]
    source = labelme(shape("a", 10, 10, 90, 90), shape("b", 80, 10, 150, 90), shape("nose", 65, 30))
    assert limbs_in(source, {"parts": parts}) == [("a", {"a_nose": (65, 30)}), ("b", {})]
    assert "could be 'a' or 'b'" in refusal(labelme(shape("pet", 10, 10, 90, 90)), {"parts": parts})


@pytest.mark.parametrize("kind", ["linestrip", "points"])
def test_a_skeleton_as_one_shape(kind):
    strip = shape("tool", 20, 20, 50, 60, 90, 80, kind=kind)
    assert limbs_in(labelme(strip), TOOL) == [("tool", JOINTS)]
    boxed = read(labelme(shape("tool", 5, 5, 99, 99), strip), TOOL)[0].annotation
    assert boxed.boxes_xyxy.tolist() == [[5, 5, 99, 99]] and boxed.keypoints[0, :, 2].all()
    assert "through its 3 joints" in refusal(labelme(shape("tool", 20, 20, 50, 60, kind=kind)), TOOL)


def test_points_without_a_box():
    for first, second in (({"group": 0}, {"group": 1}), ({"form": "{}_1"}, {"form": "{}_2"})):
        found = read(labelme(*points(JOINTS, **first), *points(JOINTS, shift=100, **second)), TOOL)[0].annotation
        assert found.boxes_xyxy.tolist() == [[13, 13, 97, 87], [113, 13, 197, 87]]
    assert "two tip points" in refusal(labelme(*points(JOINTS), *points(JOINTS, shift=100)), TOOL)
    assert "dog or a cat" in refusal(labelme(shape("nose", 5, 5), shape("tail", 50, 50)), PETS)
    assert "orphan-point" in refusal(labelme(shape("tool", 0, 0, 99, 99, group=1), *points(JOINTS, group=2)), TOOL)


@pytest.mark.parametrize("box", [[], [shape("person", 40, 5, 160, 195)]])
@pytest.mark.parametrize(("schema", "count"), [(None, 6), (PERSON_SCHEMA, 1)])
def test_people_with_joints_to_spare(box, schema, count):
    joints = {name: BODY[name] for name in (*COCO, "belly")}
    found = read(labelme(*box, *points(joints)), schema)
    assert len(found[0].annotation) == count and "'belly'" in found.findings[0].message
    joints["left_wrsit"] = joints.pop("left_wrist")
    assert "unknown label 'left_wrsit'" in refusal(labelme(*box, *points(joints)), schema)


@pytest.mark.parametrize(("change", "is_used"), [("none", True), ("turned", True), ("retouched", False)])
def test_the_original_wins_over_its_embedded_copy(change, is_used):
    source, image, exif = labelme(shape("arm", 10, 10, 99, 99)), Image.fromarray(painting(0)[0]), Image.Exif()
    exif[0x0112] = 6 if change == "turned" else 1
    image.crop((0, 0, 150, 171)).save("in/a.jpg", quality=95, exif=exif)
    ImageOps.exif_transpose(Image.open("in/a.jpg")).save(copy := io.BytesIO(), "JPEG")
    edit("in/a.json", lambda document: document.update(imageData=base64.b64encode(copy.getvalue()).decode()))
    if change == "retouched":
        image.paste("white", (40, 40, 60, 60))
        image.crop((0, 0, 150, 171)).save("in/a.jpg", quality=95)
    (found,) = read(source)
    assert found.path.name == ("a.jpg" if is_used else "a.json")
    assert found.annotation.boxes_xyxy.tolist() == [[10, 10, 99, 99]]


def test_tags_survive_labelme():
    source = labelme(shape("arm", 10, 10, 99, 99))
    edit("in/a.json", lambda document: document.update(flags={"robed": True, "pair": False, "reviewed": True}))
    found = read(source)[0].annotation
    assert found.tags == ("robed",) and document_of(found)["flags"] == {"robed": True}


@pytest.mark.parametrize("shift", [0, 0.125, 140])
def test_packing_straight_from_a_draft_agrees_with_the_general_way(shift):
    document = document_of(painting(1)[1])
    for drawn in document["shapes"]:
        drawn["points"] = (np.array(drawn["points"]) + shift).tolist()
    draft, size_wh = parse(document, SCHEMA), (257, 257)
    expected = None if shift == 140 else pack(draft.annotation(size_wh, 10).clipped())
    assert draft.packed(size_wh, 10) == expected


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
def test_the_quick_look_at_a_jpeg_agrees_with_pillows(mode):
    exif = Image.Exif()
    exif[0x0112] = 6
    for options in ({}, {"progressive": True}, {"exif": exif}, {"comment": "x" * 5000}):
        Image.new(mode, (30, 20)).save("a.jpg", **options)
        assert probe_quickly("a.jpg") == probe_quickly(Path("a.jpg").read_bytes()) == probe("a.jpg")


def test_a_shoulder_that_names_no_side_makes_no_second_arm():
    source = labelme(shape("person", 0, 0, 199, 199), shape("shoulder", 50, 50), shape("right_elbow", 30, 90))
    assert limbs_in(source) == [("arm", {"shoulder": (50, 50), "elbow": (30, 90)})]
