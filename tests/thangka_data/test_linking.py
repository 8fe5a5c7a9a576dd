import random
import runpy
import time
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from helpers import ARM, HEAD, SCHEMA, TORSO, assert_same_limbs, document_of, fan, limbs, painting

from thangka_data.core.schema import Schema
from thangka_data.errors import has_error
from thangka_data.formats import labelme
from thangka_data.linking.chains import NO_POINT
from thangka_data.linking.solver import MIN_LEAD, Problem, choose
from thangka_data.linking.weights import WEIGHTS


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


def loosened(annotation, looseness, seed):
    annotation = all_visible(annotation)
    sizes = np.tile(annotation.boxes_xyxy[:, 2:] - annotation.boxes_xyxy[:, :2], 2) * (-1, -1, 1, 1)
    annotation.boxes_xyxy[:] += looseness * sizes * np.random.default_rng(seed).random(sizes.shape)
    return annotation


def is_linked_rightly(truth, seed=0):
    """False if it is refused. A wrong link fails the test."""
    found = linked(without_groups(truth, seed))
    if found is not None:
        assert_same_limbs(found, truth)
    return found is not None


@pytest.mark.parametrize(("looseness", "least_linked"), [(0, 0.85), (0.1, 0.4), (0.3, 0.2)])
def test_links_are_right_or_refused(looseness, least_linked):
    """In the three misleading paintings, a loose box can by chance fit a neighbour's joint better than its own."""
    misleading = [(number, number + 1000 * draw) for number in (31, 89, 150) for draw in range(8 if looseness else 1)]
    others = [(number, number) for number in range(40) if len(painting(number)[1]) < 20]
    outcomes = [
        is_linked_rightly(loosened(painting(number)[1], looseness, seed), seed) for number, seed in misleading + others
    ]
    assert np.mean(outcomes[len(misleading) :]) >= least_linked


def test_nearly_every_painting_links():
    assert sum(is_linked_rightly(all_visible(painting(number)[1])) for number in range(40)) >= 35


def test_only_computed_boxes_tell_shoulders_a_pixel_apart():
    chains = np.array([[(100, 100), (160, 150), (200, 110)], [(101, 101), (140, 200), (190, 230)]])
    truth = limbs(*((ARM, (*xy.min(0) - 12, *xy.max(0) + 12), list(map(tuple, xy))) for xy in chains))
    assert is_linked_rightly(truth)
    assert not is_linked_rightly(loosened(truth, 0.05, seed=0))


def test_descriptions_give_each_neck_to_the_torso_under_its_head():
    pair = limbs(
        (HEAD, (170, 40, 230, 100), [(212, 65), (188, 65), (200, 80)]),
        (TORSO, (130, 104, 270, 260), [(200, 107)]),
        (HEAD, (230, 76, 270, 116), [(258, 92), (242, 92), (250, 102)]),
        (TORSO, (140, 104, 270, 250), [(205, 121)]),
    )
    pair.figures[2:] = 1
    described = document_of(pair)
    for shape in described["shapes"]:
        shape["group_id"] = None
    assert_same_limbs(linked(described), pair)
    assert linked(without_groups(pair)) is None


@pytest.mark.parametrize(("wrist", "links"), [((118, 80), True), ((80, 80), False)])
def test_an_arm_without_a_shoulder_does_not_borrow_one(wrist, links):
    """Where its box would fit just as well with the other arm's shoulder, the file is refused."""
    truth = limbs(
        (ARM, (88, 88, 212, 172), [(100, 100), (150, 160), (200, 120)]),
        (ARM, (wrist[0] - 12, 68, 132, 192), [None, (120, 180), wrist]),
    )
    assert is_linked_rightly(truth) == links


@pytest.mark.parametrize(("tips", "kinds"), [((10, 140), []), ((60, 90), ["ambiguous-point"])])
def test_a_part_without_a_role_takes_only_points_that_no_other_box_holds(tips, kinds):
    shapes = [{"label": "leaf", "points": [[x, 0], [x + 100, 100]], "shape_type": "rectangle"} for x in (0, 50)]
    shapes += [{"label": "tip", "points": [[x, 50]]} for x in tips]
    draft = labelme.parse({"shapes": shapes}, Schema({"parts": [{"name": "leaf", "joints": ["tip"]}]}))
    assert [finding.kind for finding in draft.findings] == kinds
    assert kinds or tuple(leaf.joints[0].x for leaf in draft.limbs) == tips


def test_numbers_and_sides_settle_a_tie():
    for marks in (("{}_1", "{}_2"), ("left_{}", "right_{}")):
        document = document_of(tie())
        for shape in document["shapes"]:
            shape |= {"label": marks[shape["group_id"] - 1].format(shape["label"]), "group_id": None}
        assert_same_limbs(linked(document), tie())


def test_arms_may_share_one_shoulder_point():
    document = without_groups(fan(8))
    document["shapes"] = list({str(shape["points"]): shape for shape in document["shapes"]}.values())
    assert sum(shape["label"] == "shoulder" for shape in document["shapes"]) == 2
    assert_same_limbs(linked(document), fan(8))


def tie(left=0):
    box = np.array([left + 90, 90, left + 210, 210])
    shoulder, wrist = (left + 100, 100), (left + 200, 200)
    return limbs(
        (ARM, box, [shoulder, (left + 200, 100), wrist]), (ARM, box + 0.1, [shoulder, (left + 100, 200), wrist])
    )


def test_each_tie_names_its_shapes():
    document = without_groups(tie())
    document["shapes"] += without_groups(tie(left=180))["shapes"]
    first, second = labelme.parse(document, SCHEMA).findings
    assert first.kind == second.kind == "ambiguous-point"
    assert sorted(document["shapes"][shape]["label"] for shape in first.shapes) == ["arm", "arm", "elbow", "elbow"]
    assert max(first.shapes) < 8 <= min(second.shapes)


@pytest.mark.parametrize(
    ("label", "xy", "kind"), [("elbow", (280, 150), "repeated-joint"), ("wrist", (5, 5), "orphan-point")]
)
def test_a_stray_point_is_named(label, xy, kind):
    document = without_groups(fan(4))
    document["shapes"].insert(0, {"label": label, "points": [xy], "shape_type": "point"})
    (finding,) = labelme.parse(document, SCHEMA).findings
    assert finding.kind == kind and 0 in finding.shapes


def test_a_thousand_arms_are_linked_if_apart_and_refused_if_heaped():
    four = fan(4)
    crowd = four.select(np.tile(np.arange(len(four)), 250))
    shifts = 400 * np.repeat(np.arange(250), len(four))[:, None]
    crowd.boxes_xyxy[:, ::2] += shifts
    crowd.keypoints[..., 0] += shifts * (crowd.keypoints[..., 2] > 0)
    draft = labelme.parse(without_groups(crowd), SCHEMA)
    assert not draft.findings and sum(len(limb.joints) for limb in draft.limbs) == 3250
    assert [finding.kind for finding in labelme.parse(without_groups(fan(1000)), SCHEMA).findings] == ["limit"]


@pytest.mark.parametrize("seed", range(20))
def test_the_solver_agrees_with_trying_every_choice(seed):
    """Costs range so widely that the best choice, or its rival, often needs a chain that is not tried at first."""
    rng = np.random.default_rng(seed)
    options = np.array(list(product([0, 1, 2, NO_POINT], [3, 4, 5, NO_POINT])))
    costs = rng.uniform(0, 60, (3, len(options))) + 40 * (options == NO_POINT).sum(1)
    totals = {}
    for choice in product(range(len(options)), repeat=3):
        used = [point for point in options[list(choice)].flat if point != NO_POINT]
        if len(used) == len(set(used)):
            totals[choice] = costs[range(3), choice].sum() + 60 * (6 - len(used))
    best, second = sorted(totals, key=totals.get)[:2]

    regions = np.repeat(range(3), len(options))
    problem = Problem(np.tile(options, (3, 1)), regions, costs.ravel(), np.ones(6, int), np.zeros(6, bool))
    (choice,) = choose(problem, time.monotonic() + 60)
    if totals[second] - totals[best] < MIN_LEAD:
        assert choice.rival is not None
    else:
        assert choice.rival is None and (choice.best == options[list(best)]).all()


def test_the_recipe_fits_every_weight_and_no_other():
    recipe = runpy.run_path(str(Path(__file__).parents[2] / "recipes/fit_linker.py"))
    faces = [(HEAD, (x, 40, x + 60, 100), [(x + 40, 65), (x + 20, 65), (x + 30, 80)]) for x in (170, 185)]
    torsos = [(TORSO, (130, y, 270, 260), [(200 + y / 20, y + 5)]) for y in (104, 114)]
    pair = limbs(*faces, *torsos)
    pair.figures[1::2] = 1
    paintings = [labelme.parse(document_of(labels), SCHEMA).limbs for labels in (pair, fan(8), painting(31)[1])]
    weights = recipe["fit_weights"](paintings)
    assert weights.keys() == WEIGHTS.keys() and weights["neck_off_top"] > 0 and weights["uneven_margins"] > 0


def test_limbs_join_the_torso_that_they_start_from():
    two = limbs(
        (TORSO, (40, 100, 100, 200), [(70, 104)]),
        (TORSO, (240, 100, 300, 200), [(270, 104)]),
        (ARM, (80, 95, 255, 135), [(95, 110), (180, 120), (240, 110)]),
    )
    found = linked(without_groups(two))
    assert found.figures[found.classes == ARM] == found.figures[found.boxes_xyxy[:, 0] == 40]
