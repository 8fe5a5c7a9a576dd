import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import contents, edit, invoke, samples_of, save_painting, splits_of

from thangka_data.dataset import change
from thangka_data.dataset.folder import load_split
from thangka_data.dataset.lock import changing, reading
from thangka_data.dataset.stored_fingerprints import stored_fingerprints
from thangka_data.errors import ThangkaError


def drop_last_shape(document):
    document["shapes"].pop()


def test_only_what_changed_is_redone(source, dataset):
    sources = contents(source)
    assert "0 written, 12 unchanged" in invoke("convert", source).output
    assert contents(source) == sources
    edit(source / "p3.json", drop_last_shape)
    (source / "p4.json").unlink()
    (dataset / "images/train/mine.txt").write_text("mine")
    output = invoke("convert", source).output
    assert "1 written, 10 unchanged, 1 removed" in output and "1 with no annotation file" in output
    assert not list(dataset.glob("*/*/p4.*")) and (dataset / "images/train/mine.txt").exists()


def test_a_bad_file_is_left_out_and_the_rest_convert(source):
    edit(source / "p3.json", lambda document: document["shapes"][0].update(label="haed"))
    assert "p3.json: shape 0: unknown label 'haed'; did you mean 'head'?" in invoke("convert", source, status=1).output
    assert len(samples_of()) == 11


def test_names_that_collide_stay_with_their_paintings(source, dataset):
    first = samples_of()["p1"].path.read_bytes()
    save_painting(source / "a", "P1", 20, ".png")
    save_painting(source / "a", "=唐卡 ཐང་ཀ", 21)
    for _ in range(2):
        invoke("convert", source)
    assert samples_of()["p1"].path.read_bytes() == first
    assert {"P1-2", "=唐卡 ཐང་ཀ"} < samples_of().keys()
    assert "\n'=唐卡" in (dataset / "splits.csv").read_text(encoding="utf-8")


def test_augmented_copies_go_with_their_paintings(source, dataset):
    invoke("augment", "--wear")
    edited, touched = [stem for stem, split in splits_of().items() if split == "train"][:2]
    edit(source / f"{edited}.json", drop_last_shape)
    os.utime(source / f"{touched}.jpg")
    invoke("convert", source)
    left = {sample.augmentation["source"] for sample in load_split(dataset, "augmented")[1]}
    assert len(left) == len(os.listdir(dataset / "images/augmented")) == 9
    assert f"{touched}.jpg" in left and f"{edited}.jpg" not in left


@pytest.mark.parametrize("out", ["labelme/dataset", "labelme", "."])
def test_out_inside_or_above_a_source(source, out):
    before = contents(source)
    for _ in range(2):
        invoke("convert", source, "--out", out)
        assert len(samples_of(out)) == 12
    assert before.items() <= contents(source).items()


def test_files_of_others_are_never_replaced(source):
    Path("dataset").mkdir()
    Path("dataset/data.yaml").write_text("mine")
    assert "not written by thangka" in invoke("convert", source, status=1).output
    assert contents("dataset") == {"data.yaml": b"mine"}


def test_a_manifest_cannot_delete_outside_the_dataset(source, dataset):
    edit(dataset / "thangka-manifest.json", lambda m: m["files"].update({"images/train/../../../labelme/x.txt": []}))
    (source / "x.txt").write_text("mine")
    invoke("convert", source)
    assert (source / "x.txt").exists()


@pytest.mark.parametrize("survived", [0, 1, 2, 4, 8, 10])
def test_an_interrupted_change_is_finished_or_forgotten(source, dataset, monkeypatch, survived):
    before, calls, replace = set(samples_of()), iter(range(survived)), os.replace
    (source / "p0.json").unlink()
    save_painting(source, "new", 30)

    def dying(*paths):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        replace(*paths)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", dying)
        invoke("convert", source, status=int(survived < 10))
    assert set(samples_of()) == (before - {"p0"} | {"new"} if survived else before)
    assert all(sample.path.is_file() for sample in samples_of().values())
    assert {path.stem for path in dataset.glob("labels/*/*")} == set(samples_of())


def test_a_full_disk_leaves_the_dataset_as_it_was(source, dataset, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = contents(dataset)
    save_painting(source, "new", 30)
    monkeypatch.setattr(change.Change, "write", full)
    assert "No space left" in invoke("convert", source, status=1).output
    none_free = shutil.disk_usage(".")._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: none_free)
    assert "MB are free" in invoke("convert", source, status=1).output
    assert contents(dataset) == before


def test_one_writer_at_a_time(source, dataset):
    with changing(dataset):
        assert "another thangka command" in invoke("convert", source, status=1).output


def test_nothing_changes_under_readers_who_share_the_dataset(source, dataset):
    other_reader = "import sys, thangka_data.dataset.lock as m\nwith m.reading(m.Path('dataset'), True): pass"
    with reading(dataset, training=True), reading(dataset):
        assert subprocess.run([sys.executable, "-c", other_reader]).returncode == 0
        for line in ("convert", "augment --wear"):
            assert "such as train, is using it" in invoke(*line.split(), status=1).output
        invoke("stats")
    invoke("convert")
    with changing(dataset), pytest.raises(ThangkaError, match="is changing it"), reading(dataset):
        pass


def test_a_dataset_that_cannot_hold_a_lock_can_be_read(dataset):
    shutil.rmtree(dataset / ".thangka")
    (dataset / ".thangka").touch()  # permissions would not stop root
    with reading(dataset, training=True):
        assert len(samples_of()) == 12


def test_fingerprints_are_kept_for_other_commands(source, dataset):
    assert stored_fingerprints(dataset).keys() == {f"p{number}.jpg" for number in range(12)}
    shutil.rmtree(dataset / ".thangka")
    assert stored_fingerprints(dataset) == {} and not (dataset / ".thangka").exists()


def test_masking_greys_ignore_regions_and_spares_limbs(source, dataset):
    whole = {"label": "ignore", "points": [[0, 0], [999, 999]], "shape_type": "rectangle"}
    edit(source / "p0.json", lambda document: document["shapes"].append(whole))
    invoke("convert", source, "--mask-ignored")
    sample = samples_of()["p0"]
    pixels, (x1, y1, x2, y2) = sample.read().pixels, sample.annotation.boxes_xyxy[-1].astype(int)
    assert (pixels[:8, :8] == 114).all() and pixels[y1:y2, x1:x2].std() > 15
