"""benchmarks/consumers.py tries these with Datumaro, MMPose and `datasets` themselves."""

import json
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml
from helpers import ARM, SCHEMA, assert_same_limbs, contents, edit, painting, samples_of
from pyarrow import parquet

import thangka
from thangka_data.formats import coco, cvat

IGNORE = {"label": "ignore", "points": [[0, 0], [30, 20]], "shape_type": "rectangle"}


@pytest.fixture
def tagged(source):
    edit(source / "p0.json", lambda file: (file["shapes"].append(IGNORE), file["flags"].update({"唐卡": True})))
    edit(source / "p1.json", lambda file: file.update(shapes=[], flags={"reviewed": True}))
    return source


def as_cvat_saves(document):
    """It keeps no keys of ours and no boxes, and numbers come back as floats."""
    document["info"] = {}
    for row in document["annotations"]:
        row["bbox"] = [0, 0, 0, 0]
        row["attributes"] = {k: float(v) if k == "figure" else v for k, v in row["attributes"].items()}
        row["attributes"] |= {"occluded": False}


def test_cvat_and_back(tagged):
    assert thangka.convert(tagged, out="cvat", to="cvat").counts == {"default": 12}
    file = Path("cvat/annotations/person_keypoints_default.json")
    declared = {label["name"]: label for label in json.loads(Path("cvat/labels.txt").read_text())}
    document = json.loads(file.read_text())
    for row in document["annotations"]:
        category = document["categories"][row["category_id"] - 1]
        label = declared[category["name"]]
        assert row["attributes"].keys() <= {attribute["name"] for attribute in label["attributes"]}
        assert [point["name"] for point in label["sublabels"]] == category["keypoints"]
    edit(file, as_cvat_saves)
    back = thangka.read("cvat")
    assert len(back) == 12 and not [finding for finding in back.findings if finding.severity == "error"]
    for old, new in zip(thangka.read(tagged), back):
        assert (new.path.name, new.split, new.tags) == (old.path.name, None, old.tags)
        assert np.array_equal(new.annotation.ignore_xyxy, old.annotation.ignore_xyxy)
        assert np.array_equal(new.annotation.figures, old.annotation.figures)
        if len(old.annotation):
            assert_same_limbs(new.annotation, old.annotation, 0.001)


def test_cvat_keeps_what_is_not_known_and_takes_edits():
    truth = replace(painting(0)[1], unlabelled_joints=frozenset([3]))
    ours = json.loads(b"".join(coco.dump([({"file_name": "a", "unreviewed": True}, truth)], SCHEMA)))
    document = cvat.from_coco(ours, SCHEMA)
    document["images"].append({"id": 9, "file_name": "added in CVAT"})
    (draft,) = coco.parse(cvat.to_coco(document), SCHEMA)
    assert draft.unreviewed and draft.unlabelled_joints == {3}
    document["annotations"][-1]["attributes"]["reviewed"] = True
    arm = next(row for row in document["annotations"] if row["category_id"] == ARM + 1)
    arm["keypoints"][-6:] = [250, 200, 2, 1, 2, 2]  # the corners, dragged past each other
    (draft,) = coco.parse(cvat.to_coco(document), SCHEMA)
    assert not draft.unreviewed and (1, 2, 250, 200) in [tuple(limb.box) for limb in draft.limbs]
    assert cvat.to_coco(ours) is ours


def test_a_dataset_goes_with_its_splits_and_copies(tagged):
    thangka.convert(tagged, fast=True)
    thangka.augment(classic=True, workers=1)
    counts = {"train": 10, "val": 1, "test": 1, "augmented": 10}
    for to in ("mmpose", "huggingface"):
        result = thangka.convert("dataset", out=to, to=to)
        assert result.counts == counts
        assert all(result.content_hash in Path(folder, "README.md").read_text() for folder in (to, "dataset"))

    config = runpy.run_path("mmpose/config.py")
    for dataset in (*config["train_dataloader"]["dataset"]["datasets"], config["val_dataloader"]["dataset"]):
        document = json.loads(Path("mmpose", dataset["ann_file"]).read_text())
        assert all(Path("mmpose", dataset["data_prefix"]["img"], i["file_name"]).exists() for i in document["images"])
        assert all(len(row["segmentation"][0]) == 8 for row in document["annotations"])
    joints = runpy.run_path("mmpose/metainfo.py")["dataset_info"]["keypoint_info"]
    assert [joints[slot]["swap"] for slot in range(3)] == ["right_eye", "left_eye", ""]

    settings = yaml.safe_load(Path("huggingface/README.md").read_text().split("---\n")[1])
    folders = [files["split"] for files in settings["configs"][0]["data_files"]]
    assert folders == ["train", "validation", "test", "augmented"]
    rows = {
        (folder, row["name"]): row
        for folder in folders
        for row in parquet.read_table(f"huggingface/{folder}/metadata.parquet").to_pylist()
    }
    for sample in samples_of().values():
        folder = sample.path.parent.name.replace("val", "validation")
        row = rows[folder, sample.path.name]
        assert Path("huggingface", folder, row["file_name"]).read_bytes() == sample.path.read_bytes()
        assert (row["limbs"]["keypoints"], row["tags"]) == (sample.annotation.keypoints.tolist(), list(sample.tags))
        assert len(row["ignore"]) == len(sample.annotation.ignore_xyxy)
        assert ([0, 0, 30, 20] in row["ignore"]) == (sample.path.stem == "p0")


def test_an_export_replaces_only_an_untouched_export(source):
    def export(**options):
        return thangka.convert(source, **{"out": "out", "to": "mmpose", "fast": True} | options)

    assert export(dry_run=True).counts == {"train": 10, "val": 1, "test": 1} and not Path("out").exists()
    export()
    assert export(val=0, test=0).counts == {"train": 12}
    assert not Path("out/images/val").exists() and runpy.run_path("out/config.py")["val_cfg"] is None
    for path in ("out/notes.txt", "out/config.py"):
        Path(path).write_text("mine")
        before = contents("out")
        with pytest.raises(thangka.ThangkaError, match=f"{Path(path).name} is not as an export left it"):
            export()
        assert contents("out") == before
    for out in (source / "out", "."):
        with pytest.raises(thangka.ThangkaError, match="sources are never written to"):
            export(out=out)
