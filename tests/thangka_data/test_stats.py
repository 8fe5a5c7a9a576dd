import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ARM, SCHEMA, edit, invoke, painting, save_painting

import thangka
from thangka_data.formats import labelme


def tag(path, *names):
    edit(path, lambda document: document["flags"].update(dict.fromkeys(names, True), unticked=False))


def test_counts_of_a_dataset_and_of_its_source(source):
    tag(source / "p0.json", "robed", "pair")
    tag(source / "p1.json", "robed")
    invoke("convert", source, "--fast")
    counts = json.loads(invoke("stats", "--json").stdout)
    total, truths = counts["total"], [painting(number)[1] for number in range(12)]
    assert list(total["limbs_by_part"].values()) == np.bincount(np.hstack([t.classes for t in truths])).tolist()
    assert total["joints"]["elbow"]["hidden"] == sum((truth.keypoints[:, 5, 2] == 1).sum() for truth in truths)
    assert total["figures_by_kind"]["multi-armed"] == sum((truth.classes == ARM).sum() > 2 for truth in truths)
    assert total["images_by_tag"] == {"pair": 1, "robed": 2}
    assert counts["tags"]["robed"]["limbs"] == len(truths[0]) + len(truths[1])

    of_source = thangka.stats(source)
    assert (of_source.counts["total"], of_source.counts["tags"]) == (total, counts["tags"])
    assert "train" not in str(of_source) and "robed" in str(of_source)
    with pytest.raises(thangka.ThangkaError, match="no effect on a dataset"):
        thangka.stats(encoding="gbk")


def test_sources_are_counted_by_their_stated_splits_and_with_predictions():
    save_painting("train", "a", 0)
    save_painting("predicted", "b", 1)
    Path("predicted/b.json").write_bytes(labelme.dump(painting(1)[1], SCHEMA, "b.jpg", unreviewed=True))
    Path("predicted/broken.json").write_text("{")
    result = thangka.stats("train", "predicted")
    assert {split: counts["images"] for split, counts in result.counts["splits"].items()} == {"train": 1, "unsplit": 1}
    assert "1 unreviewed prediction" in str(result) and result.left_out == {"with errors": 1}
    assert [finding.kind for finding in result.findings] == ["json"]


def test_another_tools_coco_folder_is_a_source():
    save_painting("in", "a", 0)
    invoke("convert", "in", "--fast")
    os.makedirs("coco/annotations")
    shutil.copytree("dataset/images", "coco/images")
    edit(shutil.copy("dataset/annotations/person_keypoints_train.json", "coco/annotations"), lambda d: d.pop("info"))
    assert thangka.stats("coco").counts["splits"]["train"]["limbs"] == len(painting(0)[1])
