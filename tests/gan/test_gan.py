import os
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from helpers import contents, invoke, painting, save_painting

from gan.apply import Damage, age
from gan.cyclegan import CycleGan
from gan.networks import ResnetGenerator
from gan.presets import BUNDLED, PRESETS, load_generator
from gan.train import health_warning


def test_the_bundled_generator_ages_in_place_and_differently_for_each_seed():
    pixels = painting(0, 640)[0]
    aged = [Damage()(pixels, seed) for seed in range(6)]
    changes = [np.abs(one - pixels.astype(int)).mean() for one in aged]
    assert min(changes) > 5 and max(changes) > 1.3 * min(changes) and BUNDLED.stat().st_size < 3e6
    assert health_warning([pixels], aged[:1]) is None
    shift, _ = cv2.phaseCorrelate(*(image.mean(2) for image in (pixels, aged[0])))
    assert np.hypot(*shift) < 0.5


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (257, 131)])
def test_any_size_is_kept(shape):
    pixels = np.full((*shape, 3), 90, np.uint8)
    assert Damage()(pixels, 0).shape == age(ResnetGenerator(4), pixels, 0).shape == pixels.shape


def test_applying_agrees_with_the_network_that_was_trained(monkeypatch):
    generator, pixels = load_generator(BUNDLED)[0], painting(1)[0][:128, :128]
    monkeypatch.setattr(torch, "randint", lambda *_, **__: torch.zeros(1, dtype=torch.long))
    torch.manual_seed(0)
    with torch.no_grad():
        expected = generator(torch.tensor(pixels).permute(2, 0, 1)[None] / 127.5 - 1)[0].permute(1, 2, 0)
    assert np.abs(age(generator, pixels, None) - ((expected.numpy() + 1) * 127.5).clip(0, 255)).mean() < 1


def test_failures_are_noticed():
    pixels = painting(0)[0]
    assert "inverts" in health_warning([pixels], [255 - pixels])
    assert "almost nothing" in health_warning([pixels], [pixels])


def test_train_resume_and_apply():
    for number in range(4):
        save_painting("ab"[number % 2], f"p{number}", number)
    invoke("gan", "train", "a", "b", "--steps", 2)
    invoke("gan", "train", "a", "b", "--steps", 3, "--resume")
    assert load_generator(Path("runs/gan/generator.safetensors"))[1]["step"] == 3
    assert {"samples.jpg", "losses.png"} < set(os.listdir("runs/gan"))
    invoke("gan", "apply", "a", "--out", "aged", "--generator", "runs/gan/generator.safetensors")
    assert sorted(os.listdir("aged")) == ["p0.jpg", "p2.jpg"]
    before = contents("a")
    invoke("gan", "apply", "a", "--out", "a", "--overwrite", status=1)
    assert contents("a") == before


def test_the_paper_preset_learns(device):
    model = CycleGan(PRESETS["paper"], torch.device(device), mixed=device == "cuda")
    clean, damaged = torch.rand(2, 1, 3, 32, 32, device=device) * 0.2 + 0.5
    losses = [model.update(clean, damaged, step, 1, np.random.default_rng(0)) for step in range(3)]
    assert losses[-1][1] < losses[0][1]
