import numpy as np
import pytest
from helpers import painting
from PIL import Image

from textures.library import draw_texture
from thangka_data.duplicates import search
from thangka_data.duplicates.fingerprints import fingerprint, fingerprint_image
from thangka_data.duplicates.search import Groups, find_duplicates, find_known
from thangka_data.duplicates.signatures import match_signatures, signature
from thangka_data.imaging.images import encode_image, resize

COUNT = 6


def picture(number):
    return painting(number, 640)[0]


def saved(pixels):
    return fingerprint_image(encode_image(np.ascontiguousarray(pixels), quality=70))


def mounted(pixels):
    mount = np.tile(draw_texture("brocade-lac"), (8, 8, 1))[:1000, :720].copy()
    mount[140:780, 130:590] = resize(pixels, (460, 640))
    return mount


def shuffled(pixels, seed):
    tiles = resize(pixels, (450, 640)).reshape(5, 128, 5, 90, 3).swapaxes(1, 2).reshape(25, 128, 90, 3)
    return np.random.default_rng(seed).permutation(tiles).reshape(5, 5, 128, 90, 3).swapaxes(1, 2).reshape(640, 450, 3)


def groups_of(fingerprints):
    groups = Groups(len(fingerprints))
    find_duplicates(fingerprints.__getitem__, groups)
    return groups.of_several()


COPIES = {
    "mirrored": lambda pixels: pixels[:, ::-1],
    "mounted": mounted,
    "detail": lambda pixels: pixels[140:460, 110:-110],
    "grey and small": lambda pixels: np.array(Image.fromarray(pixels).reduce(3).convert("L").convert("RGB")),
    "stretched": lambda pixels: resize(pixels, (640, 400)),
    "tilted": lambda pixels: np.array(Image.fromarray(pixels).rotate(5, Image.BILINEAR)),
}


@pytest.fixture(scope="module")
def originals():
    return [saved(picture(number)) for number in range(COUNT)]


@pytest.mark.parametrize("kind", COPIES)
def test_each_copy_joins_its_painting_and_no_other(originals, kind):
    copies = [saved(COPIES[kind](picture(number))) for number in range(COUNT)]
    assert groups_of(originals + copies) == [[number, COUNT + number] for number in range(COUNT)]
    assert find_known(copies, originals[:4]) == {0, 1, 2, 3}


def test_many_copies_make_one_group(originals):
    copies = [saved(change(picture(0))) for change in COPIES.values()] * 5
    assert groups_of(originals + copies) == [[0, *range(COUNT, COUNT + len(copies))]]


def test_pictures_that_share_motifs_are_neither_joined_nor_all_compared(monkeypatch):
    checks, check = [], search.same_painting
    monkeypatch.setattr(search, "same_painting", lambda *pair: checks.append(pair) or check(*pair))
    collages = [shuffled(picture(0), seed) for seed in range(40)]
    assert groups_of([*map(saved, collages), saved(collages[7][:, ::-1])]) == [[7, 40]]
    assert len(checks) < 3 * len(collages)


@pytest.mark.parametrize("shape", [(1, 1), (1, 5000), (5000, 2), (300, 200)])
def test_blank_pictures_of_any_shape_are_like_no_other(shape):
    blank = fingerprint(np.full((*shape, 3), 200, np.uint8))
    assert groups_of([blank, blank]) == []


def test_signatures_pair_each_picture_once():
    old = [signature(picture(number)) for number in range(COUNT)]
    new = [signature(resize(picture(number), (150, 200))) for number in (3, 1)]
    assert sorted(match_signatures(["", *new, signature(picture(COUNT)), old[3]], old)) == [(2, 1), (4, 3)]
