"""A worse model never takes over: neither as a run's best, nor as the default."""

import copy
from pathlib import Path

import pytest
import torch
from helpers import invoke

import thangka
from mythpose.models.checkpoints import load_checkpoint, save_checkpoint
from mythpose.training.learner import Learner
from mythpose.training.origin import Origin
from mythpose.training.promotion import promote
from mythpose.training.run_log import RunLog, fitness
from mythpose.training.settings import TrainSettings
from mythpose.weights.choice import STARTER, STARTER_SMALL, default_weights, make_default
from mythpose.weights.seen import Seen
from thangka_data.dataset.folder import load_split

SIDE = 192


@pytest.fixture(scope="module")
def good():
    return load_checkpoint(STARTER_SMALL)[0]


@pytest.fixture(scope="module")
def spoilt(good):
    model = copy.deepcopy(good)
    for weight in model.head.parameters():
        weight.data *= 0.1
    return model


def run_through(folder, *models):
    """A run whose weights are each of `models` in turn."""
    settings = TrainSettings(models[0].architecture, imgsz=SIDE, optimiser="adam")
    validation = load_split(Path("dataset"), "val")[1]
    run = RunLog(Path(folder), settings, [], Origin("dataset", "", "none", ""), validation, Seen())
    learner = Learner(copy.deepcopy(models[0]), settings, torch.device("cpu"), [])
    for step, model in enumerate(models, 1):
        learner.averaged.load_state_dict(model.state_dict())
        run.add(learner, {"step": step, "epoch": step, "seconds": step}, validate=True)
    return run


def assert_holds(path, model):
    torch.testing.assert_close(load_checkpoint(Path(path))[0].state_dict(), model.state_dict(), rtol=0, atol=0)


def test_the_best_checkpoint_is_the_one_that_scores_best(dataset, good, spoilt):
    run = run_through("run", spoilt, good, spoilt)
    assert run.best()["step"] == 2 and run.validations_since_best() == 1
    assert_holds("run/best.safetensors", good)
    assert_holds("run/last.safetensors", spoilt)


def test_a_run_that_only_gets_worse_keeps_its_start_and_stops(dataset, good, spoilt, monkeypatch):
    def spoil(learner, *_):
        learner.averaged.load_state_dict(spoilt.state_dict())
        return torch.ones(len(learner.loss.names))

    monkeypatch.setattr(Learner, "update", spoil)
    result = thangka.train(imgsz=SIDE, batch=2, epochs=30, patience=1, device="cpu")
    assert result.best["step"] == 0 and fitness(result.best) > 20 and result.history[-1]["epoch"] < 30
    assert set(result.gain.values()) == {0} and "gained nothing" in str(result)
    assert_holds(result.weights, good)
    assert not result.is_default and default_weights() == STARTER


def test_only_a_better_run_that_has_ended_becomes_the_default(dataset, good, spoilt):
    def ends(run):
        schema, samples = load_split(dataset, "train")
        return promote(run, schema, samples[:2], {}, "cpu")

    run_through("runs/train", spoilt)
    make_default(Path("runs/train"))
    better = run_through("runs/exp1", good)
    assert default_weights() == Path("runs/train/best.safetensors")  # as if exp1 had been killed
    assert ends(run_through("elsewhere", good)) == (False, None)
    assert ends(better)[0] and default_weights() == Path("runs/exp1/best.safetensors")

    worse = run_through("runs/train-2", spoilt)
    for validation, split in ((worse.validation, "val"), ([], "train")):
        worse.validation = validation
        promoted, comparison = ends(worse)
        assert not promoted and comparison.split == split and comparison.fitness < comparison.rival_fitness
    assert default_weights() == Path("runs/exp1/best.safetensors")
    Path("runs/exp1/training.json").write_text("{")
    assert "training.json is damaged" in invoke("eval", status=1).output


def test_one_epoch_from_nothing_does_not_replace_the_starter(dataset, spoilt):
    save_checkpoint(Path("spoilt.safetensors"), spoilt, 64)
    shown = invoke("train", "--init", "spoilt.safetensors", "--epochs", 1, "--batch", 4).stdout
    assert "Before training" in shown and "still the starter" in shown and default_weights() == STARTER
