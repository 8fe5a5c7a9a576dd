import csv
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import ARM, HEAD, LEG, SCHEMA, TORSO, assert_same_limbs, contents, edit, limbs, save_painting

import thangka
from mythpose.inference.corrections import expect_corrections
from mythpose.predictor import Predictor
from thangka_data.imaging.images import probe

WHOLE = (TORSO, HEAD, ARM, ARM, LEG, LEG)


@pytest.fixture(scope="module")
def predictor():
    return Predictor.load("starter-small", "cpu", 320)


@pytest.fixture(autouse=True)
def loaded_once(predictor, monkeypatch):
    monkeypatch.setattr(Predictor, "load", lambda *_: predictor)


def scans(folder, **numbers):
    for stem, number in numbers.items():
        save_painting(folder, stem, number)
        Path(folder, f"{stem}.json").unlink()


def table(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def image_paths(folder="found"):
    return {path.name: json.loads(path.read_bytes())["imagePath"] for path in Path(folder).glob("*.json")}


def test_every_format(predictor):
    scans("scans", a=0)
    scans("scans/inner", a=1)
    result = thangka.predict("scans", out="found", formats=["labelme", "csv", "coco", "pictures"])
    for image, found in result.found.items():
        assert_same_limbs(found, alone := predictor(image))
        assert found.figures.tolist() == alone.figures.tolist()
    results = json.loads(Path("found/coco-results.json").read_text())
    assert len(results) == len(result.rows()) and {entry["file_name"] for entry in results} == {"a.jpg", "inner/a.jpg"}

    queue = table("found/review.csv")
    assert next(iter(queue[0])) == "image" and {row["file"] for row in queue} == {"a.json", "inner/a.json"}
    assert [row["image"] for row in queue] == [f"../{entry.image.as_posix()}" for entry in result.queue]
    assert float(queue[0]["expected_corrections"]) > float(queue[1]["expected_corrections"])
    assert queue[0]["reason"] in str(result)

    found, (first, *_) = result.found[Path("scans/a.jpg")], table("found/figures.csv")
    own = found.select(found.figures == 0)
    assert (first["image"], first["figure"]) == ("../scans/a.jpg", "0")
    assert [int(first[name]) for name in ("heads", "arms", "legs")] == [sum(own.classes == p) for p in (HEAD, ARM, LEG)]
    assert float(first["score"]) == pytest.approx(own.scores.mean(), abs=0.001)
    assert float(first["y2"]) == pytest.approx(own.boxes_xyxy[:, 3].max(), abs=0.1)
    assert len(table("found/figures.csv")) == len(result.figure_rows())
    assert probe("found/a.pose.jpg").size_wh[1] > 960  # the captions
    checked = thangka.check("found", fast=True)
    assert "passed-over" not in {finding.kind for finding in checked.findings}
    assert "with no annotation file" not in checked.left_out


def test_only_what_is_asked_for_and_the_queue():
    scans("scans", a=0)
    thangka.predict("scans/a.jpg", out="found", formats=["gradcam"])
    assert sorted(os.listdir("found")) == ["a.gradcam.jpg", "review.csv"]


def test_peoples_work_is_kept_and_finished_work_leaves_the_head_of_the_queue():
    scans("scans", a=0, b=1)
    save_painting("scans", "by_hand", 2)
    before = contents("scans")
    first = thangka.predict("scans", out="scans").queue[0].file
    assert contents("scans").items() > before.items()
    edit(first, lambda document: document.update(shapes=document["shapes"][1:], flags={"reviewed": True}))
    edited = first.read_bytes()
    result = thangka.predict("scans", out="scans")
    assert first.read_bytes() == edited and [finding.kind for finding in result.findings] == ["kept"] * 2
    assert [entry.reason == "already reviewed" for entry in result.queue] == [False, True, True]


@pytest.mark.parametrize("formats", [["labelme", "csv"], ["pictures", "csv"]])
def test_scans_of_one_name_keep_their_own_files_over_many_runs(formats):
    scans("east", a=0)
    scans("west", a=1)
    thangka.predict("east", out="found", formats=formats)
    thangka.predict("west", out="found", formats=formats)
    before = contents("found")
    assert len(before) == 4
    for name in ("review.csv", "figures.csv"):
        assert {row["image"] for row in table(f"found/{name}")} == {"../east/a.jpg", "../west/a.jpg"}
    thangka.predict("west/a.jpg", out="found", formats=formats)
    assert contents("found") == before


def test_files_find_their_images_without_the_queue_and_after_a_move():
    scans("east", a=0)
    scans("west", a=1)
    thangka.predict("east", out="found")
    Path("found/review.csv").unlink()
    thangka.predict("west", out="found")
    save_painting("east", "a", 2, ".png")
    thangka.predict("east", out="found")
    shutil.move("west", "north")
    thangka.predict("north", out="found")
    assert image_paths() == {"a.json": "../east/a.jpg", "a-2.json": "../north/a.jpg", "a_png.json": "../east/a.png"}
    assert len(table("found/review.csv")) == 3


def test_tables_that_went_through_a_spreadsheet():
    scans(".", **{"=唐卡": 0})
    scans("more", b=1)
    thangka.predict("=唐卡.jpg", out=".")
    assert table("review.csv")[0]["image"] == "./=唐卡.jpg"
    saved = "Image;expected_corrections;file;note\r\n./=唐卡.jpg;99,5;../x.json;ask\r\n;;;\r\n"
    Path("review.csv").write_text(saved, "utf-8-sig")
    thangka.predict("more", out=".")
    assert [(row["image"], row["note"]) for row in table("review.csv")] == [("./=唐卡.jpg", "ask"), ("more/b.jpg", "")]
    thangka.predict("=唐卡.jpg", out=".")
    assert {row["file"]: row["note"] for row in table("review.csv")} == {"./=唐卡.json": "ask", "b.json": ""}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("review.csv", "image,verdict\na.jpg,fine\n"),
        ("review.csv", "image,expected_corrections\na.jpg,many\n"),
        ("figures.csv", "image,figure,deity\na.jpg,0,Tara\n"),
    ],
)
def test_a_table_of_someone_elses_is_refused_before_any_work(name, text):
    scans(".", a=0)
    Path(name).write_text(text)
    before = contents(".")
    with pytest.raises(thangka.ThangkaError, match=name):
        thangka.predict("a.jpg", out=".", formats=["labelme", "csv"])
    assert contents(".") == before


def expected(*figures):
    """Each figure is its parts, and the score of each."""
    rows = [(number, part, score) for number, (parts, score) in enumerate(figures) for part in parts]
    numbers, parts, scores = np.reshape(rows, (-1, 3)).T
    found = limbs(*((int(part), (0, 0, 9, 9), []) for part in parts), scores=scores)
    return expect_corrections(replace(found, figures=numbers.astype(int)), SCHEMA, 0.25)


@pytest.mark.parametrize(
    ("figures", "corrections", "reason"),
    [
        ([(WHOLE, 0.99)], 0.06, "no doubts"),
        ([((*WHOLE, *[ARM] * 14), 0.6)], 8, "doubts about 8 of 20 limbs, mostly arms"),
        ([(WHOLE, 1), (WHOLE, 0.2)], 1.2, "a figure may be missing"),
        ([(WHOLE, 1), ([LEG] * 3, 0.2), (WHOLE, 0.01)], 0.6, "3 faint limbs left out, mostly legs"),
        ([((TORSO, HEAD, ARM, ARM, ARM), 1)], 1.5, "figure 0 has 3 arms, 0 legs"),
        ([], 6, "nothing found"),
    ],
)
def test_expected_corrections(figures, corrections, reason):
    assert expected(*figures) == (pytest.approx(corrections), reason)
