"""A model knows what it was trained on, and a run what it began from."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest
import torch
from helpers import SCHEMA, invoke, painting, save_painting, splits_of
from PIL import Image, ImageOps

import thangka
from mythpose.evaluation.unseen import seen_by
from mythpose.models.checkpoints import save_checkpoint
from mythpose.models.model import Architecture, MythPose
from mythpose.weights.choice import STARTER, STARTER_REFINER, default_weights
from mythpose.weights.seen import Seen

STORED = Path(__file__).parents[1] / "stored"
BEST = Path("first/best.safetensors")


@pytest.fixture(autouse=True)
def tiny(in_own_folder):
    torch.manual_seed(0)
    save_checkpoint(Path("tiny.safetensors"), MythPose(Architecture(width=2), SCHEMA), 64, seen=Seen().dump())


def train(*dataset, init="tiny.safetensors", **options):
    return thangka.train(*dataset, init=init, batch=4, epochs=1, device="cpu", **options)


def stems_in(*wanted):
    return {stem for stem, split in splits_of().items() if split in wanted}


def test_scores_leave_out_what_was_trained_on(source, dataset, capsys):
    trained_on = stems_in("train")
    train(out="first")
    assert "seen all 10 images" in invoke("eval", "--weights", BEST, "--split", "train", status=1).output
    for stem in ("p0", "p1", "p2"):
        ImageOps.mirror(Image.open(source / f"{stem}.jpg")).save(source / f"{stem}.jpg", quality=60)
    result = thangka.evaluate(source, weights=BEST)
    assert {path.stem for path in result.seen} == trained_on and result.seen_known
    assert result.scores["images"] == 2 and "Left out 10 images" in str(result)
    assert thangka.evaluate(source, weights=BEST, include_seen=True).scores["images"] == 12

    invoke("convert", source, "--out", "redrawn", "--seed", 1, "--val", 0.5, "--test", 0)
    shutil.rmtree("redrawn/.thangka")
    in_val = {stem for stem, split in splits_of("redrawn").items() if split == "val"}
    second = train("redrawn", init=BEST, out="second")
    assert {Path(name).stem for name in second.seen_in_val} == in_val & trained_on != set()
    assert f"leaves out {len(second.seen_in_val)} of 6" in capsys.readouterr().out
    inherited = thangka.evaluate(source, weights="second/last.safetensors", include_seen=True).seen
    assert {path.stem for path in inherited} == trained_on | (set(splits_of()) - in_val)
    assert not train("redrawn", init=BEST, out="third", include_seen=True).seen_in_val


def test_the_bundled_weights_know_what_they_have_seen():
    shutil.copy(STARTER, "copy.safetensors")
    for path in (STARTER, STARTER_REFINER, Path("copy.safetensors")):
        seen = seen_by(path)
        assert seen.complete and len(seen.fingerprints) >= 56
    assert [seen.has_synthetic(f"synth-{name}") for name in ("0-09000", "0-00001", "1-09000")] == [True, False, False]


def test_resuming_keeps_to_the_dataset(source, dataset, capsys):
    invoke("convert", source, "--out", "mine", "--val", 0.3)
    Path("runs/train").mkdir(parents=True)
    shutil.copy("tiny.safetensors", "runs/train/best.safetensors")  # a quicker rival than the starter
    state = torch.get_rng_state()
    thangka.train("mine", out="runs/exp1", model="yolo11", init="none", imgsz=64, batch=4, epochs=1, device="cpu")
    assert "from random weights" in capsys.readouterr().out and (torch.get_rng_state() == state).all()
    resumed = thangka.train(resume=True, epochs=2, device="cpu")
    assert (resumed.dataset, resumed.weights.parent.name, resumed.init) == (Path("mine"), "exp1", "none")
    assert "have changed" in invoke("train", "dataset", "--resume", status=1).output
    Path("mine").rename("moved")
    assert "not there" in invoke("train", "--resume", status=1).output
    save_painting(source, "new", 12)
    invoke("convert", source, "--out", "moved")
    assert "have changed" in invoke("train", "moved", "--resume", status=1).output


def test_a_run_and_an_onnx_file_of_version_1():
    shutil.copytree(STORED / "dataset-1", "dataset")
    with tarfile.open(STORED / "run-1.tar.xz") as archive:
        archive.extractall(filter="data")
    assert default_weights() == Path("runs/train/best.safetensors")
    for name in ("best.safetensors", "best.onnx"):
        assert len(thangka.Predictor.load(f"runs/train/{name}")(painting(0)[0], conf=0.001))
        shown = invoke("eval", "--weights", f"runs/train/{name}", "--json")
        assert "unknown" in shown.stderr and not json.loads(shown.stdout)["seen_known"]
    before = json.loads(Path("runs/train/training.json").read_text())["history"]
    resumed = thangka.train(resume=True, epochs=3, device="cpu")
    assert resumed.history[:-1] == before and resumed.history[-1]["epoch"] == 3
    seen = seen_by(Path("runs/train/last.safetensors"))
    assert len(seen.fingerprints) == 1 and not seen.complete
