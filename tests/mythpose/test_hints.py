import numpy as np
import pytest
import torch
from helpers import ARM, SCHEMA, TORSO, embrace, fan

from mythpose.data.hints import true_hints
from mythpose.data.targets import collate
from mythpose.losses.assignment import assign_anchors
from mythpose.losses.pose import Loss
from mythpose.models.head import Raw, boxes_of, decode_anchors
from mythpose.models.model import Architecture, MythPose
from mythpose.models.outputs import CONSORT, LOG_COUNT


def untrained(side):
    torch.manual_seed(0)
    with torch.no_grad():
        return MythPose(Architecture(width=4, hints=True), SCHEMA)(torch.zeros(1, side, side, 3, dtype=torch.uint8))


def assigned(labels, raw, literal=False):
    targets = collate([labels], SCHEMA, labels.size_wh)
    return assign_anchors(boxes_of(raw.edges, raw.anchors), raw.parts, raw.anchors, targets, True, literal)


def test_each_limb_tells_of_its_own_figure():
    hints, known, _ = true_hints(embrace(), SCHEMA)
    assert known.all() and hints[:, CONSORT].tolist() == [0] * 6 + [1] * 4
    assert hints[[2, 8]] == pytest.approx(np.array([[200, 215, 0, np.log(4)], [205, 230, 1, np.log(2)]]))
    assert true_hints(embrace().select(np.arange(10) != 6), SCHEMA)[1].tolist() == [True] * 6 + [False] * 3


def test_the_loss_leads_to_hints_that_decode_as_the_truth():
    labels, raw = embrace().resized((192, 192)), untrained(192)
    targets, hints = collate([labels], SCHEMA, labels.size_wh), raw.hints.clone().requires_grad_()
    optimiser, loss = torch.optim.Adam([hints], 0.1), Loss(SCHEMA)
    for _ in range(120):
        optimiser.zero_grad()
        loss(Raw(*raw[:5], hints), targets).sum().backward()
        optimiser.step()
    given = assigned(labels, raw)
    found = decode_anchors(Raw(*raw[:5], hints.detach()), given.cells[given.leads])[3].numpy()
    truth = true_hints(labels, SCHEMA)[0]
    assert found[:, :2] == pytest.approx(truth[:, :2], abs=1)
    assert found[:, [CONSORT, LOG_COUNT]] == pytest.approx(truth[:, [CONSORT, LOG_COUNT]], abs=0.15)


def test_every_arm_of_a_fan_has_anchors_of_its_own():
    labels, raw = fan(20).resized((384, 384)), untrained(384)
    ours, literal = ((assigned(labels, raw, way).quality > 0).sum(1)[labels.classes == ARM] for way in (False, True))
    assert ours.min() >= 3 > literal.min()


@pytest.mark.parametrize(("side", "strides"), [(384, {8}), (1024, {32})])
def test_a_consorts_body_is_taught_at_the_finest_stride_that_spans_it(side, strides):
    labels, raw = embrace().resized((side, side)), untrained(side)
    given = assigned(labels, raw)
    his, hers = (
        set(raw.anchors[given.anchors[row, given.quality[row] > 0], 2].tolist())
        for row in np.flatnonzero(labels.classes == TORSO)
    )
    assert his and 8 not in his and hers == strides
