import json
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml
from helpers import SCHEMA, document_of, invoke, painting, save_painting

import thangka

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
    thangka.predict("唐卡", out="predicted")
    files = [path for folder in ("唐卡", "exported", "predicted") for path in Path(folder).glob("[!.]*.json")]
    assert len(files) == 3
    done = subprocess.run([sys.executable, "-c", LOAD_IN_LABELME, *files], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for path, loaded in zip(files, json.loads(done.stdout), strict=True):
        written = json.loads(path.read_bytes())["shapes"]
        assert loaded and loaded == [[shape["label"], shape["points"], shape["group_id"]] for shape in written]


@pytest.mark.skipif(sys.platform == "win32", reason="stands a shell script in for Labelme")
def test_annotate_opens_predictions_with_their_images(source, tmp_path, monkeypatch):
    Path("found").mkdir()
    Path("found/p0.json").write_text(json.dumps(document_of(painting(0)[1], "../labelme/p0.jpg")))
    Path("fake").write_text('#!/bin/sh\necho "$1 $2 $3" > arguments; cp "$5" settings.yaml')
    Path("fake").chmod(0o755)
    monkeypatch.setattr(shutil, "which", lambda *_, **__: str(tmp_path / "fake"))
    invoke("annotate", "found")
    assert Path("arguments").read_text().split() == [str(source), "--output", str(tmp_path / "found")]
    settings = yaml.safe_load(Path("settings.yaml").read_text())
    (pattern,) = settings["label_flags"]
    assert [label for label in settings["labels"] if re.match(pattern, label)] == SCHEMA.joint_names
