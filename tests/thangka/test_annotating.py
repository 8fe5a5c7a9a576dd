import base64
import json
import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml
from helpers import SCHEMA, contents, edit, invoke, painting, save_painting

import thangka
from thangka_data.formats import labelme
from thangka_data.imaging.images import is_image_name
from thangka_data.review.worklist import make_worklist
from thangka_data.review.workspace import Workspace

# Labelme is GPL, so even the tests only run it as a process of its own.
LOAD_IN_LABELME = """
import json, sys
from labelme._label_file import read_label_file
shapes = [read_label_file(filename=name).shapes for name in sys.argv[1:]]
print(json.dumps([[[shape[key] for key in ("label", "points", "group_id")] for shape in file] for file in shapes]))
"""


@pytest.mark.skipif(not find_spec("labelme"), reason="needs the annotate extra")
def test_labelme_opens_every_kind_of_file_that_we_write():
    thangka.synth(out="唐卡", count=1, size=480, seed=1)
    save_painting("source", "p", 0)
    thangka.convert("source", out="exported", to="labelme")
    thangka.predict("唐卡", out="predicted", imgsz=320, refine="none")
    files = [path for folder in ("唐卡", "exported", "predicted") for path in Path(folder).glob("[!.]*.json")]
    assert len(files) == 3
    done = subprocess.run([sys.executable, "-c", LOAD_IN_LABELME, *files], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for path, loaded in zip(files, json.loads(done.stdout), strict=True):
        written = json.loads(path.read_bytes())["shapes"]
        assert loaded and loaded == [[shape["label"], shape["points"], shape["group_id"]] for shape in written]


def guess(file, image, number):
    folder, name = os.path.split(image)
    save_painting(folder, Path(name).stem, number, Path(name).suffix)
    Path(image).with_suffix(".json").unlink()
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    Path(file).write_bytes(labelme.dump(painting(number)[1], SCHEMA, os.path.relpath(image, Path(file).parent), True))


@pytest.fixture
def found():
    """Predictions for three scans of one name in two folders, with an overlay. Returns them in the queue's order."""
    guess("found/a.json", "east/a.jpg", 0)
    guess("found/a-2.json", "west/a.jpg", 1)
    guess("found/inner/a.json", "west/inner/a.png", 2)
    shutil.copy("east/a.jpg", "found/a.pose.jpg")
    Path("found/review.csv").write_text("image\n../west/inner/a.png\n../east/a.jpg\n../west/a.jpg\n")
    return [Path("found/inner/a.json"), Path("found/a.json"), Path("found/a-2.json")]


def tick(file):
    edit(file, lambda document: document["flags"].update(reviewed=True))


def read(file):
    return json.loads(Path(file).read_bytes())


@pytest.fixture
def sitting(monkeypatch):
    """Runs `annotate`, with `work(images, files, pass_on)` in place of Labelme, which lists images by name."""

    def run(folder, work=lambda *_: None):
        def stand_in(_program, shown, _settings, pass_on=None):
            images = sorted(path for path in shown.rglob("*") if is_image_name(path.name))
            work(images, [image.with_suffix(".json") for image in images], pass_on)
            return 0

        monkeypatch.setattr(shutil, "which", lambda *_, **__: "labelme")
        monkeypatch.setattr("thangka.annotating._run_labelme", stand_in)
        return thangka.annotate(folder)

    return run


@pytest.mark.parametrize("refused", [(), ("symlink", "link")])
def test_each_scan_opens_with_its_prediction_in_the_queues_order(found, sitting, refused, monkeypatch):
    def refuse(*_):
        raise PermissionError

    def work(images, files, pass_on):
        scans = [Path(name).read_bytes() for name in ("west/inner/a.png", "east/a.jpg", "west/a.jpg")]
        assert [image.read_bytes() for image in images] == scans
        for image, file, real in zip(images, files, found):
            assert read(file) == read(real) | {"imagePath": image.name}
        tick(files[0])
        pass_on()
        assert read(found[0]) == json.loads(before["found/inner/a.json"]) | {"flags": {"reviewed": True}}

    for name in refused:
        monkeypatch.setattr(os, name, refuse)
    before = contents(".")
    result = sitting("found", work)
    assert (result.saved, result.unfinished, result.findings) == (found[:1], found[1:], [])
    assert {name for name, _ in contents(".").items() ^ before.items()} == {"found/inner/a.json"}
    assert [file.path for file in make_worklist(Path("found")).files] == [*found[1:], found[0]]


def test_copying_has_a_limit(found, sitting, monkeypatch):
    monkeypatch.setattr("thangka_data.review.workspace._link_or_copy", lambda *_: 10**9)
    assert "only 2 were opened" in sitting("found").findings[0].message


def test_new_files_for_images_that_share_a_stem_and_files_that_embed_their_image(sitting):
    def work(images, files, _):
        assert len(images) == 3 and images[2].read_bytes() == b"pixels"
        for image, file in zip(images, files):
            file.write_bytes(labelme.dump(painting(0)[1], SCHEMA, image.name))

    for suffix in (".jpg", ".png"):
        save_painting("scans", "a", 0, suffix)
    Path("scans/a.json").rename("scans/b.json")
    edit("scans/b.json", lambda document: document.update(imagePath="", imageData=base64.b64encode(b"pixels").decode()))
    saved = sitting("scans", work).saved
    assert {file.stem: read(file)["imagePath"] for file in saved} == {"a_jpg": "a.jpg", "a_png": "a.png", "b": ""}
    assert labelme.embedded_image(read("scans/b.json")) == b"pixels"


def test_files_that_cannot_be_opened_are_named_and_left_alone(found, sitting):
    Path("east/a.jpg").unlink()
    save_painting("found", "broken", 3)
    Path("found/broken.json").write_text("{")
    Path("found/review.csv").write_text("not ours")
    result = sitting("found")
    assert [finding.kind for finding in result.findings] == ["missing-image", "json", "queue"]
    assert len(result.unfinished) == 2


def test_no_save_is_lost_and_none_overwrites_anothers(found, sitting):
    def work(_, files, pass_on):
        edit(found[0], lambda document: document["shapes"].pop())
        guess(found[1], "east/a.jpg", 5)
        tick(files[0])
        tick(files[1])
        files[2].write_text('{"shapes": [')
        pass_on()
        with pytest.raises(thangka.ThangkaError, match="another Labelme"):
            thangka.annotate("found")

    result = sitting("found", work)
    assert [read(file)["flags"]["reviewed"] for file in (*found, f"{found[0]}.unmerged")] == [False, True, False, True]
    assert [finding.kind for finding in result.findings] == ["conflict"] * 2
    assert Path(result.findings[1].file).read_text() == '{"shapes": ['


def test_a_file_is_deleted_only_if_labelme_deleted_it(found, sitting):
    sitting("found", lambda images, *_: shutil.rmtree(images[0].parent))
    sitting("found", lambda _, files, __: files[1].unlink())
    assert [file.exists() for file in found] == [True, False, True]


def test_saves_that_a_killed_run_left_behind_are_passed_on(found, sitting):
    killed = Workspace(Path("found"))
    killed.fill(make_worklist(Path("found")).files)
    tick(min(killed.path.glob("*.json")))
    assert sitting("found").unfinished == found[1:]


@pytest.mark.skipif(sys.platform == "win32", reason="stands a shell script in for Labelme")
def test_a_plain_folder_opens_as_it_is_with_our_labels(tmp_path, monkeypatch):
    save_painting("labelme", "a", 0)
    Path("fake").write_text('#!/bin/sh\necho "$1" > opened; cp "$3" settings.yaml')
    Path("fake").chmod(0o755)
    monkeypatch.setattr(shutil, "which", lambda *_, **__: str(tmp_path / "fake"))
    assert "saved 0 files" in invoke("annotate", "labelme").output
    assert Path("opened").read_text().strip() == str(tmp_path / "labelme")
    settings = yaml.safe_load(Path("settings.yaml").read_text())
    (pattern,) = settings["label_flags"]
    assert [label for label in settings["labels"] if re.match(pattern, label)] == SCHEMA.joint_names
