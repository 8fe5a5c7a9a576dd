"""What a release stored must open in every later one. Add to tests/stored when a format's version rises."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import contents, edit, invoke, painting, save_painting
from PIL import Image

from mythpose.evaluation.metrics import score
from mythpose.predictor import Predictor
from mythpose.weights.choice import STARTER, STARTER_REFINER, STARTER_SMALL
from thangka_data.dataset.folder import load_augmented

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def stored():
    shutil.copytree(STORED / "dataset-1", "dataset")


def test_a_dataset_of_version_1(stored):
    counts = json.loads(invoke("stats", "--json", "--html", "page.html").stdout)
    assert [split["images"] for split in counts["splits"].values()] == [1, 1, 1, 1]
    invoke("augment", "--wear")
    assert "3 images (1 train, 1 val, 1 test)" in invoke("convert", "dataset", "--out", "again").output


@pytest.mark.parametrize("first", ["stats", "augment --wear"])
def test_version_1_is_migrated_whole(stored, first):
    """Its sources come back at another place, saved again but for the one in train."""
    invoke("convert", "dataset", "--to", "labelme", "--out", "labelme")
    Image.open("labelme/synth-0-00000.jpg").save("labelme/synth-0-00000.jpg", quality=70)
    rows = ["synth-0-00000.jpg,test,yes,,torn", "synth-0-00001.jpg,val,,set,", "synth-0-00002.jpg,train,,,"]
    Path("dataset/splits.csv").write_text("\n".join(["image,split,pinned,group,note", *rows]))
    invoke(*first.split())
    copy = Path("dataset/images/augmented/synth-0-00002_aug1.jpg").read_bytes()
    save_painting("batch2", "new", 0)
    assert "would lose 3 paintings" in invoke("convert", "batch2", status=1).output
    invoke("convert", "labelme")
    assert [line.rpartition(",")[0] for line in Path("dataset/splits.csv").read_text().splitlines()[1:]] == rows
    assert [sample.path.read_bytes() for sample in load_augmented(Path("dataset"))] == [copy]
    assert json.loads(Path("dataset/thangka-manifest.json").read_text())["version"] == 2
    assert "0 written, 3 unchanged" in invoke("convert").output


def test_an_edit_to_version_1_is_not_overwritten(stored):
    invoke("convert", "dataset", "--to", "labelme", "--out", "labelme")
    edit("dataset/annotations/person_keypoints_val.json", lambda file: file["annotations"][0].update(figure_id=7))
    assert "person_keypoints_val.json was edited" in invoke("convert", "labelme", status=1).output


def test_a_dataset_of_version_2():
    shutil.copytree(STORED / "dataset-2", "dataset")
    counts = json.loads(invoke("stats", "--json").stdout)
    assert [split["images"] for split in counts["splits"].values()] == [3, 1, 1, 3]
    before = contents("dataset")
    invoke("convert", "dataset", "--to", "labelme", "--out", "labelme")
    assert "Unreviewed predictions in train: 1" in invoke("convert").output
    after = contents("dataset")
    assert after.keys() == before.keys() | {"README.md"}
    assert all(after[path] == before[path] for path in before if not path.startswith(("masked/images", "thangka-")))


def test_newer_versions_are_refused(stored):
    edit("dataset/annotations/person_keypoints_val.json", lambda file: file["info"].update(thangka_format=3))
    assert "upgrade" in invoke("stats", status=1).output
    edit("dataset/thangka-manifest.json", lambda manifest: manifest.update(version=3))
    assert "dataset was written by a newer thangka" in invoke("augment", "--wear", status=1).output


def test_the_starter_finds_limbs():
    predictor, pictures = Predictor.load(), [painting(number, 640) for number in range(10)]
    scores = score([truth for _, truth in pictures], [predictor(pixels) for pixels, _ in pictures], predictor.schema)
    assert scores["box_map50"] > 85 and scores["oks"] > 80
    assert (
        STARTER.stat().st_size < 50e6 and max(path.stat().st_size for path in (STARTER_SMALL, STARTER_REFINER)) < 10e6
    )
