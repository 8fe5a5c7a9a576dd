import pytest
import torch
from helpers import SCHEMA, painting

from mythpose.data.targets import collate
from mythpose.models.families import build
from mythpose.models.hrnet import HrnetArchitecture
from mythpose.models.model import Architecture
from mythpose.training.learner import Learner
from mythpose.training.settings import TrainSettings
from thangka_data.imaging.images import resize


def batch(number, side, limbs=slice(None)):
    pictures = [painting(number + offset) for offset in range(4)]
    pixels = torch.stack([torch.from_numpy(resize(picture, (side, side))) for picture, _ in pictures])
    return pixels, collate([labels.resized((side, side)).select(limbs) for _, labels in pictures], SCHEMA, (side, side))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("design", [Architecture(), HrnetArchitecture()])
def test_replayed_steps_are_the_same_steps(design, monkeypatch):
    monkeypatch.setattr("mythpose.training.learner.compute_dtype", lambda _: torch.float32)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    changes, losses = [], []
    for replays in (False, True):
        torch.manual_seed(0)
        learner = Learner(build(design, SCHEMA), TrainSettings(design), torch.device("cuda"), [], graphed=replays)
        start = torch.cat([w.detach().flatten() for w in learner.model.parameters()])
        limbs = slice(1 if isinstance(design, HrnetArchitecture) else None)  # a crop has one
        # The rate rises all the while, and the size changes once. Tiny steps keep rounding from growing.
        terms = [
            learner.update(*batch(step, 128 + 32 * (step > 5), limbs), step, 0.0006 + 1e-4 * step) for step in range(12)
        ]
        losses.append(torch.stack(terms))
        changes.append(torch.cat([w.detach().flatten() for w in learner.model.parameters()]) - start)
    assert (changes[0] - changes[1]).norm() < 0.2 * changes[0].norm()
    torch.testing.assert_close(losses[0].sum(1), losses[1].sum(1), rtol=0.03, atol=0)


def test_float16_scales_the_loss_and_skips_a_step_that_overflows(device, monkeypatch):
    monkeypatch.setattr("mythpose.training.learner.compute_dtype", lambda _: torch.float16)
    torch.manual_seed(0)
    design = Architecture(width=4)
    learner = Learner(build(design, SCHEMA), TrainSettings(design), torch.device(device), [])

    def step(number):
        before = torch.cat([w.detach().flatten() for w in learner.model.parameters()])
        loss = learner.update(*batch(0, 64), number, 0.3).sum()
        return loss, torch.cat([w.detach().flatten() for w in learner.model.parameters()]) - before

    losses = [step(number)[0] for number in range(8)]
    assert losses[-1] < losses[0]
    learner.loss.weights.mul_(1e12)
    assert not step(8)[1].any()
    learner.loss.weights.div_(1e12)
    change = step(9)[1]
    assert change.any() and change.isfinite().all()
