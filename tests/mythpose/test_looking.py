from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import HEAD, SCHEMA, TORSO, limbs, painting

from mythpose.data.batches import Batches
from mythpose.data.hints import true_hints
from mythpose.inference.candidates import Candidates
from mythpose.inference.merging import merged
from mythpose.inference.views import View, closeups, tiles, whole_view
from mythpose.predictor import Predictor
from thangka_data.augment.recipe import Recipe
from thangka_data.core.annotation import merge
from thangka_data.core.figures import figure_boxes
from thangka_data.core.geometry import transformed
from thangka_data.dataset.folder import Sample
from thangka_data.imaging.images import Decoded, encode_image

FACE = (HEAD, (100, 100, 160, 170), [(145, 125), (115, 125), (130, 145)])


def as_candidates(labels, score=0.8):
    joints = np.dstack([labels.keypoints, np.zeros(labels.keypoints.shape[:2])])
    scores, tags = np.full(len(labels), score), np.zeros((len(labels), 1, 2))
    return Candidates(labels.boxes_xyxy, labels.classes, scores, joints, tags, true_hints(labels, SCHEMA)[0])


def as_found(labels):
    return replace(labels, scores=np.ones(len(labels)))


def test_a_mirrored_closeup_leads_back_to_the_same_pixels_and_names():
    labels, pixels = limbs(FACE, (TORSO, (90, 170, 170, 280), [(130, 175)])), np.zeros((400, 400, 3), np.uint8)
    pixels[123:127, 143:147] = 255
    _, view = closeups(as_found(labels), 640, False)
    seen = transformed(labels, view.matrix, view.canvas_wh, SCHEMA)
    bright = np.argwhere(view.draw(Decoded(pixels, 1, (400, 400)))[..., 0] > 200).mean(0)[::-1] + 0.5
    assert bright == pytest.approx(seen.keypoints[0, 1, :2], abs=0.5)
    back = view.in_image(as_candidates(seen), SCHEMA)
    assert back.boxes == pytest.approx(labels.boxes_xyxy)
    assert back.joints[0, :3, :2] == pytest.approx(labels.keypoints[0, :3, :2])
    assert back.hints[0] == pytest.approx([130, 225, 0, 0])


@pytest.mark.parametrize(("left", "score"), [(0, 0.4), (120, 0.8)])
def test_only_a_view_that_shows_a_limb_whole_votes_on_it(left, score):
    views = [whole_view((400, 400), 400, False), View(np.array([[1.0, 0, -left], [0, 1, 0]]), (256, 256))]
    cut_off = limbs((HEAD, (120, 100, 160, 170), [])) if left else limbs()
    result = merged(views, [as_candidates(limbs(FACE)), as_candidates(cut_off)], (400, 400), SCHEMA)
    assert result.scores == pytest.approx([score]) and result.boxes[0] == pytest.approx(FACE[1])


@pytest.mark.parametrize(("size", "tiled"), [((600, 800), False), ((4000, 3000), True), ((90_000, 300), True)])
def test_tiles_cover_a_large_image_and_are_few(size, tiled):
    views = tiles(as_found(limbs(size_wh=size)), 640, False)
    points = np.tile(np.random.default_rng(0).random((200, 2)) * size, 2)
    assert len(views) <= 25 and np.any([view.holds(points, size) for view in views], 0).all() == tiled


def test_a_scroll_needs_the_second_look():
    panels = [painting(number)[0] for number in range(12)]
    predictor, edges = Predictor.load("starter-small", "cpu", 256), np.cumsum([panel.shape[1] for panel in panels])
    once, twice = (replace(predictor, looks=looks, imgsz=256 * looks)(np.hstack(panels)) for looks in (1, 2))
    with_figure = [set(np.searchsorted(edges, found.boxes_xyxy[found.classes == TORSO, 0])) for found in (once, twice)]
    assert len(with_figure[0]) <= 2 and len(with_figure[1]) >= 11


def test_most_closeups_are_filled_by_one_figure():
    pixels, labels = painting(0)
    Path("a.png").write_bytes(encode_image(pixels, ".png"))
    central = labels.select(labels.figures == labels.central_figure(SCHEMA))
    batches = Batches([Sample(Path("a.png"), merge([central]))], SCHEMA, Recipe(), 256, 40, 0, 0, closeups=True)
    images, annotations = batches._make(0, 1.0)
    sides = [np.ptp(figure_boxes(own).reshape(2, 2), axis=0).max() for own in annotations if len(own)]
    assert images.shape == (40, 128, 128, 3) and 0.65 < np.median(sides) / 128 < 0.95
