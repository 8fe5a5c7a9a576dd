"""The built-in textures: patterns in mineral and plant pigments. They are drawn on demand."""

from collections.abc import Callable

import numpy as np

from textures import patterns
from textures.brush import Colour, Tile

PIGMENTS: dict[str, Colour] = {
    "vermilion": (190, 56, 36),
    "lac": (122, 32, 36),
    "minium": (216, 108, 44),
    "orpiment": (222, 168, 62),
    "ochre": (176, 122, 56),
    "gold": (226, 186, 104),
    "malachite": (54, 112, 82),
    "azurite": (42, 72, 128),
    "indigo": (32, 42, 72),
    "rose": (214, 138, 126),
    "chalk": (228, 216, 190),
    "soot": patterns.INK,
}
_DESIGNS: dict[Callable[[Tile, Colour, Colour], None], list[str]] = {  # ground, main colour and accent
    patterns.patchwork: ["minium lac gold", "vermilion indigo gold", "orpiment vermilion chalk", "lac ochre gold"],
    patterns.brocade: ["vermilion gold lac", "lac gold vermilion", "azurite gold vermilion", "malachite gold lac"],
    patterns.lattice: ["vermilion gold gold", "indigo gold rose", "ochre lac chalk"],
    patterns.clouds: ["azurite chalk gold", "lac minium gold", "malachite indigo gold", "orpiment rose lac"],
    patterns.roundels: ["vermilion gold chalk", "indigo gold vermilion", "minium gold lac", "chalk azurite vermilion"],
    patterns.sprigs: ["rose chalk malachite", "chalk vermilion malachite", "malachite rose gold"],
    patterns.stripes: ["vermilion azurite gold", "orpiment malachite lac", "indigo rose chalk"],
    patterns.tiger: ["minium soot orpiment", "orpiment soot chalk"],
    patterns.leopard: ["gold soot ochre"],
    patterns.plain: [f"{ground} gold gold" for ground in ("vermilion", "lac", "minium", "orpiment", "chalk", "indigo")],
    patterns.dots: ["vermilion gold gold", "lac chalk gold", "minium gold lac", "malachite gold gold", "rose lac lac"],
    patterns.scrolls: [
        "vermilion lac lac",
        "minium gold gold",
        "orpiment ochre ochre",
        "lac gold ochre",
        "chalk gold gold",
    ],
    patterns.medallions: [
        "vermilion gold lac",
        "minium gold vermilion",
        "lac gold gold",
        "azurite gold chalk",
        "soot gold lac",
    ],
    patterns.waves: ["vermilion gold minium", "azurite chalk indigo", "orpiment minium ochre"],
    patterns.fret: ["minium vermilion gold", "lac vermilion ochre", "malachite gold indigo"],
}
_BY_NAME = {
    f"{pattern.__name__}-{palette.split()[0]}": (pattern, palette.split())
    for pattern, palettes in _DESIGNS.items()
    for palette in palettes
}
NAMES = list(_BY_NAME)


def draw_texture(name: str) -> np.ndarray:
    """A seamless square of RGB bytes."""
    pattern, pigments = _BY_NAME[name]
    ground, main, accent = (PIGMENTS[pigment] for pigment in pigments)
    tile = Tile(ground)
    pattern(tile, main, accent)
    grain = np.random.default_rng(0).normal(0, 3, (*tile.pixels.shape[:2], 1)).astype(np.int16)
    return (tile.pixels + grain).clip(0, 255).astype(np.uint8)
