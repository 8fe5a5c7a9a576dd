import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from helpers import contents, invoke, painting, save_painting

from gan.ageing import age
from gan.apply import Damage
from gan.cyclegan import CycleGan
from gan.data import CropSource
from gan.device_ageing import DeviceAger
from gan.networks import ResnetGenerator
from gan.pool import ImagePool
from gan.presets import BUNDLED, PRESETS, load_generator
from gan.train import health_warning
from thangka_data.utils.parallel import parallel_map
from thangka_data.utils.serving import serving
from thangka_data.utils.state_files import save_state


def test_the_bundled_generator_ages_in_place_and_differently_for_each_seed():
    pixels = painting(0, 640)[0]
    aged = [Damage()(pixels, seed) for seed in range(6)]
    changes = [np.abs(one - pixels.astype(int)).mean() for one in aged]
    assert min(changes) > 5 and max(changes) > 1.3 * min(changes) and BUNDLED.stat().st_size < 3e6
    assert health_warning([pixels], aged[:1]) is None
    shift, _ = cv2.phaseCorrelate(*(image.mean(2) for image in (pixels, aged[0])))
    assert np.hypot(*shift) < 0.5


def test_the_bundled_generator_both_darkens_and_pales_as_strongly_as_asked():
    pixels = painting(0)[0]
    shifts = [Damage()(pixels, seed).mean() - pixels.mean() for seed in range(16)]
    assert min(shifts) < -10 and max(shifts) > 10
    weak, strong = (np.abs(Damage(strength=one)(pixels, 0) - pixels.astype(int)).mean() for one in (0.3, 1.0))
    assert weak < 0.5 * strong


def test_version_1_has_no_styles_and_loads_and_resumes():
    def of_version_1(weights):
        return {name: value for name, value in weights.items() if "styl" not in name and "rubbing" not in name}

    weights = of_version_1(load_generator(BUNDLED)[0].state_dict())
    save_state(
        Path("old.safetensors"), "damage generator", 1, {"preset": "compact", "training": {}, "weights": weights}
    )
    generator = load_generator(Path("old.safetensors"))[0]
    assert not any(value.any() for name, value in generator.state_dict().items() if name not in weights)

    model = CycleGan(PRESETS["compact"], torch.device("cpu"))
    networks = [of_version_1(state) for state in model.state()[:3]]
    moments = [
        {"state": {i: {"step": torch.tensor(1.0), "exp_avg": w.clone()} for i, w in enumerate(one.values())}}
        for one in networks[:2]
    ]
    model.restore(networks + moments)
    for optimiser, stored in zip(model.optimisers, moments):
        assert len(optimiser.state) == len(stored["state"])
        assert all(torch.equal(weight, state["exp_avg"]) for weight, state in optimiser.state.items())


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (257, 131)])
def test_any_size_is_kept(shape):
    pixels = np.full((*shape, 3), 90, np.uint8)
    assert Damage()(pixels, 0).shape == age(ResnetGenerator(4), pixels, 0).shape == pixels.shape


def test_applying_agrees_with_the_network_that_was_trained(monkeypatch):
    generator, pixels = load_generator(BUNDLED)[0], painting(1)[0][:128, :128]
    monkeypatch.setattr(torch, "randint", lambda *_, **__: torch.zeros(1, dtype=torch.long))
    torch.manual_seed(0)
    with torch.no_grad():
        expected = generator(torch.tensor(pixels).permute(2, 0, 1)[None] / 127.5 - 1, generator.style(0))[0].permute(
            1, 2, 0
        )
    assert np.abs(age(generator, pixels, 0, None) - ((expected.numpy() + 1) * 127.5).clip(0, 255)).mean() < 1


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
    model = CycleGan(replace(PRESETS["paper"], crop=32), torch.device(device))
    rng = np.random.default_rng(0)
    crops = rng.integers(190, 215, (2, 1, 32, 32, 3), np.uint8)
    losses = [model.update(crops, np.zeros((2, 1, 4), np.float32), step, 1, rng) for step in range(3)]
    assert losses[-1][1] < losses[0][1]


def test_a_device_ages_as_the_compiled_loop_does(device, monkeypatch):
    monkeypatch.setattr(torch, "randn", lambda shape, generator, device: torch.ones(shape, device=device))
    ager = DeviceAger(load_generator(BUNDLED)[0], torch.device(device))
    for seed in range(3):  # a GPU replays from the second on
        pixels = np.ascontiguousarray(painting(seed, 640)[0][: 640 - 8 * seed, :400])
        expected = Damage()(pixels, seed).astype(int)
        assert (
            np.abs(Damage(gpu=ager.on_array)(pixels, seed) - expected).mean()
            < 0.3
            < 5
            < np.abs(pixels - expected).mean()
        )


def test_workers_get_from_a_shared_device_what_it_gives_directly(device):
    ager = DeviceAger(load_generator(BUNDLED)[0], torch.device(device))
    pixels = painting(0)[0]
    with serving(ager.on_array, 2, 2**20) as served:
        aged = list(parallel_map(partial(Damage(gpu=served), pixels), range(8), "", workers=2, chunk=1))
    assert all(np.array_equal(one, Damage(gpu=ager.on_array)(pixels, seed)) for seed, one in enumerate(aged))


def test_an_interrupted_apply_finishes_and_other_files_are_kept(source):
    invoke("gan", "apply", source, "--out", "aged")
    whole = contents("aged")
    for path in sorted(Path("aged").iterdir())[5:]:
        path.unlink()
    invoke("gan", "apply", source, "--out", "aged")
    assert contents("aged") == whole
    assert "exists" in invoke("gan", "apply", source, "--out", "aged", "--seed", 1, status=1).output
    assert contents("aged") == whole


def test_the_pool_shows_only_what_it_was_given():
    pool, rng, shown = ImagePool((3, 1, 1), torch.device("cpu")), np.random.default_rng(0), []
    for step in range(40):
        fakes = (1 + 8 * step + torch.arange(8.0))[:, None, None, None].expand(8, 3, 1, 1)
        shown += pool.exchange(fakes, torch.from_numpy(pool.choose(8, rng)))[:, 0, 0, 0].tolist()
    ages = np.arange(1, 321) - shown
    assert min(shown) == 1 and len(set(shown[56:])) == 320 - 56 and ages.min() == 0
    assert 0.4 < (ages[56:] > 0).mean() < 0.6


def test_a_large_collection_is_gone_through(source, monkeypatch):
    monkeypatch.setattr("gan.data._HELD", 3)
    (source / "p0.jpg").write_text("no image")
    rng, seen = np.random.default_rng(0), set()
    with ThreadPoolExecutor(2) as decoders:
        crops = CropSource(sorted(source.glob("*.jpg")), 32, rng, decoders)
        for _ in range(30):
            assert crops.batch(2, rng, wait=True)[0].shape == (2, 32, 32, 3) and len(crops.held) == 3
            seen.update(held.path for held in crops.held)
    assert len(seen) == 11 and len(crops.findings) == 1
