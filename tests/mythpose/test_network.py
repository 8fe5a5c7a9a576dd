from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from helpers import ARM, HEAD, SCHEMA, limbs, painting
from torch.nn import functional as F

from mythpose.data.targets import collate
from mythpose.inference.canvas import on_canvas
from mythpose.losses.assignment import assign_anchors
from mythpose.losses.kal import association_loss
from mythpose.losses.pose import Loss
from mythpose.models.checkpoints import load_checkpoint
from mythpose.models.folding import folded
from mythpose.models.fusion import Fusion
from mythpose.models.head import boxes_of
from mythpose.models.model import Architecture, MythPose
from mythpose.models.snapping import heatmap_errors, snapped
from mythpose.models.vit import is_vit
from mythpose.training.optimisers import make_optimisers
from mythpose.training.settings import TrainSettings
from mythpose.weights.choice import STARTER_SMALL
from thangka_data.errors import ThangkaError

PIXELS = torch.from_numpy(on_canvas([painting(number, 128)[0] for number in range(2)], (128, 128))[0])
LABELS = [painting(number, 128)[1] for number in range(2)]
TARGETS = collate(LABELS, SCHEMA, (128, 128))


@pytest.mark.parametrize("switches", list(product((False, True), repeat=3)))
def test_every_parameter_gets_a_gradient(switches):
    model = MythPose(Architecture(*switches, width=4), SCHEMA)
    terms = Loss(SCHEMA)(model(PIXELS), TARGETS)
    terms.sum().backward()
    assert all(weight.grad is not None and weight.grad.isfinite().all() for weight in model.parameters())
    assert bool(terms[3] > 0) == switches[2]


def test_the_baseline_has_the_size_of_yolo11n_pose():
    assert sum(map(torch.numel, MythPose(Architecture(False, False, False), SCHEMA).parameters())) // 10**5 == 27


def test_fusing_changes_nothing():
    model = load_checkpoint(STARTER_SMALL)[0]
    expected = model(PIXELS)
    assert (expected.parts - model(0 * PIXELS).parts).abs().max() > 1  # far beyond the tolerance
    torch.testing.assert_close(folded(model)(PIXELS), expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", ["convnext_atto", "cspdarknet53", "densenet121", "vgg11", "hrnet_w18_small"])
def test_timm_backbones_train_and_predict(name):
    model = MythPose(Architecture(backbone=name, width=4), SCHEMA)
    Loss(SCHEMA)(model(PIXELS[:, :64, :64]), TARGETS).sum().backward()
    assert any(weight.grad is not None and weight.grad.any() for weight in model.backbone.pretrained.parameters())
    with torch.no_grad():
        expected = model.eval().backbone(images := torch.rand(1, 3, 64, 64))
        torch.testing.assert_close(folded(model).backbone(images), expected, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("name", ["swin_tiny_patch4_window7_224", "inception_v3"])
def test_unsuitable_backbones_are_refused_before_the_download(name):
    with pytest.raises(ThangkaError, match="does not give maps"):
        MythPose(Architecture(backbone=name), SCHEMA, pretrained=True)


@pytest.mark.parametrize("name", ["test_vit", "deit_tiny_distilled_patch16_224"])
def test_a_vit_goes_beside_the_backbone(name):
    assert is_vit(name) and not is_vit("resnet18")
    model = MythPose(Architecture(width=4, heatmaps=True, hints=True, vit=name), SCHEMA)
    Loss(SCHEMA)(model(PIXELS[:, :, :96]), TARGETS).sum().backward()
    trained = {weight for weight in model.parameters() if weight.requires_grad}
    assert all(weight.grad is not None and weight.grad.isfinite().all() for weight in trained)
    assert set(model.parameters()) - trained < set(model.vit.pretrained.parameters())
    optimisers = make_optimisers(model, TrainSettings(optimiser="muon"), torch.float32)
    assert {weight for own in optimisers for group in own.param_groups for weight in group["params"]} == trained
    with torch.no_grad():
        expected = model.eval()(PIXELS)
        torch.testing.assert_close(folded(model)(PIXELS), expected, atol=1e-4, rtol=1e-3)


def test_a_joint_snaps_to_the_near_peak_of_its_own_map_and_image():
    ys, xs = torch.meshgrid(*[4 * torch.arange(32) + 2] * 2, indexing="ij")
    peaks = [[(50, 60), (20, 20)], [(44, 54), (20, 20)]]  # two images, each with a peak for another limb
    maps = [torch.stack([-((xs - x) ** 2 + (ys - y) ** 2) / 8 for x, y in own]).amax(0) for own in peaks]
    heatmaps = torch.stack([torch.stack([peaked, 0 * peaked]) for peaked in maps])
    places, boxes = torch.tensor([46.0, 57]).expand(2, 2, 2), torch.tensor([20.0, 30, 70, 80]).expand(2, 4)
    expected = torch.tensor([[[50.0, 60], [46, 57]], [[44, 54], [46, 57]]])
    torch.testing.assert_close(snapped(heatmaps, torch.arange(2), places, boxes), expected, atol=0.9, rtol=0)
    right, wrong = (heatmap_errors(heatmaps, torch.arange(2), truth, boxes)[:, 0] for truth in (expected, places))
    assert (right < wrong).all()


def test_the_fixed_shapes_of_a_gpu_give_the_same_loss():
    raw = load_checkpoint(STARTER_SMALL)[0](PIXELS)
    boxes = boxes_of(raw.edges, raw.anchors)
    sparse, dense = (assign_anchors(boxes, raw.parts, raw.anchors, TARGETS, way) for way in (True, False))
    assert sparse.quality.any()
    torch.testing.assert_close(sparse, dense)
    results = []
    for targets in (TARGETS, TARGETS.padded(100, 10_000)):
        terms = Loss(SCHEMA)(raw, targets)
        results.append([terms, *torch.autograd.grad(terms.sum(), raw[:3])])
    torch.testing.assert_close(*results)


def test_fusion_is_the_papers():
    fusion, low, high = Fusion(6, 4).eval(), torch.randn(2, 6, 5, 7), torch.randn(2, 4, 5, 7)
    aligned = fusion.align(low)
    fused = aligned + high
    channels = (
        fusion.by_max(F.silu(fused.amax((2, 3)))).sigmoid() + fusion.by_mean(F.silu(fused.mean((2, 3)))).sigmoid()
    )
    rows, columns = fusion.by_row(fused.mean(3).mT).sigmoid().mT, fusion.by_column(fused.mean(2).mT).sigmoid().mT
    maps = torch.cat([channels[..., None, None].expand_as(fused), rows[..., None] + columns[:, :, None], fused], 1)
    even = (fusion.weigh_channels / 9)[:, None, None].expand(-1, 3, 3)
    kernel = torch.stack([even, fusion.weigh_lines.permute(2, 0, 1), fusion.weigh.weight[:, 0]], 1)
    weight = F.conv2d(F.channel_shuffle(maps, 3), kernel, fusion.weigh.bias, padding=1, groups=4).sigmoid()
    expected = high + fusion.out(torch.cat([high, weight * aligned, (1 - weight) * high], 1))
    torch.testing.assert_close(fusion(low, high)[..., 1:-1, 1:-1], expected[..., 1:-1, 1:-1])  # borders pad differently


def test_what_is_not_labelled_is_not_background():
    raw = MythPose(Architecture(width=4), SCHEMA)(PIXELS)
    empty = limbs(size_wh=(128, 128))
    labels = [replace(empty, ignore_xyxy=np.array([[0.0, 0, 64, 128]])), replace(empty, unlabelled_parts={HEAD})]
    (gradient,) = torch.autograd.grad(Loss(SCHEMA)(raw, collate(labels, SCHEMA, (128, 128))).sum(), raw.parts)
    assert torch.equal((gradient[0] != 0).all(1), raw.anchors[:, 0] > 64)
    assert (gradient[1] != 0).any(0).tolist() == [False, True, True, True]


def test_association_is_equation_23():
    def loss(*images):
        embeddings = torch.zeros(2, 10, 4)
        embeddings[1] = torch.tensor([0.3, 0, 0.4, 0])
        return association_loss(embeddings, torch.ones(2, dtype=bool), collate(images, SCHEMA, (400, 400)))

    here, there = ((ARM, (0, 0, 20, 20), [(x, x)]) for x in (1, 10))
    assert loss(limbs(here, there)) == pytest.approx((0.3**2 + 0.6**2) / 2)
    assert loss(limbs(here, here)) == pytest.approx(0.3**2 / 2)
    assert loss(limbs(here), limbs(there)) == 0
