import base64
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from helpers import (
    ARM,
    HEAD,
    LEG,
    SCHEMA,
    assert_same_limbs,
    document_of,
    edit,
    fan,
    invoke,
    limbs,
    painting,
    samples_of,
    splits_of,
)
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pycocotools.coco import COCO

import thangka
from thangka_data.formats import coco, labelme, own_coco, yolo
from thangka_data.formats.dataset_layout import SPLITS

PERSON = {"nose": (100, 30), "left_eye": (105, 25), "right_eye": (95, 25)} | {
    f"{side}_{name}": (100 + sign * x, y)
    for side, sign in (("left", 1), ("right", -1))
    for name, x, y in [
        *(("ear", 12, 28), ("shoulder", 25, 55), ("elbow", 40, 90), ("wrist", 45, 120)),
        *(("hip", 15, 120), ("knee", 18, 160), ("ankle", 20, 195)),
    ]
}


@given(st.integers(0, 500), st.tuples(st.integers(300, 20_000), st.integers(300, 20_000)))
def test_round_trips(number, size):
    truth = painting(number)[1].resized(size)
    layout = yolo.parse_settings(yaml.safe_load(yolo.dump_settings(SCHEMA, dict.fromkeys(SPLITS, ""))), SCHEMA)
    (from_coco,) = coco.parse(json.loads(b"".join(coco.dump([({"file_name": "a"}, truth)], SCHEMA))), SCHEMA)
    from_labelme = labelme.parse(document_of(truth), SCHEMA)
    for draft in (from_coco, from_labelme, yolo.parse(yolo.dump(truth).decode(), size, layout, SCHEMA)):
        assert_same_limbs(draft.annotation(size, 10), truth)
    for draft in (from_coco, from_labelme):
        np.testing.assert_allclose(np.reshape(draft.ignored, (-1, 4)), truth.ignore_xyxy, atol=0.02)


@pytest.mark.parametrize("part", ["", "data.yaml"])
def test_our_datasets_read_back_with_their_splits(dataset, part):
    invoke("convert", dataset / part, "--out", "again")
    assert splits_of("again") == splits_of()
    for stem, sample in samples_of("again").items():
        assert_same_limbs(sample.annotation, painting(int(stem[1:]))[1])


def test_consumers_get_what_they_expect(dataset):
    loaded = COCO(dataset / "annotations/person_keypoints_train.json")
    assert min(loaded.anns) == 1 and sorted(loaded.cats) == [1, 2, 3, 4]
    assert all((dataset / "images/train" / image["file_name"]).is_file() for image in loaded.imgs.values())
    settings = yaml.safe_load((dataset / "data.yaml").read_text())
    assert "path" not in settings and settings["flip_idx"] == [1, 0, *range(2, 10)]
    rows = np.vstack([np.loadtxt(path) for path in dataset.glob("labels/*/*.txt")])
    shares = np.hstack([rows[:, 1:5], rows[:, 5::3], rows[:, 6::3]])
    assert rows.shape[1] == 35 and shares.min() >= 0 and shares.max() <= 1


def save_people(form, points):
    Path("in").mkdir()
    Image.fromarray(painting(0)[0]).resize((200, 220)).save("in/a.jpg")
    if form == "coco":
        values = [value for xy in points.values() for value in (*xy, 2)]
        document = {
            "images": [{"id": 5, "file_name": "a.jpg"}],
            "categories": [{"id": 1, "name": "person", "keypoints": list(points)}],
            "annotations": [{"image_id": 5, "category_id": 1, "bbox": [40, 10, 120, 200], "keypoints": values}],
        }
    else:
        shapes = [{"label": name, "points": [xy], "shape_type": "point"} for name, xy in points.items()]
        box = {"label": "person", "points": [[40, 10], [160, 210]], "shape_type": "rectangle"}
        document = {"imagePath": "a.jpg", "shapes": [box, *shapes]}
    Path("in/a.json").write_text(json.dumps(document))
    invoke("convert", "in")
    return samples_of()["a"].annotation


@pytest.mark.parametrize("form", ["coco", "labelme"])
def test_people_split_into_limbs(form):
    found = save_people(form, PERSON)
    assert np.bincount(found.classes).tolist() == [1, 1, 2, 2]
    assert found.keypoints[found.classes == ARM][0, 4:7, :2].tolist() == [[125, 55], [140, 90], [145, 120]]
    assert found.unlabelled_joints == {3} and not found.unlabelled_parts


def test_parts_that_a_source_lacks_are_listed_and_survive_labelme():
    found = save_people("coco", {name: xy for name, xy in PERSON.items() if xy[1] > 40})
    assert found.unlabelled_parts == {HEAD}
    invoke("convert", "dataset", "--to", "labelme", "--out", "back")
    invoke("convert", "back", "--out", "again")
    assert samples_of("again")["a"].annotation.unlabelled_parts == {HEAD}


def test_coco_with_a_joint_list_for_each_category():
    truth = painting(0)[1]
    document = json.loads(b"".join(coco.dump([({"file_name": "a"}, truth)], SCHEMA)))
    for category, part in zip(document["categories"], SCHEMA.parts):
        slots = [slot for slot in part.slots if SCHEMA.joint_names[slot] != "wrist"]
        category["keypoints"] = [SCHEMA.joint_names[slot] for slot in slots]
        for entry in document["annotations"]:
            if entry["category_id"] == category["id"]:
                entry["keypoints"] = np.reshape(entry["keypoints"], (-1, 3))[slots].ravel().tolist()
    assert next(coco.parse(document, SCHEMA)).unlabelled_joints == {SCHEMA.joint_names.index("wrist")}
    del document["categories"][LEG]
    document["annotations"] = [entry for entry in document["annotations"] if entry["category_id"] != LEG + 1]
    assert next(coco.parse(document, SCHEMA)).unlabelled_parts == {LEG}


@pytest.mark.parametrize("layout", ["ours", "indented", "shuffled"])
def test_our_coco_is_read_alike_in_blocks_and_whole(monkeypatch, layout):
    truths = [limbs(), *(painting(number)[1] for number in range(5)), limbs(), fan(40), limbs()]
    lines = b"".join(coco.dump([({"file_name": "a"}, truth) for truth in truths], SCHEMA)).decode().split("\n")
    if layout == "shuffled":
        lines[1:-3] = lines[1:-3][::-1]
    text = "\n".join(lines)
    Path("a.json").write_text(json.dumps(json.loads(text), indent=1) if layout == "indented" else text)
    monkeypatch.setattr(own_coco, "_BLOCK_BYTES", 4000)
    for found, truth in zip(own_coco.read_own(Path("a.json"), lambda found: found)[2], truths, strict=True):
        assert (len(found), len(found.ignore_xyxy)) == (len(truth), len(truth.ignore_xyxy))
        if len(truth):
            assert_same_limbs(found, truth, 0.011)


def test_any_source_is_read_without_a_dataset(source):
    embedded = base64.b64encode((source / "p1.jpg").read_bytes()).decode()
    edit(source / "p1.json", lambda document: document.update(imageData=embedded))
    (source / "p1.jpg").unlink()
    edit(source / "p2.json", lambda document: document["shapes"][0].update(label="haed"))
    (source / "p3.json").write_bytes(labelme.dump(painting(3)[1], SCHEMA, "p3.jpg", True))
    paintings = thangka.read(str(source))
    assert len(paintings) == 10 and paintings.left_out == {"with errors": 1, "unreviewed": 1}
    for found in paintings:
        pixels, truth = painting(int(found.path.stem[1:]))
        assert np.abs(found.image - pixels.astype(int)).mean() < 10
        assert_same_limbs(found.annotation, truth)
    result = thangka.convert(source)
    assert (result.counts["images"], result.counts["train"], len(result.changes)) == (10, 8, 10)
    assert json.dumps(result.as_dict()) and result.findings == thangka.check(source).findings == paintings.findings


def test_mpii():
    save_people("coco", PERSON)
    shutil.rmtree("dataset")
    legs = [
        PERSON[f"{side}_{name}"]
        for side, names in (("right", "ankle knee hip"), ("left", "hip knee ankle"))
        for name in names.split()
    ]
    person = {"image": "a.jpg", "center": [100, 110], "scale": 1, "joints": legs + [[0, 0]] * 10}
    Path("in/a.json").write_text(json.dumps([person | {"joints_vis": [1] * 6 + [0] * 10}]))
    invoke("convert", "in")
    found = samples_of()["a"].annotation
    assert found.classes.tolist() == [LEG, LEG] and found.keypoints[0, 9, :2].tolist() == [119, 194]


def test_another_schema():
    Path("in").mkdir()
    Image.new("RGB", (100, 100)).save("in/a.png")
    Path("schema.yaml").write_text("parts: [{name: 'no', joints: [tip, 'x: y']}]")
    shapes = [
        {"label": "no", "points": [[10, 10], [60, 60]], "shape_type": "rectangle"},
        {"label": "x: y", "points": [[20, 30]], "shape_type": "point"},
    ]
    Path("in/a.json").write_text(json.dumps({"imagePath": "a.png", "shapes": shapes}))
    invoke("convert", "in", "--schema", "schema.yaml")
    assert samples_of()["a"].annotation.keypoints.tolist() == [[[0, 0, 0], [20, 30, 2]]]
    assert yaml.safe_load(Path("dataset/data.yaml").read_text())["kpt_names"] == {0: ["tip", "x: y"]}
    Path("schema.yaml").write_text("parts: [{name: a, joint: [b]}]")
    assert "no key 'joint'" in invoke("convert", "in", "--schema", "schema.yaml", status=1).output
