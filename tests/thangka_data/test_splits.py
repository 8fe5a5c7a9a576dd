import json
import shutil
from pathlib import Path

import pytest
from helpers import SCHEMA, document_of, edit, invoke, painting, save_painting, splits_of
from PIL import Image, ImageEnhance

from thangka_data.formats import labelme

COPIES = {
    "resized": lambda image: image.resize((image.width * 3 // 4, image.height * 3 // 4)),
    "recoloured": lambda image: ImageEnhance.Color(ImageEnhance.Brightness(image).enhance(1.2)).enhance(0.3),
    "cropped": lambda image: image.crop((8, 5, image.width - 4, image.height - 12)),
}


def save_copy(folder, stem, number, how):
    pixels, annotation = painting(number)
    image = COPIES[how](Image.fromarray(pixels))
    image.save(folder / f"{stem}.jpg", quality=60)
    (folder / f"{stem}.json").write_text(json.dumps(document_of(annotation.resized(image.size), f"{stem}.jpg")))


def one_in(split):
    return next(stem for stem, own in splits_of().items() if own == split)


def rewrite(stem, line):
    lines = Path("dataset/splits.csv").read_text().splitlines()
    Path("dataset/splits.csv").write_text("\n".join(line if old.startswith(f"{stem}.") else old for old in lines))


@pytest.mark.parametrize("how", COPIES)
def test_copies_share_a_split_and_different_paintings_do_not_count(source, how):
    for number in range(12):
        save_copy(source, f"q{number}", number, how)
    assert json.loads(invoke("check", source, "--json").stdout)["warnings"] >= 12
    invoke("convert", source, "--val", 0.3, "--test", 0.3)
    splits = splits_of()
    assert all(splits[f"p{number}"] == splits[f"q{number}"] for number in range(12))
    assert len(set(splits.values())) == 3


def test_fast_finds_only_identical_files_and_says_so(source):
    save_painting(source, "same", 0)
    save_copy(source, "near", 1, "resized")
    report = json.loads(invoke("check", source, "--json", "--fast").stdout)
    assert [Path(f["file"]).stem for f in report["findings"] if f["kind"] == "duplicate"] == ["same"]
    assert "byte-identical" in report["notes"][0]


def test_splits_survive_additions_moves_and_absences(source, dataset):
    before, held = splits_of(), one_in("test")
    shutil.move(source / f"{held}.json", "aside.json")
    for number in range(12, 30):
        save_painting(source, f"p{number}", number)
    invoke("convert", source)
    shutil.move("aside.json", source / f"{held}.json")
    invoke("convert", source.rename("moved"))
    assert before.items() <= splits_of().items()


def test_kinds_are_balanced():
    kinds = {number: painting(number)[1].kind(SCHEMA) for number in range(60)}
    for number in kinds:
        save_painting("in", f"p{number}", number)
    invoke("convert", "in", "--val", 0.2, "--test", 0.2)
    splits = json.loads(invoke("stats", "--json").stdout)["splits"]
    assert [splits[name]["images"] for name in ("train", "val", "test")] == [36, 12, 12]
    for kind, number in splits["val"]["images_by_kind"].items():
        assert abs(number - 0.2 * list(kinds.values()).count(kind)) <= 1


def test_a_pin_moves_the_whole_group_and_outlasts_a_new_seed(source, dataset):
    stem = one_in("train")
    save_copy(source, "copy", int(stem[1:]), "resized")
    invoke("convert", source)
    rewrite(stem, f"{stem}.jpg, Test")
    for seed in (0, 1):
        invoke("convert", source, "--seed", seed)
        assert splits_of()[stem] == splits_of()["copy"] == "test"


def test_a_group_across_two_splits_moves_to_train(source, dataset):
    stems = {split: one_in(split) for split in ("val", "test")}
    for split, stem in stems.items():
        rewrite(stem, f"{stem}.jpg,{split},,details")
    assert "move to train" in invoke("convert", source).output
    assert {splits_of()[stem] for stem in stems.values()} == {"train"}


def test_the_file_as_a_european_spreadsheet_saves_it(source, dataset):
    stem = one_in("train")
    others = "".join(f"{other}.jpg;{split}\r\n" for other, split in splits_of().items() if other != stem)
    text = f"Image;Split;note\r\n{stem}.jpg;val;torn, faded\r\n{others};;\r\n"
    Path("dataset/splits.csv").write_text(text, "utf-8-sig")
    invoke("convert", source)
    assert f'{stem}.jpg,val,yes,,"torn, faded"' in Path("dataset/splits.csv").read_text()


@pytest.mark.parametrize(("line", "words"), [("p1.jpg,tset", "train, val or test"), ("zz.jpg,val", "no image")])
def test_a_bad_line_is_named(source, dataset, line, words):
    rewrite("p1", line)
    assert words in invoke("convert", source, status=1).output


def test_unreviewed_predictions_never_reach_validation(source):
    for number in range(1, 12):
        (source / f"p{number}.json").write_bytes(labelme.dump(painting(number)[1], SCHEMA, f"p{number}.jpg", True))
    edit(source / "p1.json", lambda document: document["flags"].update(reviewed=True))
    edit(source / "p2.json", lambda document: document["shapes"][0]["points"][0].__setitem__(0, 1))
    assert "9 unreviewed" in invoke("convert", source).output
    invoke("convert", source, "--unreviewed", "--val", 0.5)
    assert {splits_of()[f"p{number}"] for number in range(2, 12)} == {"train"}
