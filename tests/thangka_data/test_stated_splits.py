"""A folder or file that is named for a split is that split."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import edit, invoke, save_painting, splits_of

TRAIN, TEST = [f"p{number}" for number in range(6)], [f"p{number}" for number in range(6, 10)]


def save(folder, stems):
    for stem in stems:
        save_painting(folder, stem, int(stem[1:]))


def save_coco(path, stems):
    """With the images beside it."""
    save("loose", stems)
    invoke("convert", "loose", "--out", "made", "--val", 0, "--test", 0)
    shutil.copytree("made/images/train", Path(path).parent, dirs_exist_ok=True)
    shutil.copy("made/annotations/person_keypoints_train.json", path)
    edit(path, lambda document: document.pop("info"))
    for folder in ("loose", "made"):
        shutil.rmtree(folder)


def stems_in(split):
    return sorted(stem for stem, own in splits_of().items() if own == split)


@pytest.mark.parametrize(
    ("train", "test", "sources"),
    [
        ("s/train", "s/test", "s/train s/test"),
        ("s/Training Set/a", "s/test_images", "s"),
        ("s/train/scans", "s/test/scans", "s/train/scans s/test/scans"),
        ("labelme", "thangka-test", "labelme thangka-test"),
    ],
)
def test_folders(train, test, sources):
    save(train, TRAIN)
    save(test, TEST)
    invoke("convert", *sources.split())
    assert stems_in("test") == TEST and len(stems_in("val")) == 1


@pytest.mark.parametrize("source", ["test_pigments", "contest", "test/labelme"])
def test_names_that_state_nothing(source):
    save(source, TRAIN)
    invoke("convert", source)
    assert len(stems_in("train")) == 4


@pytest.mark.parametrize(
    ("path", "split"),
    [
        ("c/test.json", "test"),
        ("c/validation_humanart.json", "val"),
        ("valid/_annotations.coco.json", "val"),
        ("c/person_keypoints_val2017.json", "val"),
    ],
)
def test_a_lone_file_beside_unsplit_paintings(path, split):
    save_coco(path, TEST)
    save("labelme", TRAIN)
    invoke("convert", "labelme", path)
    assert stems_in(split) == TEST and len(stems_in("train")) == 5


def test_the_only_source():
    save("test", TEST)
    invoke("convert", "test")
    assert stems_in("test") == TEST


def test_yolo_keys_paths_and_lists(dataset):
    before = splits_of()
    shutil.move("dataset", "yolo")
    Path("yolo/held.txt").write_text("".join(f"data/images/test/{s}.jpg\r\n" for s in before if before[s] == "test"))
    settings = {"Train": "../images/train", "validation": "images/val", "test": "held.txt"}
    names = {"names": ["head", "torso", "arm", "leg"], "kpt_shape": [10, 3]}
    Path("yolo/data.yaml").write_text(json.dumps(settings | names))
    invoke("convert", "yolo/data.yaml")
    assert splits_of() == before


def test_a_painting_follows_its_folder_and_a_drawn_val_stays():
    save("s/train", TRAIN)
    save("s/test", TEST)
    invoke("convert", "s")
    val, moving = stems_in("val"), stems_in("train")[0]
    for path in Path("s/train").glob(f"{moving}.*"):
        path.rename(f"s/test/{path.name}")
    assert "move to test" in invoke("convert", "s").output
    assert splits_of()[moving] == "test" and stems_in("val") == val


def test_options_without_effect_are_refused():
    for split, stems in (("train", TRAIN), ("val", TEST[:2]), ("test", TEST[2:])):
        save(f"s/{split}", stems)
    for options in ("--val 0.2", "--test 0", "--seed 3", "--to labelme --out a --val 0.2"):
        assert "has no effect" in invoke("convert", "s", *options.split(), status=2).output
    assert not Path("dataset").exists()
