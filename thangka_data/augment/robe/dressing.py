"""Dressing the central figure of a picture: from the choice of limbs to the changed labels."""

from typing import Any

import cv2
import numpy as np

from thangka_data.augment.classic import Picture
from thangka_data.augment.robe.drapery import drape
from thangka_data.augment.robe.palette import Palette
from thangka_data.augment.robe.placement import RobeSettings, choose_wearer, hide_covered
from thangka_data.augment.robe.tailoring import cut_garment
from thangka_data.augment.robe.textures import cloth
from thangka_data.core.schema import Schema

_REPEAT = 0.55, 1.0  # of a pattern, in the wearer's units
_LONGEST_REPEAT = 1024  # pixels
_CONTRAST = 0.35, 0.85  # of a built-in pattern, which must not drown the folds
_CANDIDATES = 3  # of a user's textures. The one that suits the painting's colours best is taken
_ONE_CLOTH = 0.3  # the chance


def dress(
    picture: Picture, schema: Schema, settings: RobeSettings, textures: list[str], rng: np.random.Generator
) -> tuple[Picture, list[dict[str, Any]]]:
    """Also returns a record for each covered limb."""
    pixels, annotation = picture
    wearer = choose_wearer(annotation, schema, settings, rng)
    if wearer is None:
        return picture, []
    garment, palette = cut_garment(wearer, rng), Palette.of(pixels)
    repeat = int(np.clip(wearer.unit * rng.uniform(*_REPEAT), 8, _LONGEST_REPEAT))
    first = _choose_cloth(settings, textures, repeat, palette, rng)
    second = first if rng.random() < _ONE_CLOTH else _choose_cloth(settings, textures, repeat, palette, rng)
    pixels = pixels.copy()
    drape(pixels, garment, [first[1], second[1]], palette, rng)
    return (pixels, hide_covered(annotation, garment.shown)), garment.record([first[0], second[0]])


def _choose_cloth(
    settings: RobeSettings, textures: list[str], repeat: int, palette: Palette, rng: np.random.Generator
) -> tuple[str, np.ndarray]:
    """A name and its tile. Built-in ones take on the painting's colours; a user's keep their own."""
    names = [textures[index] for index in rng.integers(len(textures), size=_CANDIDATES)]
    if settings.folder:
        name = min(names, key=lambda name: palette.distance(cloth(settings.folder, name, 8)))
        tile = cloth(settings.folder, name, repeat)
    else:
        name = names[0]
        tile = palette.recoloured(cloth(None, name, repeat), rng.uniform(*_CONTRAST))
    specks = cv2.cvtColor(rng.integers(256, size=(repeat, repeat), dtype=np.uint8), cv2.COLOR_GRAY2RGB)
    weight = palette.grain / 74  # the spread of random bytes
    return name, cv2.addWeighted(cv2.resize(tile, (repeat, repeat)), 1, specks, weight, -127.5 * weight)
