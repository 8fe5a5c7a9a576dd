import pytest
import torch
from helpers import ARM, SCHEMA, limbs, painting

from mythpose.data.targets import collate
from mythpose.inference.canvas import on_canvas
from mythpose.losses.heatmap import HeatmapLoss
from mythpose.losses.kal import association_loss
from mythpose.losses.pose import Loss
from mythpose.models.hrnet import Heatmaps
from mythpose.models.literal import LiteralAssb
from mythpose.models.model import Architecture, MythPose
from mythpose.models.scan.standard import DIRECTIONS, scan_by_doubling
from thangka.training import OPTIONS, choose_recipe, choose_settings


@pytest.fixture(autouse=True)
def uncompiled_scan(monkeypatch):
    """The CPU's kernel takes seconds to compile for each width, and has tests of its own."""

    def scan(decay, drive):
        assert decay.shape[3] < 1000  # that kernel's limit
        return scan_by_doubling(decay, drive)

    monkeypatch.setattr("mythpose.models.literal.scan", scan)


def chosen(**options):
    options = {name: option.default for name, option in OPTIONS.items()} | {"preset": "paper"} | options
    settings, init = choose_settings("cpu", options)
    return settings.architecture, init, choose_recipe(settings, options)


def test_the_preset_has_a_pretrained_backbone_and_the_papers_effects():
    design, init, recipe = chosen()
    assert (design, init) == (Architecture(backbone="cspdarknet53", literal=True), None)
    assert recipe.names() == ["robe", "cyclegan"] and not recipe.robe.varied
    assert chosen(init="none")[0] == Architecture(literal=True)
    design, _, recipe = chosen(model="hrnet-msfa", width=32)
    assert (design.backbone, design.literal, recipe.names()) == ("hrnet_w32", True, [])


def test_every_parameter_of_the_literal_network_learns():
    pixels, labels = painting(0, 64)
    model = MythPose(Architecture(literal=True), SCHEMA)
    raw = model(torch.from_numpy(on_canvas([pixels] * 2, (64, 64))[0]))
    Loss(SCHEMA, literal=True)(raw, collate([labels] * 2, SCHEMA, (64, 64))).sum().backward()
    assert all(weight.grad is not None and weight.grad.isfinite().all() for weight in model.parameters())


def test_the_literal_scan_is_equation_1():
    block, x = LiteralAssb(3, 2).eval(), torch.randn(1, 3, 3, 4)
    features, expected = block.prepare(x)[0].permute(1, 2, 0), torch.zeros(3, 4, 2)
    step = torch.nn.functional.softplus(block.step(features))

    def hidden(y, x, state, down, across):
        if not (0 <= y < 3 and 0 <= x < 4):
            return 0
        kept = torch.exp(-step[y, x] * block.log_rates[state].exp()) * hidden(y - down, x - across, state, down, across)
        return kept + step[y, x] * block.write(features[y, x])[state] * features[y, x]

    for y, column in torch.ones(3, 4).nonzero().tolist():
        for state, sign in enumerate((1, -1, 1, -1)):
            states = sum(hidden(y, column, state, sign * down, sign * across) for down, across in DIRECTIONS)
            expected[y, column] += block.read(features[y, column])[state] * states
    torch.testing.assert_close(block(x)[0].permute(1, 2, 0), expected)


def test_the_literal_association_groups_only_by_figure():
    embeddings = torch.zeros(2, 10, 4)
    embeddings[1] = torch.tensor([0.3, 0, 0.4, 0])
    arms = limbs(*((ARM, (0, 0, 20, 20), [(x, x)]) for x in (1, 10)))
    loss = association_loss(embeddings, torch.ones(2, dtype=bool), collate([arms], SCHEMA, (400, 400)), literal=True)
    assert loss == pytest.approx(0.5**2)


def test_both_of_hrnets_predictions_are_trained():
    targets = collate([limbs((ARM, (0, 0, 20, 20), [(9, 9)]))], SCHEMA, (32, 32))
    maps, marks, loss = torch.randn(1, 10, 8, 8), torch.zeros(1, 10, 2), HeatmapLoss(SCHEMA, None, literal=True)
    assert loss(Heatmaps(maps, marks, maps), targets)[0] == 2 * loss(Heatmaps(maps, marks), targets)[0] > 0
