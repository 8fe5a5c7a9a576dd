"""Wrong places, odd files and two commands at once: a clear message, and nothing lost."""

import errno
import os
import shutil
from pathlib import Path

import pytest
from helpers import contents, edit, invoke, samples_of, save_painting

from mythpose.weights.choice import STARTER_SMALL
from thangka_data.core.packing import pack
from thangka_data.utils.runs import run_folder

QUICK = ("--init", "none", "--imgsz", 64, "--epochs", 1)


@pytest.mark.parametrize(
    "line",
    ["convert", "check", "augment --robe", "train", "stats", "eval", "predict --out a", "gan apply --out a"],
)
def test_an_empty_folder_is_named(line):
    os.mkdir("empty")
    assert "Error: empty" in invoke(*line.split(), "empty", status=1).stderr
    assert os.listdir() == ["empty"] and not os.listdir("empty")


def test_one_painting_with_a_tibetan_and_chinese_name():
    save_painting("ཐང་ཀ 唐卡", "度母 ༡", 0)
    invoke("convert", "ཐང་ཀ 唐卡", "--out", "数据 集")
    invoke("augment", "数据 集", "--robe", "--classic")
    assert "nothing was validated" in invoke("train", "数据 集", "--out", "训 练", *QUICK).output
    assert "no val images" in invoke("eval", "数据 集", status=1).output
    invoke("predict", "ཐང་ཀ 唐卡", "--out", "结 果", "--weights", "训 练/best.safetensors")
    assert set(os.listdir("结 果")) == {"度母 ༡.json", "review.csv"}


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs pipes")
def test_pipes_are_not_waited_for():
    save_painting("odd", "a", 0)
    os.mkfifo("odd/pipe.json")
    os.mkfifo("odd/pipe.jpg")
    assert "pipe.json: is no ordinary file" in invoke("check", "odd", status=1).output
    assert "pipe.jpg: is no ordinary file" in invoke("gan", "apply", "odd", "--out", "aged", status=1).output
    assert os.listdir("aged") == ["a.jpg"]


def test_an_input_given_as_an_output_is_kept(source, dataset):
    before = contents(source)
    for line in ("textures preview labelme/p0.jpg", "augment --robe --preview labelme/p0.jpg"):
        assert "is no preview" in invoke(*line.split(), status=1).output
    assert "end it in .html" in invoke("stats", "--html", "labelme/p0.json", status=1).output
    assert contents(source) == before
    for name in ("sheet.png", "sheet.jpg") * 2:
        invoke("textures", "preview", name)


def test_two_runs_never_share_a_folder(dataset):
    with run_folder(None, Path("runs/train"), "last.safetensors", False) as first:
        assert "another run" in invoke("train", "--out", first, *QUICK, status=1).output
        assert "train-2" in invoke("train", *QUICK).output
    assert os.listdir("runs") == ["train-2"]


def test_weights_alone_cannot_be_resumed(dataset):
    os.mkdir("run")
    shutil.copy(STARTER_SMALL, "run/last.safetensors")
    assert "give it as --init" in invoke("train", "--resume", "--out", "run", status=1).output


def test_a_failed_write_names_its_file_and_keeps_the_old_one(dataset, monkeypatch):
    def cut_short(path, data):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    invoke("stats", "--html", "page.html")
    before = contents(".")
    monkeypatch.setattr(Path, "write_bytes", cut_short)
    assert "page.html: No space left" in invoke("stats", "--html", "page.html", status=1).output
    assert contents(".") == before


@pytest.mark.parametrize(
    "change",
    [
        lambda file: file["annotations"][0].update(category_id=5),
        lambda file: file["annotations"][0]["keypoints"].__setitem__(2, 3),
        lambda file: file["annotations"][0]["keypoints"].pop(),
        lambda file: file["annotations"][0].update(image_id=999),
        lambda file: file["images"][0].update(file_name="../../secret.jpg"),
    ],
)
def test_a_wrongly_edited_dataset_is_refused(dataset, change):
    edit("dataset/annotations/person_keypoints_train.json", change)
    assert "is not as thangka writes it" in invoke("stats", status=1).output


def test_a_changed_digit_in_the_cache_is_no_label(source, dataset):
    cache, before = dataset / ".thangka/cache.sqlite", contents(dataset)
    limbs = pack(samples_of()["p0"].annotation).limbs
    cache.write_bytes(cache.read_bytes().replace(limbs, bytes([limbs[0] + 1]) + limbs[1:]))
    assert "was cleared" in invoke("convert", source, status=1).output
    invoke("convert", source)
    assert contents(dataset) == before
