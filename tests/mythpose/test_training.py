import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import SCHEMA, invoke, painting, save_painting

import thangka
from mythpose.evaluation.unseen import seen_by
from mythpose.models.checkpoints import load_checkpoint, save_checkpoint
from mythpose.models.model import Architecture, MythPose
from mythpose.predictor import Predictor
from mythpose.training.learner import Learner
from mythpose.weights.choice import STARTER_SMALL
from thangka.training import OPTIONS, choose_recipe, choose_settings
from thangka_data.core.schema import Schema
from thangka_data.dataset.content_hash import content_hash

QUICK = ("--init", "tiny.safetensors", "--imgsz", 64, "--batch", 2)


@pytest.fixture(autouse=True)
def tiny(in_own_folder):
    torch.manual_seed(0)
    save_checkpoint(Path("tiny.safetensors"), MythPose(Architecture(width=4), SCHEMA), 64)


def weights(run):
    return load_checkpoint(Path(run, "last.safetensors"))[1]["weights"]


def test_it_learns_one_painting(device):
    save_painting("one", "a", 0)
    invoke("convert", "one")
    options = ("--imgsz", 128, "--batch", 2, "--epochs", 400, "--without=classic", "--without=robe", "--device", device)
    assert "nothing was validated" in invoke("train", "--init", "tiny.safetensors", *options).output
    scores = thangka.evaluate(split="train", weights="runs/train/best.safetensors", include_seen=True).scores
    assert scores["box_map50"] > 70 and scores["pose_map50"] > 70


def test_ctrl_c_saves_and_resuming_gives_the_same_run(dataset, monkeypatch):
    options, update = (*QUICK, "--epochs", 2, "--robe", "--device", "cpu"), Learner.update
    invoke("train", *options, "--out", "whole")
    assert {"best.safetensors", "curves.png", "predictions.jpg", "training.json"} < set(os.listdir("whole"))

    def interrupted(self, pixels, targets, step, share):
        if step == 4:
            signal.raise_signal(signal.SIGINT)
        return update(self, pixels, targets, step, share)

    with monkeypatch.context() as patch:
        patch.setattr(Learner, "update", interrupted)
        assert "--resume" in invoke("train", *options, "--out", "halves").output
    assert "already holds a run" in invoke("train", *options, "--out", "halves", status=1).output
    invoke("train", "--resume", "--robe", "--out", "halves", "--device", "cpu")
    torch.testing.assert_close(weights("whole"), weights("halves"), rtol=0, atol=0)


def test_a_loss_that_is_not_finite_stops_the_run(dataset, monkeypatch):
    monkeypatch.setattr(Learner, "update", lambda *_: torch.full((4,), torch.nan))
    assert "no longer finite" in invoke("train", *QUICK, "--epochs", 1, status=1).output
    assert not list(Path("runs").rglob("*.safetensors"))


def test_robes_are_on_unless_left_out():
    defaults = {name: option.default for name, option in OPTIONS.items()}
    for asked, effects in (({}, ["robe"]), ({"without": ["robe"]}, []), ({"model": "hrnet-msfa"}, [])):
        assert choose_recipe(choose_settings("cpu", defaults | asked)[0], defaults | asked).names() == effects


def test_the_paper_preset(dataset):
    said = invoke("train", *QUICK, "--preset", "paper", "--without", "cyclegan", "--epochs", 1, "--out", "run").output
    summary = json.loads(Path("run/training.json").read_text())
    assert (summary["settings"]["optimiser"], summary["effects"]) == ("adam", ["robe", "classic"]) and "64×64" in said
    assert summary["origin"]["dataset_hash"] == content_hash(dataset)
    stored = load_checkpoint(Path("run/last.safetensors"))[1]
    torch.testing.assert_close(stored["weights"]["head.parts.0.4.bias"], stored["state"][0]["head.parts.0.4.bias"])
    invoke("train", "--resume", "--out", "run")  # with the preset's effects, unasked


@pytest.mark.skipif(sys.platform != "linux", reason="names the loopback interface")
def test_two_processes_train_one_model(dataset):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launch = f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port} -m cli train"
    command = [sys.executable, *launch.split(), *map(str, QUICK), "--epochs", "2", "--device", "cpu"]
    done = subprocess.run(command, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert os.listdir("runs") == ["train"] and done.stdout.count("Wrote") == 1
    assert json.loads(Path("runs/train/training.json").read_text())["history"][-1]["step"] == 5


def test_bad_checkpoints_are_named(dataset):
    torch.save({"a": 1}, "pickle.pt")
    save_checkpoint(
        Path("other"), MythPose(Architecture(width=4), Schema({"parts": [{"name": "a", "joints": ["b"]}]})), 64
    )
    for name, words in (("pickle.pt", "no safetensors file"), ("other", "other parts or joints")):
        assert words in invoke("eval", "--weights", name, status=1).output
        assert words in invoke("train", "--init", name, status=1).output
    assert "no usable device" in invoke("train", "--device", "cuda:99", status=1).output


def test_export_agrees_with_torch():
    """An untrained network gives much the same for any image, so this takes the starter."""
    assert thangka.export(weights="starter-small", imgsz=256).difference < 1e-3
    pixels = painting(0)[0]
    square = np.pad(pixels, ((0, 0), (0, 256 - pixels.shape[1]), (0, 0)))
    exported, model = Predictor.load("starter-small.onnx"), load_checkpoint(STARTER_SMALL)[0]
    assert len(exported(pixels)) >= 4
    with torch.no_grad():
        expected = model.decode(model(torch.from_numpy(square)[None]))
    for theirs, ours in zip(exported.engine(square[None]), expected, strict=True):
        np.testing.assert_allclose(theirs, ours, atol=0.01)
    assert seen_by(Path("starter-small.onnx")) == seen_by(STARTER_SMALL)
    assert b"site-packages" not in Path("starter-small.onnx").read_bytes()
