"""Styles. Murals pale where Thangkas darken, and a generator that is not told which to do learns their average."""

import numpy as np
import torch
from torch import Tensor

STYLE_SIZE = 4
KEPT_STYLES = 64  # in a generator's file
_USUAL, _SPREAD = (128, 15, 10, 45), (40, 20, 15, 15)  # among paintings, in grey levels
_TONING = 0.6  # of the way to the style's mean colour


def style_of(pixels: np.ndarray) -> np.ndarray:
    """A painting's lightness, redness, yellowness and contrast, standardised."""
    colours = pixels[::4, ::4].reshape(-1, 3)
    red, green, blue = colours.mean(0)
    grey = colours.mean(1)
    return (np.subtract((grey.mean(), red - green, green - blue, grey.std()), _USUAL) / _SPREAD).astype(np.float32)


def toned(field: Tensor, small: Tensor, style: Tensor) -> Tensor:
    """One image's colour field, followed by a veil of dirt or chalk that brings its mean colour nearer to the style's.

    The cycle loss holds a generator close to each painting's own lightness. One without styles gets no veil.
    """
    lightness, redness, yellowness, _ = (
        usual + spread * value for usual, spread, value in zip(_USUAL, _SPREAD, style[0])
    )
    green = lightness + (yellowness - redness) / 3
    wanted = torch.stack([green + redness, green, green - yellowness]).clamp(0, 255) / 127.5 - 1
    matrices = field[0].unflatten(0, (3, 5))
    mean = (small[0] + (matrices[:, :3] * small).sum(1) + matrices[:, 4]).mean((1, 2)).clamp(-0.99, 0.99)
    target = mean + _TONING * style.any() * (wanted - mean)
    gain = torch.minimum((1 + target) / (1 + mean), (1 - target) / (1 - mean))  # black stays, or else white does
    veil = torch.column_stack([torch.diag(gain - 1), torch.zeros_like(gain), target - gain * mean])
    return (matrices * gain[:, None, None, None] + veil[..., None, None]).flatten(0, 1)[None]
