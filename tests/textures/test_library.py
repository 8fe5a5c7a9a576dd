import numpy as np

from textures.library import NAMES, draw_texture


def test_the_library_is_seamless():
    assert len(NAMES) >= 24
    for name in NAMES:
        for tile in (draw_texture(name).astype(int), draw_texture(name).astype(int).swapaxes(0, 1)):
            steps = np.abs(tile - np.roll(tile, 1, 0)).mean((1, 2))
            assert steps[0] <= 1.3 * steps[1:].max(), name
