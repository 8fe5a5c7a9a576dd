import random

import numpy as np
from helpers import ARM, SCHEMA, TORSO, assert_same_limbs, document_of, fan, limbs, painting
from hypothesis import given
from hypothesis import strategies as st

from thangka_data.errors import has_error
from thangka_data.formats import labelme


def without_groups(annotation, seed=0):
    document = document_of(annotation)
    document["shapes"] = [shape | {"group_id": None, "description": ""} for shape in document["shapes"]]
    random.Random(seed).shuffle(document["shapes"])
    return document


def linked(document):
    draft = labelme.parse(document, SCHEMA)
    return None if has_error(draft.findings) else draft.annotation(draft.declared_wh, len(SCHEMA.joints))


def all_visible(annotation):
    """Coincident shoulders cannot be told apart, so neither can their flags."""
    annotation = annotation.select(np.arange(len(annotation)))
    annotation.keypoints[..., 2] = 2 * (annotation.keypoints[..., 2] > 0)
    return annotation


@given(st.integers(0, 500), st.sampled_from([0, 0.1]))
def test_links_are_right_or_refused(number, looseness):
    truth = all_visible(painting(number)[1])
    if len(truth) < 20:
        sizes = np.tile(truth.boxes_xyxy[:, 2:] - truth.boxes_xyxy[:, :2], 2) * (-1, -1, 1, 1)
        truth.boxes_xyxy[:] += looseness * sizes * np.random.default_rng(number).random(sizes.shape)
        if (found := linked(without_groups(truth, number))) is not None:
            assert_same_limbs(found, truth)


def test_nearly_every_painting_links():
    refused = [labels for _, labels in map(painting, range(40)) if linked(without_groups(labels)) is None]
    assert len(refused) < 8 and sum(labels.kind(SCHEMA) != "multi-armed" for labels in refused) < 2


def test_arms_may_share_one_shoulder_point():
    document = without_groups(fan(8))
    document["shapes"] = list({str(shape["points"]): shape for shape in document["shapes"]}.values())
    assert sum(shape["label"] == "shoulder" for shape in document["shapes"]) == 2
    assert_same_limbs(linked(document), fan(8))


def test_a_real_tie_names_its_shapes():
    box = (90, 90, 210, 210)
    tie = limbs((ARM, box, [(100, 100), (200, 100), (200, 200)]), (ARM, box, [(100, 100), (100, 200), (200, 200)]))
    tie.boxes_xyxy[1] += 0.5
    (finding,) = labelme.parse(without_groups(tie), SCHEMA).findings
    assert finding.kind == "ambiguous-point" and len(finding.shapes) >= 4


def test_limbs_join_the_torso_that_they_start_from():
    two = limbs(
        (TORSO, (40, 100, 100, 200), [(70, 104)]),
        (TORSO, (240, 100, 300, 200), [(270, 104)]),
        (ARM, (80, 95, 255, 135), [(95, 110), (180, 120), (240, 110)]),
    )
    found = linked(without_groups(two))
    assert found.figures[found.classes == ARM] == found.figures[found.boxes_xyxy[:, 0] == 40]
