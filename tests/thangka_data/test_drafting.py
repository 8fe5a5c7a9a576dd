from pathlib import Path

import pytest
import yaml
from drawings import BODY, body, coco, flat, labelme, limbs_in, save, shape, square, yolo, yolo_row
from helpers import SCHEMA

from thangka.drafting import schema as draft
from thangka_data.core.schema import Schema
from thangka_data.errors import ThangkaError
from thangka_data.linking.standards import COCO, CROWDPOSE


def drafted(source):
    """It must be a schema under which the source converts."""
    document = yaml.safe_load(str(draft(source)))
    assert limbs_in(source, document)
    return Schema(document)


def joints_of(schema):
    return {part.name: [schema.joint_names[slot] for slot in part.slots] for part in schema.parts}


def test_from_coco():
    names = ["左耳", "右耳", "no"]
    source = coco({"pets": None, "pet": names}, ("pet", [0, 0, 99, 99], [5, 5, 2, 9, 9, 2, 20, 20, 2]))
    document = yaml.safe_load(Path(source).read_text())
    document["categories"][1]["skeleton"] = [[1, 3], [2, 3]]
    schema = drafted(save(source, document))
    assert joints_of(schema) == {"pet": names} and schema.flips == [1, 0, 2]
    assert schema.parts[0].bones == ((0, 2), (1, 2))


def test_from_nameless_yolo():
    schema = drafted(yolo(yolo_row(0, *body(COCO)), names=["person"], kpt_shape=[17, 3]))
    assert schema.joint_names == COCO and schema.sigmas[0] == 0.026 and (5, 7) in schema.parts[0].bones
    schema = drafted(yolo(yolo_row(1, *body(COCO[:3])), names=["a", "b"], kpt_shape=[3, 3], flip_idx=[2, 1, 0]))
    assert joints_of(schema) == {name: ["kp1", "kp2", "kp3"] for name in "ab"} and schema.flips == [2, 1, 0]


def test_from_label_studio():
    entries = ("person", [40, 5, 120, 190], None), ("default", None, flat(body(CROWDPOSE)))
    assert joints_of(drafted(coco({"person": None, "default": CROWDPOSE}, *entries))) == {"person": CROWDPOSE}


def test_from_labelme():
    source = labelme(
        *(shape("dog_1", 0, 0, 90, 90), shape("nose_1", 5, 5), shape("left_ear_1", 9, 9), shape("right_ear_1", 19, 9)),
        *(square("cat_2", 100, 0, 190, 90), shape("Nose_2", 105, 5), shape("left_ear_2_occluded", 120, 5)),
        *(shape("lead", 10, 150, 90, 150, kind="line"), shape("ignore", 100, 100, 150, 150)),
    )
    ears = ["nose", "left_ear", "right_ear"]
    assert joints_of(drafted(source)) == {"dog": ears, "cat": ears, "lead": ["lead_1", "lead_2"]}


def test_limbs_keep_the_default_schema_and_add_to_it():
    arm = [shape(name, *BODY[f"left_{name}"]) for name in ("shoulder", "elbow", "wrist")]
    source = labelme(shape("arm", 110, 40, 160, 130), *arm, shape("palm", 150, 125), shape("halo", 0, 0, 50, 50))
    schema = drafted(source)
    assert joints_of(schema) == joints_of(SCHEMA) | {"arm": ["shoulder", "elbow", "wrist", "palm"], "halo": []}
    assert schema.parts[2].role == "limb"


def test_without_joints_there_is_no_draft():
    with pytest.raises(ThangkaError, match="no joints"):
        draft(labelme(shape("halo", 0, 0, 50, 50)))
