import os
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import shapely
from helpers import (
    ARM,
    HEAD,
    LEG,
    SCHEMA,
    TORSO,
    assert_same_limbs,
    contents,
    invoke,
    limbs,
    painting,
    splits_of,
)
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from thangka_data.augment import pipeline
from thangka_data.augment.classic import Classic, ClassicSettings, Placement, apply_classic, choose_classic
from thangka_data.augment.recipe import Recipe
from thangka_data.augment.robe.placement import RobeSettings
from thangka_data.core.annotation import HIDDEN, VISIBLE, contains
from thangka_data.dataset.folder import load_split

ROBES = Recipe(RobeSettings()).prepared()[0]
WHOLE = Placement(0, (0, 0, 1, 1), 1, (0.5, 0.5))


@given(st.integers(0, 500))
def test_robes_cover_what_they_say(number):
    pixels, before = painting(number)
    (robed, after), done = ROBES.paint((pixels, before), SCHEMA, number)
    assert len(done["robes"]) == (np.isin(before.classes, (ARM, LEG)) & before.keypoints[..., 2].any(1)).sum()
    assert all(0.05 <= robe["r"] / before.size_wh[0] <= 0.1 for robe in done["robes"])
    assert np.array_equal(after.keypoints[..., :2], before.keypoints[..., :2])
    polygons = [shapely.Polygon(robe["polygon"]) for robe in done["robes"]]
    area = shapely.union_all(polygons)
    assert len({robe["texture"] for robe in done["robes"]}) <= 2 and area.geom_type == "Polygon"
    for row in np.flatnonzero(np.isin(before.classes, (ARM, LEG))):
        joints = before.keypoints[row, before.keypoints[row, :, 2] > 0, :2]
        widened = [
            shapely.MultiPoint([*(joints - (r, 0)), *np.add(joints, (r, 0))])
            for r in (one["r"] for one in done["robes"])
        ]
        assert any(polygon.buffer(0.5).contains(rule.convex_hull) for polygon, rule in zip(polygons, widened))
    faces, xy = before.boxes_xyxy[before.classes == HEAD], before.keypoints[..., :2]
    near_a_face = contains(faces[:, None, None] + (-2, -2, 2, 2), xy).any(0)
    covered = shapely.intersects_xy(area, xy[..., 0], xy[..., 1]) & ~near_a_face
    assert np.array_equal(
        after.keypoints[..., 2], np.where(covered, before.keypoints[..., 2].clip(0, 1), before.keypoints[..., 2])
    )
    changed = (robed != pixels).any(2)
    rows, columns = np.nonzero(changed)
    assert shapely.intersects_xy(area.buffer(6), columns, rows).all()
    assert not contains(faces[:, None], np.stack([columns, rows], 1) + 0.5).any()
    assert changed.sum() > 0.6 * area.intersection(shapely.box(0, 0, *before.size_wh)).area


def test_varied_robes_hide_just_the_joints_that_they_paint_over():
    recipe, shares = Recipe(RobeSettings(varied=True)).prepared()[0], []
    pixels, before = painting(0)
    before = replace(
        before, keypoints=np.where(before.keypoints[..., 2:] > 0, before.keypoints * (1, 1, 0) + (0, 0, VISIBLE), 0)
    )
    placed = before.keypoints[..., 2] > 0
    noise = np.random.default_rng(0).integers(256, size=pixels.shape, dtype=np.uint8)
    for seed in range(25):
        (robed, after), _ = recipe.paint((noise, before), SCHEMA, seed)
        hidden, changed = after.keypoints[placed, 2] == HIDDEN, (robed != noise).any(2)
        for (x, y), is_hidden in zip(before.keypoints[placed, :2].astype(int), hidden):
            assert (changed[y - 2 : y + 3, x - 2 : x + 3] == is_hidden).any()  # either, on the contour itself
        shares.append(hidden.mean())
    assert min(shares) < 0.5 * max(shares) and max(shares) < 0.8


def test_a_robe_has_the_colours_of_its_painting():
    pixels, labels = painting(0)
    sepia = (pixels.mean(2, keepdims=True) * (1, 0.8, 0.6)).astype(np.uint8)
    for seed in range(5):
        robed = ROBES.paint((sepia, labels), SCHEMA, seed)[0][0]
        red, _, blue = robed[(robed != sepia).any(2)].T.astype(float)
        assert np.abs(blue - 0.6 * red).mean() < 8


def test_a_slightly_larger_attendant_does_not_take_the_robes():
    figures = limbs((TORSO, (0, 100, 81, 250), [(40, 105)]), (TORSO, (160, 100, 240, 250), [(200, 105)]))
    figures.figures[1] = 1
    assert figures.central_figure(SCHEMA) == 1


def test_a_level_shin_gets_a_robe_r_wider_and_a_neighbour_is_hidden_not_robed():
    figures = limbs(
        (TORSO, (150, 50, 250, 190), [(200, 55)]),
        (LEG, (90, 180, 260, 220), [None, (100, 200), (250, 200)]),
        (ARM, (190, 190, 390, 390), [(380, 380), (300, 300), (200, 203)]),
    )
    figures.figures[2] = 1
    (_, after), done = ROBES.paint((np.zeros((400, 400, 3), np.uint8), figures), SCHEMA, 0)
    (robe,) = done["robes"]
    left, top, right, bottom = shapely.Polygon(robe["polygon"]).bounds
    assert (left, right) == pytest.approx((100 - robe["r"], 250 + robe["r"])) and bottom - top > 20
    assert after.keypoints[2, 4:7, 2].tolist() == [VISIBLE, VISIBLE, HIDDEN]


@given(st.integers(0, 10**6), st.integers(1, 3))
def test_markers_stay_under_joints(seed, rounds):
    rng, size = np.random.default_rng(seed), (401, 533)
    joints = rng.uniform(-8, 8, (3, 2)) + np.array([(130, 180), (270, 250), (180, 360)])
    rows, columns = np.mgrid[: size[1], : size[0]] + 0.5
    red = sum(255 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 128) for x, y in joints)
    marked = np.dstack([red, 0 * red, 0 * red]).round().astype(np.uint8)
    picture = marked, limbs((ARM, (100, 150, 300, 390), list(map(tuple, joints))), size_wh=size)
    settings = ClassicSettings(grayscale=0, jitter=0, mosaic=0.4 / rounds**3, cutmix=0, degrees=90, stretch=0.1)
    for _ in range(rounds):
        choice = choose_classic(0, 1, settings, rng)
        picture = apply_classic(choice, lambda _, picture=picture: picture, size, SCHEMA)
    strength = (picture[0][..., 0].astype(int) - picture[0][..., 1] - 150).clip(0)
    _, blobs = cv2.connectedComponents((strength > 0).view(np.uint8))
    for x, y, _ in picture[1].keypoints[picture[1].keypoints[..., 2] > 0]:
        blob = blobs == blobs[int(y), int(x)]
        assert strength[int(y), int(x)] > 0
        if (
            strength[blob & ~cv2.erode(blob.view(np.uint8), None, borderValue=0).view(bool)]
            < 0.65 * strength[blob].max()
        ).all():
            centre = [np.average(axis[blob], weights=strength[blob]) for axis in (columns, rows)]
            assert np.hypot(centre[0] - x, centre[1] - y) < 0.5  # unless an edge cuts the marker


def test_flipping_swaps_the_eyes_and_twice_is_the_identity():
    pixels, before = painting(0)
    before, width = replace(before, ignore_xyxy=np.array([[5.0, 6, 20, 30]])), before.size_wh[0]
    flip = Classic((replace(WHOLE, flip=True),))
    once = apply_classic(flip, lambda _: (pixels, before), before.size_wh, SCHEMA)
    twice = apply_classic(flip, lambda _: once, before.size_wh, SCHEMA)
    assert np.array_equal(once[0], pixels[:, ::-1]) and np.array_equal(twice[0], pixels)
    assert once[1].keypoints[0, 0, 0] == pytest.approx(width - before.keypoints[0, 1, 0])
    assert once[1].ignore_xyxy.tolist() == [[width - 20, 6, width - 5, 30]]
    assert_same_limbs(twice[1], before, 1e-6)


def test_cutmix_hides_what_it_covers_and_cropping_drops_joints():
    arm = limbs((ARM, (40, 40, 360, 360), [(50, 50), (200, 200), (350, 350)]))
    picture = np.zeros((400, 400, 3), np.uint8), arm
    _, mixed = apply_classic(
        Classic((WHOLE,), replace(WHOLE, window=(0, 0, 0.3, 0.3), zoom=0.3)), lambda _: picture, (400, 400), SCHEMA
    )
    assert mixed.keypoints[:, 4:7, 2].tolist() == [[1, 2, 2], [2, 2, 2]] and mixed.figures.tolist() == [0, 1]
    _, cropped = apply_classic(Classic((replace(WHOLE, zoom=1.5),)), lambda _: picture, (400, 400), SCHEMA)
    assert cropped.keypoints[0, 4:7].tolist() == [[0, 0, 0], [200, 200, 2], [0, 0, 0]]


def test_wear_changes_pixels_only():
    picture = painting(0)
    (first, labels), (second, _) = (Recipe(wear=True).paint(picture, SCHEMA, seed)[0] for seed in (0, 1))
    assert labels is picture[1] and first.shape == picture[0].shape
    assert min(np.abs(first - other.astype(int)).mean() for other in (picture[0], second)) > 2


def test_wear_reaches_the_figure_and_grows_with_its_strength():
    grey, labels = (
        np.full((200, 200, 3), 30, np.uint8),
        limbs((HEAD, (20, 120, 60, 160), [(40, 140)]), size_wh=(200, 200)),
    )
    lost = {}
    for strength in (0.5, 1.5):
        worn = [Recipe(wear=True, strength=strength).paint((grey, labels), SCHEMA, seed)[0][0] for seed in range(8)]
        lost[strength] = (np.array(worn)[..., 0] > 70).mean(0)
    assert lost[1.5][120:160, 20:60].mean() > 2 * lost[1.5].mean() > 4 * lost[0.5].mean()


def test_copies_are_of_train_and_the_same_for_any_workers(dataset):
    results = []
    for workers in (1, 2):
        invoke("augment", "--robe", "--cyclegan", "--wear", "--classic", "--copies", 2, "--workers", workers)
        results.append(contents(dataset))
    assert results[0] == results[1]
    made = [sample.augmentation for sample in load_split(dataset, "augmented")[1]]
    assert len(made) == 20 and any(one["mixed_with"] for one in made)
    assert {splits_of()[name[:-4]] for one in made for name in (one["source"], *one["mixed_with"])} == {"train"}


def test_a_new_run_replaces_the_last(dataset):
    before = contents(dataset)
    invoke("augment", "--robe", "--preview", "sheet.png")
    assert Image.open("sheet.png").width > 1000 and contents(dataset) == before
    invoke("augment", "--robe", "--preview", "bare.png", "--no-skeletons")
    drawn, bare = (np.array(Image.open(name)) for name in ("sheet.png", "bare.png"))
    assert 0 < (drawn != bare).any(2).mean() < 0.2
    invoke("augment", "--robe", "--copies", 2)
    invoke("augment", "--wear")
    assert len(os.listdir(dataset / "labels/augmented")) == 10 and "augmented" in (dataset / "data.yaml").read_text()
    invoke("augment", "--copies", 0)
    assert contents(dataset) == before


def test_an_interrupted_run_resumes(dataset, monkeypatch):
    invoke("augment", "--robe")
    whole, stage = contents(dataset), pipeline._stage

    def dying(maker, change, job):
        if job[0] == 6:
            raise KeyboardInterrupt
        return stage(maker, change, job)

    with monkeypatch.context() as patch:
        patch.setattr(pipeline, "_stage", dying)
        invoke("augment", "--robe", "--workers", 1, status=1)
    assert "6 from the interrupted run" in invoke("augment", "--robe").output
    assert contents(dataset) == whole


def test_one_bad_image_or_texture_does_not_stop_the_rest(dataset):
    broken = next(dataset.glob("images/train/*"))
    broken.write_bytes(b"")
    Path("cloth").mkdir()
    Path("cloth/bad.png").write_text("no")
    Image.new("L", (3, 70), 200).save("cloth/good.png")
    output = invoke("augment", "--robe", "--classic", "--textures", "cloth", status=1).output
    assert broken.name in output and "bad.png" in output and "9 augmented images" in output
