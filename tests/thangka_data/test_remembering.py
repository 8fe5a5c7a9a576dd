"""A dataset remembers its sources, its options and its paintings, and no edit to it is lost."""

import csv
import errno
import os
import shutil
from pathlib import Path

import pytest
from helpers import contents, edit, invoke, samples_of, save_painting, splits_of
from PIL import Image

SPLITS_FILE, TRAIN_FILE = Path("dataset/splits.csv"), Path("dataset/annotations/person_keypoints_train.json")


def rows(dataset="dataset"):
    with open(f"{dataset}/splits.csv", encoding="utf-8-sig") as file:
        return {row["image"]: row for row in csv.DictReader(file)}


def save_rows(changes):
    edited = [row | changes.get(name, {}) for name, row in rows().items()]
    with SPLITS_FILE.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in edited for key in row)))
        writer.writeheader()
        writer.writerows(edited)


def without_source(table):
    return {name: {key: cell for key, cell in row.items() if key != "source_file"} for name, row in table.items()}


def in_train():
    return [name for name, row in rows().items() if row["split"] == "train"]


@pytest.fixture
def annotated(source, dataset):
    """The rows, with a pin, a group and a note."""
    pinned, first, second = in_train()[:3]
    save_rows({pinned: {"split": "test", "note": "torn"}, first: {"group": "set"}, second: {"group": "set"}})
    invoke("convert", source)
    return without_source(rows())


@pytest.mark.parametrize("fast", [(), ("--fast",)])
def test_moved_and_saved_again(source, fast):
    invoke("convert", source, *fast)
    save_rows({"p3.jpg": {"pinned": "yes", "note": "torn"}})
    before = without_source(rows())
    for path in source.rename("moved").glob("*.jpg"):
        Image.open(path).save(path, quality=70)
    for suffix in (".jpg", ".json"):
        Path(f"moved/p3{suffix}").rename(f"moved/renamed{suffix}")
    invoke("convert", "moved", *fast)
    before["renamed.jpg"] = before.pop("p3.jpg") | {"image": "renamed.jpg"}
    assert without_source(rows()) == before and rows()["p1.jpg"]["source_file"] == "moved/p1.json"


@pytest.mark.parametrize("options", ["--max-side 160", "--mask-ignored"])
def test_to_labelme_and_back(source, annotated, options):
    corner = {"label": "ignore", "points": [[0, 0], [999, 999]], "shape_type": "rectangle"}
    edit(source / "p0.json", lambda document: document["shapes"].append(corner))
    invoke("convert", source, *options.split())
    invoke("convert", "dataset", "--to", "labelme", "--out", "back")
    assert "--replace" in invoke("convert", "back", status=1).output
    invoke("convert", "back", "--replace")
    assert without_source(rows()) == annotated


def test_a_painting_that_is_left_out_keeps_its_row(source, annotated):
    (stem,) = (name[:-4] for name, row in annotated.items() if row["note"])
    shutil.move(source / f"{stem}.json", "aside.json")
    invoke("convert", source)
    assert stem not in samples_of() and without_source(rows()) == annotated
    shutil.move("aside.json", source / f"{stem}.json")
    invoke("convert", source)
    assert splits_of()[stem] == "test" and without_source(rows()) == annotated


def test_options_and_sources_are_remembered_until_undone(source, monkeypatch):
    schema = (Path(__file__).parents[2] / "thangka_data/core/thangka.yaml").read_text()
    Path("schema.yaml").write_text(schema.replace("parts:\n", "parts:\n  - {name: halo, joints: [top]}\n", 1))
    invoke("convert", source, "--schema", "schema.yaml", "--max-side", 128, "--mask-ignored")
    before = contents("dataset")
    Path("schema.yaml").unlink()
    assert "0 written" in invoke("convert", source).output and contents("dataset") == before
    save_painting(source, "new", 30)
    with monkeypatch.context() as patch:
        patch.chdir(source)
        invoke("convert", "--out", "../dataset")
    assert max(samples_of()["new"].annotation.size_wh) == 128 and samples_of()["new"].annotation.classes.min() == 1
    invoke("convert", "--schema", "default", "--max-side", 0, "--no-mask-ignored")
    assert max(samples_of()["new"].annotation.size_wh) == 256 and samples_of()["new"].annotation.classes.min() == 0


def test_a_source_is_dropped_only_on_request(source, dataset):
    save_painting("batch2", "new", 30)
    invoke("convert", "batch2")
    assert len(samples_of()) == 13
    before = contents(".") | {"cache": Path("dataset/.thangka/cache.sqlite").read_bytes()}
    assert "removed: p11.jpg" in invoke("convert", "batch2", "--replace", "--dry-run").output
    assert contents(".") | {"cache": Path("dataset/.thangka/cache.sqlite").read_bytes()} == before
    source.rename("unmounted")
    for _ in ("gone", "empty"):
        assert "would lose 12 paintings" in invoke("convert", status=1).output
        source.mkdir(exist_ok=True)
    invoke("convert", "batch2", "--replace")
    assert list(samples_of()) == ["new"] and list(rows()) == ["new.jpg"]


def test_a_dry_run_makes_no_dataset(source):
    assert "added: p0.jpg" in invoke("convert", source, "--dry-run").output
    assert not Path("dataset").exists()


def test_a_dataset_names_no_folder_above_its_sources(source, dataset):
    for path in filter(Path.is_file, dataset.rglob("*")):
        assert source.parent.name.encode() not in path.read_bytes(), path


def test_an_edit_that_waits_for_convert_is_not_ignored(source, dataset):
    save_rows({"p1.jpg": {"note": "torn"}})
    invoke("stats")
    save_rows({(moved := in_train()[0]): {"split": "test"}})
    for line in ("stats", "augment --wear"):
        assert "have not moved yet" in invoke(*line.split(), status=1).output
    invoke("convert", "dataset", "--out", "passed-on")  # for someone who lacks the sources
    assert rows("passed-on")[moved]["split"] == "test" and rows("passed-on")["p1.jpg"]["note"] == "torn"


def test_edits_that_cannot_be_honoured_are_refused(source, dataset):
    original, (first, second) = SPLITS_FILE.read_text(), in_train()[:2]
    for changes, words in [
        ({first: {"split": ""}}, "must be train, val or test"),
        ({first: {"source_file": "other.json"}}, "written by convert"),
        ({first: {"split": "val", "group": "a"}, second: {"split": "test", "group": "a"}}, "give them one split"),
    ]:
        save_rows(changes)
        before = contents(dataset)
        assert words in invoke("convert", source, status=1).output and contents(dataset) == before
        SPLITS_FILE.write_text(original)
    SPLITS_FILE.write_text("".join(original.splitlines(keepends=True)[:-2]))
    assert "lacks the rows of 2 images" in invoke("convert", source, status=1).output
    invoke("convert", "--replace")
    assert SPLITS_FILE.read_text() == original


def test_an_edited_coco_file_is_never_overwritten(source, dataset):
    TRAIN_FILE.write_bytes(TRAIN_FILE.read_bytes().replace(b"\n", b"\r\n"))
    invoke("convert", source)
    edit(TRAIN_FILE, lambda document: document["annotations"].pop(0))
    before = contents(dataset)
    assert "was edited" in invoke("convert", source, status=1).output and contents(dataset) == before
    TRAIN_FILE.unlink()
    invoke("convert", source)
    assert len(samples_of()) == 12


def test_a_file_held_open_by_a_spreadsheet(source, dataset, monkeypatch):
    def as_on_windows(old, new, replace=os.replace):
        if Path(new).name == "splits.csv":
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(old, new)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", as_on_windows)
        invoke("convert", source)
        save_painting(source, "new", 30)
        before = contents(dataset)
        assert "close it" in invoke("convert", source, status=1).output and contents(dataset) == before
    save_rows({"p1.jpg": {"note": "saved afterwards"}})
    invoke("convert", source)
    assert rows()["p1.jpg"]["note"] == "saved afterwards" and "new.jpg" in rows()


def test_a_file_saved_while_convert_runs(source, dataset, monkeypatch):
    def saving(*_, usage=shutil.disk_usage(".")):  # noqa: B008
        save_rows({"p1.jpg": {"note": "saved meanwhile"}})
        return usage

    save_painting(source, "new", 30)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", saving)
        assert "run the command again" in invoke("convert", source, status=1).output
    invoke("convert", source)
    assert rows()["p1.jpg"]["note"] == "saved meanwhile"


def test_an_interrupted_export_finishes_and_keeps_edits(source, monkeypatch):
    def dying(old, new, calls=iter(range(7)), replace=os.replace):  # noqa: B008
        if next(calls, None) is None:
            raise KeyboardInterrupt
        replace(old, new)

    invoke("convert", source, "--to", "labelme", "--out", "whole")
    line = "convert", source, "--to", "labelme", "--out", source / "cut"
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", dying)
        invoke(*line, status=1)
    edit(source / "cut/p0.json", lambda document: document["shapes"].pop())
    edited = (source / "cut/p0.json").read_bytes()
    invoke(*line)
    assert contents(source / "cut") == contents("whole") | {"p0.json": edited}
    (source / "cut/p1.jpg").write_bytes(b"another picture")
    assert "never overwritten" in invoke(*line, status=1).output
