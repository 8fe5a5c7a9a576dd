import numpy as np
import pytest
from helpers import ARM, HEAD, LEG, SCHEMA, TORSO, assert_same_limbs, embrace, fan, limbs

from mythpose.data.hints import true_hints
from mythpose.inference.decoding import candidates_of
from mythpose.inference.defaults import DEFAULT_CONF
from mythpose.inference.grouping import assemble, sure_limbs
from thangka_data.core.schema import Schema

FIGURE = [
    (TORSO, (160, 150, 240, 260), [(200, 155)]),
    (HEAD, (180, 100, 220, 148), [(210, 118), (190, 118), (200, 130)]),
    (LEG, (110, 235, 215, 300), [(180, 250), (122, 270), (200, 288)]),
    (LEG, (185, 235, 290, 300), [(220, 250), (278, 270), (198, 280)]),
    (ARM, (135, 155, 200, 245), [(168, 165), (145, 215), (190, 235)]),
    (ARM, (205, 155, 265, 245), [(232, 165), (255, 215), (215, 235)]),
]
RAISED_LEFT = (ARM, (100, 105, 178, 185), [(168, 165), (122, 175), (110, 115)])
RAISED_RIGHT = (ARM, (222, 105, 300, 185), [(232, 165), (278, 175), (290, 115)])


def decoded(truth, scores=0.9, tags=0, schema=SCHEMA, hints=()):
    """As if three anchors had each found every limb."""
    joints = np.concatenate([truth.keypoints, np.zeros((len(truth), 10, 5))], 2)
    joints[..., 4] = np.reshape(tags, (-1, 1))
    probabilities = np.eye(4)[truth.classes] * np.reshape(scores, (-1, 1))
    outputs = [np.repeat(array, 3, 0) for array in (truth.boxes_xyxy, probabilities, joints, *hints)]
    return sure_limbs(assemble(candidates_of(outputs, schema), truth.size_wh, schema), DEFAULT_CONF)


def test_fanned_arms_survive_suppression():
    assert_same_limbs(decoded(fan(8)), fan(8))


def test_hints_keep_the_two_of_an_embrace_apart():
    truth = embrace()
    found = decoded(truth, hints=true_hints(truth, SCHEMA)[:1])
    for figure, own in enumerate(np.argsort(-np.bincount(found.figures))):
        assert_same_limbs(found.select(found.figures == own), truth.select(truth.figures == figure))
    assert (decoded(truth).classes == TORSO).sum() == 1


@pytest.mark.parametrize("owner", [0, 1])
def test_embeddings_decide_between_two_near_torsos(owner):
    pair = limbs(
        (TORSO, (100, 100, 200, 220), [(150, 105)]),
        (TORSO, (180, 100, 280, 220), [(230, 105)]),
        (ARM, (180, 20, 260, 130), [(190, 120), (230, 80), (250, 30)]),
    )
    found = decoded(pair, tags=[0, 1, owner])
    (torso,) = found.boxes_xyxy[(found.figures == found.figures[found.classes == ARM]) & (found.classes == TORSO)]
    assert torso == pytest.approx(pair.boxes_xyxy[owner])


@pytest.mark.parametrize(
    ("extra", "scores", "arms"),
    [
        ([], [], 2),
        ([RAISED_LEFT], [0.15], 2),
        ([RAISED_LEFT, RAISED_RIGHT], [0.7, 0.7], 4),
        ([RAISED_LEFT, RAISED_RIGHT], [0.7, 0.2], 4),
    ],
)
def test_arms_are_counted_by_their_figure(extra, scores, arms):
    found = decoded(limbs(*FIGURE, *extra), [0.8] * len(FIGURE) + scores)
    assert np.bincount(found.classes).tolist() == [1, 1, arms, 2] and not found.figures.any()


def test_a_far_limb_joins_no_figure():
    stray = (ARM, (10, 330, 60, 390), [(15, 335), (50, 360), (20, 385)])
    found = decoded(limbs(*FIGURE, stray))
    assert (found.figures == found.figures[found.classes == TORSO]).sum() == len(FIGURE)


def test_without_bodies_scores_stay_as_they_are():
    schema = Schema({"parts": [{**part, "role": "limb"} for part in SCHEMA.document["parts"]]})
    found = decoded(limbs(*FIGURE), 0.6, schema=schema)
    assert found.scores.tolist() == [0.6] * 6 and len(set(found.figures)) == 6
