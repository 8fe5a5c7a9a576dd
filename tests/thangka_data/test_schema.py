import numpy as np
import pytest
import yaml

from thangka_data.core.annotation import Annotation
from thangka_data.core.geometry import mirrored_names
from thangka_data.core.schema import Schema, load_schema
from thangka_data.errors import ThangkaError
from thangka_data.formats import yolo
from thangka_data.formats.dataset_layout import SPLITS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("parts: [{name: a, joints: [{name: b, sigma: 0}]}]", "'parts[0].joints[0].sigma'"),
        ("parts: [{name: a, joints: [{name: b, sigm: 1}]}]", "no key 'sigm'"),
        ("parts: [{name: a, role: tail, joints: [b]}]", "'parts[0].role'"),
        ("parts: [{name: a, aliases: c, joints: [b]}]", "'parts[0].aliases'"),
        ("parts: [{name: a, kind: many, joints: [b]}]", "'kind' needs 'usual' - at 'parts[0]'"),
        ("parts: [{name: a, joints: [b], bones: [[b, c]]}]", "'parts[0].bones' names 'c'"),
        ("parts: [{name: a, joints: [b, b]}]", "'parts[0].joints' has 'b' twice"),
        ("parts: [{name: a, joints: [{name: b, flip: c}, c]}]", "'b' and its 'flip'"),
        ("parts: [{name: a, joints: [{name: c, sigma: 1}]}, {name: b, joints: [{name: c, sigma: 2}]}]", "'sigma'"),
        ("parts: [{name: a, joints: [l_ear, r_ear]}, {name: b, joints: [l_ear]}]", "both within 'b'"),
        ("parts: [{joints: [b]}]", "'name'"),
        ("{version: 2, new: key}", "upgrade thangka"),
        ("[]", "Expected 'object'"),
    ],
)
def test_errors_name_the_key(text, message):
    with pytest.raises(ThangkaError) as raised:
        Schema(yaml.safe_load(text))
    assert message in str(raised.value)


def test_values_as_people_write_them():
    schema = Schema(yaml.safe_load("parts: [{name: 7, usual: 2.0, joints: [1, {name: 2, sigma: 5e-2, shared: 1}]}]"))
    assert (schema.part_names, schema.joint_names) == (["7"], ["1", "2"])
    assert (schema.sigmas.tolist(), schema.shared.tolist()) == ([0.1, 0.05], [False, True])


@pytest.mark.parametrize(
    ("joints", "flips"),
    [
        ("[left_ear, nose, Right Ear]", [2, 1, 0]),
        ("[LShoulder, RShoulder, pawFrontLeft, pawFrontRight, front_l_toe, front_r_toe]", [1, 0, 3, 2, 5, 4]),
        ("[lwri, rwri, lelb, relb]", [1, 0, 3, 2]),
        ("[lock, rock, l, r, left_eye]", [0, 1, 2, 3, 4]),
        ("[{name: left_ear, flip: left_ear}, right_ear]", [0, 1]),
    ],
)
def test_flips_follow_from_names(joints, flips):
    assert Schema(yaml.safe_load(f"parts: [{{name: a, joints: {joints}}}]")).flips == flips


def test_sided_parts_swap_in_a_mirror():
    schema = Schema({"parts": [{"name": f"{side}_paw", "joints": [f"{side}_toe"]} for side in ("left", "right")]})
    left = Annotation((9, 9), np.ones((1, 4)), np.array([0]), np.array([[[1, 1, 2], [0, 0, 0]]]), np.array([0]))
    mirrored = mirrored_names(left, schema)
    assert mirrored.classes.tolist() == [1] and mirrored.keypoints[0, :, 2].tolist() == [0, 2]
    assert b"flip_idx" not in yolo.dump_settings(schema, dict.fromkeys(SPLITS, ""))


def test_a_repeated_key_is_refused_and_a_merged_one_is_not(tmp_path):
    path = tmp_path / "schema.yaml"
    path.write_text("parts:\n- &dog {name: dog, joints: [nose]}\n- {<<: *dog, name: cat}\n")
    assert load_schema(path).part_names == ["dog", "cat"]
    path.write_text("parts:\n- name: dog\n  joints: [nose]\n  joints: [tail]\n")
    with pytest.raises(ThangkaError, match="line 4 repeats the key 'joints'"):
        load_schema(path)
