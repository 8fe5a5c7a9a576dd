import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import ARM, SCHEMA, TORSO, document_of, fan, invoke, limbs, painting, save_painting

import thangka
from mythpose.evaluation.agreement import by_joint, by_part, compare
from thangka_data.imaging.images import encode_image, probe, resize

WRIST = SCHEMA.joint_names.index("wrist")


def reasons(first, second):
    return [limb.reason for limb in compare(first, second, SCHEMA).differences(SCHEMA)]


def test_a_fan_in_another_order_with_other_margins_and_figure_numbers_pairs_arm_for_arm():
    first = fan(18)
    second = first.select(np.random.default_rng(0).permutation(len(first)))
    second = replace(second, boxes_xyxy=second.boxes_xyxy + np.repeat([-5, 5], 2), figures=second.figures + 7)
    assert reasons(first, second) == []
    assert by_part([compare(first, second, SCHEMA)], SCHEMA)["arm"]["oks"] == 100


def test_each_kind_of_difference_is_counted_and_named_alike_from_both_sides():
    first = fan(8)
    keypoints, figures = first.keypoints.copy(), first.figures.copy()
    keypoints[1, WRIST, 0] += np.ptp(first.boxes_xyxy[1].reshape(2, 2), axis=0).max() / 4
    keypoints[2, WRIST] = 0
    keypoints[3, WRIST, 2] = 1
    figures[4] = 1
    second = replace(first, keypoints=keypoints, figures=figures).select(np.arange(8))
    assert reasons(first, second) == ["only in A", "on another figure", "wrist only in A", "wrist 25% apart"]
    forth, back = compare(first, second, SCHEMA), compare(second, first, SCHEMA)
    assert forth.by_limb().tolist() == back.by_limb().tolist()
    arms, wrists = by_part([forth], SCHEMA)["arm"], by_joint([forth], SCHEMA)["wrist"]
    assert [arms[name] for name in ("both", "only_a", "only_b", "agreement")] == [7, 1, 0, 1400 / 15]
    assert [wrists[name] for name in ("both", "only_one")] == [6, 1]
    assert [wrists["agreement"], wrists["same_occluded"]] == pytest.approx([500 / 7, 500 / 6])


def test_two_figures_taken_for_one_differ():
    one = fan(4).select(np.arange(1, 5))
    assert reasons(one, replace(one, figures=np.array([0, 0, 1, 1]))) == ["on another figure"] * 4


def test_what_one_side_ignores_or_never_labels_is_no_difference():
    torso, arm = (TORSO, (0, 0, 50, 50), [(9, 9)]), (ARM, (60, 60, 99, 99), [(70, 70), (80, 80), (90, 90)])
    assert reasons(limbs(torso, arm), limbs(torso, ignore_xyxy=np.array([[55.0, 55, 200, 200]]))) == []
    assert reasons(limbs(torso, arm), limbs(torso, unlabelled_parts=frozenset([ARM]))) == []
    assert reasons(limbs(arm), limbs((*arm[:2], arm[2][:2]), unlabelled_joints=frozenset([WRIST]))) == []
    assert reasons(limbs(), limbs(arm)) == ["only in B"] and reasons(limbs(), limbs()) == []


@pytest.fixture
def labellings():
    """Both have p0 to p2, though B renamed one, and enlarged one and left out its last limb. Their p3 differ."""
    for number in range(4):
        save_painting("a", f"p{number}", number)
    save_painting("b/inner", "p0", 0)
    save_painting("b", "renamed", 1)
    save_painting("b", "p3", 4)
    pixels, labels = painting(2)
    labels = labels.resized(tuple(2 * side for side in labels.size_wh)).select(np.arange(len(labels) - 1))
    Path("b/p2.png").write_bytes(encode_image(resize(pixels, labels.size_wh), ".png"))
    Path("b/p2.json").write_text(json.dumps(document_of(labels, "p2.png")))


def test_paintings_are_paired_by_their_pictures_and_the_worst_comes_first(labellings):
    Path("b/broken.json").write_text("{")
    result = thangka.diff("a", "b")
    assert [Path(one.file_b).stem for one in result.paintings] == ["p2", "p0", "renamed"]
    assert [[limb.reason for limb in one.limbs] for one in result.paintings] == [["only in A"], [], []]
    assert result.paintings[0].limbs[0].box_xyxy == pytest.approx(painting(2)[1].boxes_xyxy[-1], abs=0.1)
    assert (result.only_a, result.only_b) == ([str(Path("a/p3.json"))], [str(Path("b/p3.json"))])
    assert [finding.file for finding in result.findings] == [str(Path("b/broken.json"))]
    assert min(probe("diff.jpg").size_wh) > 700
    printed = json.loads(invoke("diff", "a", "b", "--json", status=1).stdout)
    assert (printed["sheet"], printed["by_part"]) == ("diff.jpg", result.by_part)
    assert "(1) " in str(result) and "wrist" in str(result)


def test_a_tie_is_not_guessed(labellings):
    save_painting("b", "again", 1)
    result = thangka.diff("a", "b", out=None)
    assert len(result.paintings) == 2 and [Path(finding.file).name for finding in result.findings] == ["p1.json"]


def test_refusals(labellings):
    with pytest.raises(thangka.ThangkaError, match="in common"):
        thangka.diff("a/p3.json", "b/p3.json")
    with pytest.raises(thangka.UsageError, match="never written"):
        thangka.diff("a", "b", out="b/diff.jpg")


def test_it_loads_no_torch():
    script = "import sys, thangka; thangka.diff; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
