"""Damaged files of every kind that we read: each ends in a result or a message, never in a traceback."""

import json
import random
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
import torch
import yaml
from click.testing import CliRunner
from drawings import PETS, coco, labelme, read, save, shape, square, yolo, yolo_row
from helpers import SCHEMA, contents, invoke, painting, save_painting
from PIL import Image

import cli
from mythpose.models.checkpoints import save_checkpoint
from mythpose.models.model import Architecture, MythPose
from thangka_data.drafting.draft import draft_schema
from thangka_data.errors import ThangkaError

ROUNDS = 40
ODD = [
    None,
    True,
    -1,
    0,
    0.5,
    7,
    1e30,
    -1e300,
    2**63,
    "",
    "x",
    "../x",
    "\0",
    "头",
    [],
    [[]],
    [1],
    ["a", None],
    {},
    {"a": 1},
]


def places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from places(node[key])


def mutated(document, seed):
    """Each key is as likely to be hit as any other, however often it occurs."""
    document, rng, by_key = json.loads(json.dumps(document)), random.Random(seed), {}
    for node, key in places(document):
        by_key.setdefault(key if isinstance(key, str) else min(key, 2), []).append((node, key))
    node, key = rng.choice(rng.choice(list(by_key.values())))
    if rng.random() < 0.15:
        del node[key]
    else:
        node[key] = rng.choice(ODD)
    return document, f"{key!r} in {str(node)[:200]}"


def scrambled(data, seed):
    rng, data = random.Random(seed), bytearray(data)
    for _ in range(rng.choice([1, 3, 20])):
        data[min(rng.randrange(len(data)), rng.randrange(rng.choice([200, len(data)])))] = rng.randrange(256)
    return bytes(data[: rng.randrange(len(data))] if rng.random() < 0.2 else data)


def survives(change, *lines):
    for line in lines:
        result = CliRunner().invoke(cli.main, line.split())
        if not isinstance(result.exception, SystemExit | None):
            raise AssertionError(f"{line}, after {change}") from result.exception


@pytest.fixture
def small():
    for number in range(3):
        save_painting("labelme", f"p{number}", number)
    invoke("convert", "labelme", "--val", 0.3, "--test", 0)
    invoke("augment", "--wear")
    shutil.copytree("dataset", "clean")


def restore():
    shutil.rmtree("dataset")
    shutil.copytree("clean", "dataset")


@pytest.mark.parametrize(
    "path, lines",
    [
        ("labelme/p0.json", ["convert labelme --out new --fast", "stats new", "eval --predictions labelme"]),
        ("dataset/annotations/person_keypoints_train.json", ["check dataset", "stats --html a.html", "augment --robe"]),
        ("dataset/annotations/person_keypoints_augmented.json", ["stats --html a.html", "convert labelme"]),
        ("dataset/thangka-manifest.json", ["stats --html a.html", "augment --copies 0", "convert labelme"]),
        ("dataset/data.yaml", ["check dataset/data.yaml"]),
    ],
)
def test_values(small, path, lines):
    original = yaml.safe_load(Path(path).read_bytes()) if path.endswith("yaml") else json.loads(Path(path).read_bytes())
    for seed in range(ROUNDS):
        restore()
        document, change = mutated(original, seed)
        Path(path).write_text(json.dumps(document))
        sources = contents("labelme")
        survives(change, *lines)
        assert contents("labelme") == sources


EXPORTS = {
    "labelme": lambda: (
        labelme(
            *(square("dog", x, 0, x + 40, 90, group=1) for x in (0, 50)),
            shape("nose", 9, 9, group=1, flags={"visibility": 1}, description="1"),
            shape("cat", 100, 10, 150, 60, kind="line"),
        )
        + "/a.json"
    ),
    "coco": lambda: coco(
        {"dog": None, "cat": None, "default": ["nose", "tail"]},
        ("dog", [0, 0, 50, 50], None),
        ("cat", None, [60, 60, 2, 70, 70, 1]),
        ("default", None, [9, 9, 2, 20, 20, 2]),
    ),
    "yolo": lambda: yolo(
        yolo_row(0, (9, 9, 2), (20, 20, 1)),
        names=["dog"],
        kpt_shape=[2, 3],
        flip_idx=[1, 0],
        kpt_names={0: ["nose", "tail"]},
    ),
}


@pytest.mark.parametrize("form", EXPORTS)
def test_exports_of_other_tools(form):
    path = EXPORTS[form]()
    original = yaml.safe_load(Path(path).read_text())
    for seed in range(ROUNDS):
        save(path, mutated(original, seed)[0])
        found = read(path, PETS)
        assert found or found.findings or found.left_out
        with suppress(ThangkaError):
            draft_schema([Path(path)], "utf-8")


def test_schemas(small):
    for seed in range(ROUNDS):
        document, change = mutated(SCHEMA.document, seed)
        Path("schema.yaml").write_text(yaml.safe_dump(document))
        shutil.rmtree("new", ignore_errors=True)
        survives(change, "convert labelme --schema schema.yaml --out new --fast", "stats new")


@pytest.mark.parametrize("path", ["splits.csv", "labels/train/*.txt", ".thangka/cache.sqlite"])
def test_bytes(small, path):
    original = next(Path("dataset").glob(path))
    data = original.read_bytes()
    for seed in range(ROUNDS):
        restore()
        original.write_bytes(scrambled(data, seed))
        survives(seed, "check dataset/data.yaml" if "txt" in path else "convert labelme")


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".bmp", ".gif"])
def test_images(suffix):
    save_painting("labelme", "a", 0)
    image = Path("labelme/a.jpg")
    Image.fromarray(painting(0)[0]).save(f"a{suffix}")
    for seed in range(ROUNDS):
        image.write_bytes(scrambled(Path(f"a{suffix}").read_bytes(), seed))
        survives(seed, "check labelme")


def test_checkpoints():
    torch.manual_seed(0)
    save_painting("labelme", "a", 0)
    save_checkpoint(Path("good"), MythPose(Architecture(False, False, False, width=4), SCHEMA), 64)
    for seed in range(ROUNDS):
        Path("bad").write_bytes(scrambled(Path("good").read_bytes(), seed))
        survives(seed, "predict labelme --out found --weights bad")
    bad = bytearray(Path("good").read_bytes())
    bad[len(bad) // 2] ^= 1
    Path("bad").write_bytes(bad)
    assert "checksum" in invoke("predict", "labelme", "--out", "found", "--weights", "bad", status=1).output
