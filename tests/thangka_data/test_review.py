"""Neither a guess nor an augmented copy is ever held out, and no edit of a prediction is overwritten."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import SCHEMA, edit, invoke, limbs, painting, samples_of, splits_of
from PIL import Image

from thangka_data.dataset.lock import reading
from thangka_data.formats import labelme

HALF = ("--val", 0.3, "--test", 0.3)


def nudge(document):
    document["shapes"][0]["points"][0][0] += 0.05


@pytest.fixture
def guesses(source):
    """All were edited, and none is ticked."""
    for number in range(12):
        (source / f"p{number}.json").write_bytes(labelme.dump(painting(number)[1], SCHEMA, f"p{number}.jpg", True))
        edit(source / f"p{number}.json", nudge)
    return list(source.glob("*.json"))


def test_an_edited_guess_trains_and_is_counted_also_after_a_round_trip(source, guesses):
    assert "Unreviewed predictions in train: 12" in invoke("convert", source, *HALF).output
    invoke("convert", "dataset", "--to", "labelme", "--out", "back")
    invoke("convert", "back", "--out", "again", *HALF)
    assert list(splits_of().values()) == list(splits_of("again").values()) == ["train"] * 12


@pytest.mark.parametrize(("trained", "tick"), [(False, "reviewed"), (False, "checked"), (True, "reviewed")])
def test_once_reviewed_it_is_held_out_unless_trained_on(source, guesses, trained, tick):
    invoke("convert", source, *HALF)
    with reading(Path("dataset"), training=trained):
        pass
    invoke("convert", source)
    for path in guesses:
        edit(path, lambda document: (document["flags"] if tick == "reviewed" else document).update({tick: True}))
    invoke("convert", source)
    assert set(splits_of().values()) == ({"train"} if trained else {"train", "val", "test"})


def test_a_guess_in_a_test_folder_waits_for_its_review(source, guesses):
    edit(source / "p0.json", lambda document: document["flags"].update(reviewed=True))
    assert "left out while it is unreviewed" in invoke("convert", source.rename("test")).output
    assert splits_of() == {"p0": "test"}


def test_a_reviewed_picture_without_figures_is_background(source):
    edit(source / "p0.json", lambda document: document.update(shapes=[], flags={"reviewed": True}))
    edit(source / "p1.json", lambda document: document.update(shapes=[], flags={"reviewed": False}))
    invoke("convert", source, "--val", 0, "--test", 0)
    assert len(samples_of()["p0"].annotation) == 0 and "p1" not in samples_of()
    assert Path("dataset/labels/train/p0.txt").read_bytes() == b""
    invoke("augment", "--robe", "--classic")
    invoke("stats", "--html", "page.html")
    invoke("convert", "dataset", "--to", "labelme", "--out", "back")
    invoke("convert", "back", "--out", "again")
    assert len(samples_of("again")["p0"].annotation) == 0


@pytest.mark.parametrize(
    ("in_file", "in_shape"),
    [
        ({}, {"difficult": True}),
        ({}, {"attributes": {"mudra": "earth"}}),
        ({}, {"shape_type": "circle"}),
        ({}, {"description": "unsure"}),
        ({"checked": True}, {}),
        ({"description": "ask the curator"}, {}),
        ({"flags": {"wrathful": True}}, {}),
    ],
)
def test_any_edit_protects_a_prediction_and_mere_saving_does_not(in_file, in_shape):
    document = json.loads(labelme.dump(painting(0)[1], SCHEMA, "a.jpg", True))
    document |= {"version": "4.0.2", "checked": False, "description": ""}
    for shape in document["shapes"]:
        shape |= {"difficult": False, "attributes": {}, "kie_linking": []}
    assert labelme.is_untouched_prediction(document)
    document["shapes"][0] |= in_shape
    assert not labelme.is_untouched_prediction(document | in_file)


def test_an_empty_prediction_is_no_background(source):
    (source / "p0.json").write_bytes(labelme.dump(limbs(size_wh=painting(0)[1].size_wh), SCHEMA, "p0.jpg", True))
    invoke("convert", source)
    assert "p0" not in samples_of()


@pytest.mark.parametrize("how", ["renamed", "saved again", "saved again and alone"])
def test_augmented_copies_that_come_back_are_never_held_out(source, how):
    invoke("convert", source, "--out", "first")
    invoke("augment", "first", "--classic")
    Path("back").mkdir()
    for number, image in enumerate(Path("first/images/augmented").iterdir()):
        stem = f"copy{number}" if how == "renamed" else image.stem
        if how == "renamed":
            shutil.copy(image, f"back/{stem}.jpg")
        else:
            Image.open(image).save(f"back/{stem}.jpg", comment=b"")
        labels = painting(int(image.stem[1:].partition("_")[0]))[1]
        Path(f"back/{stem}.json").write_bytes(labelme.dump(labels, SCHEMA, f"{stem}.jpg"))
    invoke("convert", "back", *([] if "alone" in how else [source]), *HALF)
    held_out = [stem for stem, split in splits_of().items() if split != "train"]
    assert len(held_out) == (0 if "alone" in how else 8) and all(stem[1:].isdigit() for stem in held_out)
