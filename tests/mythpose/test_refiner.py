import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import SCHEMA, invoke, painting, save_painting

from mythpose.data.bends import bends_of
from mythpose.data.crops import Crops
from mythpose.data.targets import collate
from mythpose.inference.refiner import Refiner
from mythpose.losses.heatmap import HeatmapLoss
from mythpose.losses.structure import TERMS, StructuralLoss
from mythpose.models.checkpoints import save_checkpoint
from mythpose.models.folding import folded
from mythpose.models.hrnet import HrnetArchitecture, HrnetMsfa
from mythpose.models.model import Architecture, MythPose
from mythpose.predictor import Predictor, load_model
from thangka_data.augment.recipe import Recipe
from thangka_data.core.annotation import Annotation
from thangka_data.core.schema import Schema
from thangka_data.dataset.folder import Sample
from thangka_data.imaging.images import Decoded, encode_image, read_reduced

PIXELS = torch.randint(256, (2, 64, 64, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
ARM = [SCHEMA.joint_names.index(name) for name in ("shoulder", "elbow", "wrist")]


def arm(*joints, size=(1600, 1200)):
    keypoints = np.zeros((1, len(SCHEMA.joints), 3))
    keypoints[0, ARM] = [(*joint, 2) for joint in joints]
    box = np.array([[*np.min(joints, 0) - 20, *np.max(joints, 0) + 20]], float)
    return Annotation(size, box, np.array([SCHEMA.part_names.index("arm")]), keypoints, np.zeros(1, int))


def dotted(limb, radius=14):
    """Black, with a red, a green and a blue dot on the three joints."""
    ys, xs = np.mgrid[: limb.size_wh[1], : limb.size_wh[0]] + 0.5
    dots = [np.hypot(xs - x, ys - y) < radius for x, y, _ in limb.keypoints[0, ARM]]
    return 255 * np.dstack(dots).astype(np.uint8)


def dot_finder(crops):
    """Stands for a perfect network."""
    colours = (crops - crops.min(3, keepdims=True)).reshape(len(crops), 32, 4, 32, 4, 3).mean((2, 4))
    logs = np.zeros((len(crops), len(SCHEMA.joints), 32, 32))
    logs[:, ARM] = np.log((colours * (colours > 12)).transpose(0, 3, 1, 2) + 1e-12)
    return logs, np.tile([1.0, 0.0], (len(crops), len(SCHEMA.joints), 1))


dot_finder.backend = "cpu"


@pytest.mark.parametrize("least_side", [1600, 400])
def test_joints_come_back_to_their_place_in_the_scan(least_side):
    truth = arm((700, 300), (900, 520), (1100, 410))
    image, refiner = read_reduced(encode_image(dotted(truth)), least_side), Refiner(dot_finder, SCHEMA, 128)
    guess = replace(truth, keypoints=truth.keypoints + (9, -8, 0) * (truth.keypoints[..., 2:] > 0))
    for found in (*refiner.sharpened([image], [guess]), *refiner.within([image], [truth])):
        np.testing.assert_allclose(found.keypoints, truth.keypoints, atol=1.5)


def test_the_first_guess_settles_which_arm_is_meant():
    upper, lower = arm((700, 300), (900, 330), (1100, 260)), arm((700, 300), (880, 470), (1080, 480))
    image, refiner = Decoded(dotted(upper) | dotted(lower), 1, (1600, 1200)), Refiner(dot_finder, SCHEMA, 128)
    for limb in (upper, lower):
        np.testing.assert_allclose(refiner.sharpened([image], [limb])[0].keypoints, limb.keypoints, atol=5)


def test_crops_keep_their_labels(monkeypatch):
    monkeypatch.setattr("thangka_data.augment.classic.colour_matrix", lambda _: np.eye(3, 4))
    limb = arm((700, 300), (900, 520), (1100, 410))
    Path("a.png").write_bytes(encode_image(dotted(limb, 24), ".png"))
    pixels, targets = Crops([Sample(Path("a.png"), limb)], SCHEMA, Recipe(classic=True), 128, 16, 0, 0)[0, 1.0]
    assert (targets.keypoints[:, ARM, 2] > 0).float().mean() > 0.9
    for crop, joints in zip(pixels, targets.keypoints[:, ARM]):
        assert all(crop[int(y), int(x), colour] > 200 for colour, (x, y, placed) in enumerate(joints) if placed)


def structural(truth, found, terms, training):
    tensors = (torch.tensor(a).float() for a in (found.keypoints[..., :2], truth.keypoints, truth.boxes_xyxy))
    return float(StructuralLoss(SCHEMA, training, terms)(*tensors))


def test_the_structural_loss():
    square, straight = arm((0, 0), (100, 0), (100, 100)), arm((0, 0), (100, 0), (200, 0))
    assert structural(square, arm((50, 50), (50, 150), (150, 150)), TERMS, [square]) == pytest.approx(0, abs=1e-6)
    assert structural(square, straight, ("distance",), [square]) == pytest.approx(0, abs=1e-6)
    assert structural(square, arm((0, 0), (100, 0), (100, 128)), ("distance",), [square]) == pytest.approx(0.1, 1e-3)
    bent = arm((0, 0), (100, 0), (170, 70))
    unseen, seen = (structural(square, bent, ("angle",), labels) for labels in ([square], [square, straight] * 9))
    assert unseen == pytest.approx(0.25 * np.pi / 4, 0.02) and unseen == pytest.approx(4 * seen, 0.02)
    assert len(bends_of(SCHEMA)) == 3


@pytest.mark.parametrize("switches", [{}, {"msfa": False}, {"attention": False}, {"scales": False}])
def test_every_weight_learns_and_folding_changes_nothing(switches):
    torch.manual_seed(0)
    model, limbs = HrnetMsfa(HrnetArchitecture(**switches), SCHEMA), [arm((21, 22), (30, 40), (43, 25))] * 2
    HeatmapLoss(SCHEMA, StructuralLoss(SCHEMA, limbs, TERMS))(
        model(PIXELS), collate(limbs, SCHEMA, (64, 64))
    ).sum().backward()
    assert all(weight.grad is not None and weight.grad.isfinite().all() for weight in model.parameters())
    torch.testing.assert_close(model.eval()(PIXELS), folded(model)(PIXELS), atol=1e-3, rtol=1e-3)
    assert not any(isinstance(module, torch.nn.BatchNorm2d) for module in model.modules())


def test_it_learns_one_painting(device):
    save_painting("one", "a", 0)
    invoke("convert", "one")
    options = ("--imgsz", 64, "--batch", 8, "--epochs", 120, "--width", 16, "--without", "classic", "--device", device)
    invoke("train", "--model", "hrnet-msfa", *options)
    found = invoke("eval", "--split", "train", "--include-seen", "--json", "--weights", "runs/refiner/best.safetensors")
    scores = json.loads(found.stdout)
    assert scores["pckh"] > 90 and scores["pck"] > 70 and scores["box_map"] is None


@pytest.fixture
def untrained():
    torch.manual_seed(0)
    save_checkpoint(Path("first"), MythPose(Architecture(width=4), SCHEMA), 64)
    save_checkpoint(Path("second.safetensors"), HrnetMsfa(HrnetArchitecture(), SCHEMA), 64)


def test_the_exported_refiner_agrees_with_torch(untrained, monkeypatch):
    monkeypatch.setattr("mythpose.inference.torch_engine.compute_dtype", lambda _: torch.float32)
    invoke("export", "--weights", "second.safetensors")
    pixels, labels = painting(0)
    image, refiners = Decoded(pixels, 1, labels.size_wh), map(load_model, ("second.onnx", "second.safetensors"))
    np.testing.assert_allclose(*(refiner.sharpened([image], [labels])[0].keypoints for refiner in refiners), atol=0.05)


def test_only_the_joints_and_boxes_move():
    pixels = painting(0)[0]
    plain, sharp = (Predictor.load("starter-small", refine=refine)(pixels) for refine in (None, "starter"))
    assert (plain.keypoints != sharp.keypoints).any() and (plain.keypoints[..., 2] == sharp.keypoints[..., 2]).all()
    assert (plain.classes == sharp.classes).all() and (plain.scores == sharp.scores).all()


def test_models_in_the_wrong_place_are_named(untrained, dataset, source):
    other = Schema({"parts": [{"name": "a", "joints": ["b"]}]})
    save_checkpoint(Path("other"), HrnetMsfa(HrnetArchitecture(), other), 64)
    for options, words in (
        ("--weights second.safetensors", "give it as --refine"),
        ("--weights first --refine first", "is no refiner"),
        ("--weights first --refine other", "other parts or joints"),
    ):
        assert words in invoke("predict", source, "--out", "found", *options.split(), status=1).output
    assert "add --model hrnet-msfa" in invoke("train", "--init", "second.safetensors", status=1).output
    assert "has no kal" in invoke("train", "--model", "hrnet-msfa", "--without", "kal", status=2).output


def test_mythpose_takes_the_structural_loss(untrained, dataset):
    invoke("train", "--init", "first", "--imgsz", 64, "--epochs", 1, "--structural")
    assert json.loads(Path("runs/train/training.json").read_text())["history"][-1]["structure_loss"] > 0
