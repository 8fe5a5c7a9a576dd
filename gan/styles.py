"""Styles. Murals pale where Thangkas darken, and a generator that is not told which to do learns their average."""

import numpy as np

STYLE_SIZE = 4
KEPT_STYLES = 64  # in a generator's file


def style_of(pixels: np.ndarray) -> np.ndarray:
    """A painting's lightness, redness, yellowness and contrast, each scaled to a spread of about 1 among paintings."""
    colours = pixels[::4, ::4].reshape(-1, 3)
    red, green, blue = colours.mean(0)
    grey = colours.mean(1)
    style = (grey.mean() - 128) / 40, (red - green - 15) / 20, (green - blue - 10) / 15, (grey.std() - 45) / 15
    return np.array(style, np.float32)
