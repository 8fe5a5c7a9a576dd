"""What a release stored must open in every later one. Add to tests/stored when a format's version rises."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import edit, invoke, painting

from mythpose.evaluation.metrics import score
from mythpose.inference.engines import STARTER, STARTER_REFINER
from mythpose.predictor import Predictor

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def stored():
    shutil.copytree(STORED / "dataset-1", "dataset")


def test_a_dataset_of_version_1(stored):
    counts = json.loads(invoke("stats", "--json", "--html", "page.html").stdout)
    assert [split["images"] for split in counts["splits"].values()] == [1, 1, 1, 1]
    invoke("augment", "--wear")
    assert "3 images (1 train, 1 val, 1 test)" in invoke("convert", "dataset", "--out", "again").output


def test_newer_versions_are_refused(stored):
    edit("dataset/thangka-manifest.json", lambda manifest: manifest.update(version=2))
    assert "upgrade" in invoke("augment", "--wear", status=1).output
    edit("dataset/annotations/person_keypoints_val.json", lambda file: file["info"].update(thangka_format=2))
    assert "upgrade" in invoke("stats", status=1).output


def test_the_starter_finds_limbs():
    predictor, pictures = Predictor.load(), [painting(number, 640) for number in range(10)]
    scores = score([truth for _, truth in pictures], [predictor(pixels) for pixels, _ in pictures], predictor.schema)
    assert scores["box_map50"] > 85 and scores["oks"] > 80
    assert STARTER.stat().st_size < 15e6 and STARTER_REFINER.stat().st_size < 10e6
