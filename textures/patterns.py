"""The patterns of Thangka dress. Each draws on a tile in a main colour and an accent."""

from itertools import product

import numpy as np

from textures.brush import Colour, Tile, disc, leaf, spiral, turn

INK = (48, 30, 24)


def _half_drop(count: int) -> list[complex]:
    """The lattice of most woven silks: every other row is shifted by half."""
    return [complex(x + y % 2 / 2, y / 2) / count for x, y in product(range(count), range(2 * count))]


def _flower(tile: Tile, centre: complex, radius: float, petals: int, colour: Colour, heart: Colour) -> None:
    for petal in range(petals):
        tile.fill(centre + leaf(radius, 1.6 / petals) * turn(petal / petals), colour)
    tile.fill(centre + disc(radius / 4), heart)


def patchwork(tile: Tile, main: Colour, accent: Colour) -> None:
    """A monk's robe: staggered patches between narrow bands, each with a small flower."""
    for column in range(2):
        for row in range(2):
            corner = complex(column / 2, (row + column / 2) / 2)
            _flower(tile, corner + 0.25 + 0.25j, 0.085, 8, accent, main)
            for dot in range(4):
                tile.fill(corner + 0.25 + 0.25j + 0.17 * turn(dot / 4 + 1 / 8) + disc(0.012), accent)
            _band(tile, corner, corner + 0.5, main, accent)
    for column in range(2):
        _band(tile, column / 2, column / 2 + 1j, main, accent)


def _band(tile: Tile, start: complex, end: complex, main: Colour, accent: Colour) -> None:
    across = 0.035j * (end - start) / abs(end - start)
    tile.fill(np.array([start - across, end - across, end + across, start + across]), main)
    for edge in (-across, across):
        tile.stroke(np.array([start, end]) + edge, accent)
    for along in np.linspace(start, end, round(14 * abs(end - start)), endpoint=False):
        tile.fill(along + disc(0.008), accent)


def brocade(tile: Tile, main: Colour, accent: Colour) -> None:
    """Lotus heads in a scrolling vine."""
    for centre in _half_drop(2):
        for arm in range(4):
            heading = turn(arm / 4 + 0.04)
            tile.stroke(centre + heading * (0.135 + 0.03j - spiral(0.052).conj()), main)
            tile.fill(centre + heading * (0.07 + 0.06j + leaf(0.07) * turn(0.13)), main)
        _flower(tile, centre, 0.075, 10, main, accent)


def lattice(tile: Tile, main: Colour, accent: Colour) -> None:
    """Interlocking coins."""
    for centre in _half_drop(3):
        tile.stroke(centre + disc(1 / 6), main)
        tile.fill(centre + disc(0.04, 4, 0.6), accent)


def clouds(tile: Tile, main: Colour, accent: Colour) -> None:
    along = np.linspace(0, 1, 14)
    for index, centre in enumerate(_half_drop(2)):
        facing = (-1) ** (index % 2)
        tail = facing * (0.05 + 0.17 * along) + 0.03j + 0.022j * np.sin(7 * along)
        tile.fill(centre + np.concatenate([tail - 0.022j * (1 - along), (tail + 0.022j * (1 - along))[::-1]]), accent)
        for offset, radius in ((-0.065 + 0.015j, 0.045), (0.065 + 0.015j, 0.045), (-0.025j, 0.058)):
            tile.fill(centre + offset + disc(radius, 5, 0.12), main, accent)
            tile.stroke(centre + offset + spiral(0.75 * radius) * turn(0.25), accent)


def roundels(tile: Tile, main: Colour, accent: Colour) -> None:
    for centre in _half_drop(1):
        centre += 0.25 + 0.25j
        tile.stroke(centre + disc(0.2, 16, 0.1), main, 2)
        for petal in range(8):
            tile.stroke(centre + turn(petal / 8) * (0.135 + spiral(0.035)), main)
        _flower(tile, centre, 0.095, 8, main, accent)
        _flower(tile, centre + 0.5, 0.06, 4, accent, main)


def sprigs(tile: Tile, main: Colour, accent: Colour) -> None:
    """Small blossoms with leaves, strewn over plain silk."""
    for index, centre in enumerate(_half_drop(2)):
        for side in (0.0, 0.36, 0.62):
            tile.fill(centre + turn(index * 0.37 + side) * (0.04 + leaf(0.08)), accent)
        tile.fill(centre + disc(0.055, 5, 0.45), main, INK)
        tile.fill(centre + disc(0.015), accent)
        for dot in range(3):
            tile.fill(centre + 0.25 + 0.018 * turn(dot / 3) + disc(0.008), main)


def stripes(tile: Tile, main: Colour, accent: Colour) -> None:
    """The banded leggings of a bodhisattva."""
    for top, height, colour in ((0.1, 0.16, main), (0.35, 0.07, accent), (0.6, 0.16, accent), (0.85, 0.07, main)):
        tile.fill(np.array([0, 1, 1 + 1j * height, 1j * height]) + 1j * top, colour)
        for edge in (top, top + height):
            tile.stroke(np.array([0, 1]) + 1j * edge, INK)
        for step in range(6 if height > 0.1 else 0):
            tile.fill(complex(step / 6, top + height / 2) + disc(0.04, 6, 0.5), accent if colour == main else main)


def tiger(tile: Tile, main: Colour, accent: Colour) -> None:
    """Paired, wavy strokes that taper at both ends."""
    rng = np.random.default_rng(1)
    along = np.linspace(0, 1, 24)
    for column, row in product(range(2), range(5)):
        start = complex(column / 2 + row * 0.21, (row + column / 2) / 5)
        spine = start + rng.uniform(0.36, 0.46) * along + 0.028j * np.sin(9 * along + rng.uniform(0, 6))
        swell = 0.017j * np.sin(np.pi * along)
        for shift, colour in ((0.028j, accent), (0, main), (0.056j, main)):
            tile.fill(np.concatenate([spine - swell, (spine + swell)[::-1]]) + shift, colour)


def leopard(tile: Tile, main: Colour, accent: Colour) -> None:
    rng = np.random.default_rng(2)
    for centre in _half_drop(3):
        centre += complex(*rng.uniform(-0.025, 0.025, 2))
        tile.fill(centre + disc(0.04), accent)
        for blot in rng.uniform(0, 0.08, 4) + np.arange(4) / 4 + rng.random():
            tile.stroke(centre + 0.048 * turn(blot + np.linspace(0, 0.11, 4)), main, 5)


def plain(tile: Tile, main: Colour, accent: Colour) -> None:
    """Undecorated wool."""


def dots(tile: Tile, main: Colour, accent: Colour) -> None:
    """Tie-dyed spots, in rosettes of seven."""
    for centre in _half_drop(2):
        tile.fill(centre + disc(0.013), accent)
        for dot in range(6):
            tile.fill(centre + 0.04 * turn(dot / 6) + disc(0.011), main)


def scrolls(tile: Tile, main: Colour, accent: Colour) -> None:
    """Damask: pairs of fine tendrils."""
    for index, centre in enumerate(_half_drop(2)):
        for side in (0.0, 0.5):
            heading = turn(side + 0.17 * index)
            tile.stroke(centre + heading * (spiral(0.07) - 0.07), main)
            tile.fill(centre + heading * leaf(0.1, 0.16) * turn(0.2), accent)


def medallions(tile: Tile, main: Colour, accent: Colour) -> None:
    """Small wheels, far apart."""
    for centre in _half_drop(1):
        tile.stroke(centre + disc(0.115), main, 2)
        tile.stroke(centre + disc(0.14, 12, 0.12), main)
        _flower(tile, centre, 0.095, 8, main, accent)


def waves(tile: Tile, main: Colour, accent: Colour) -> None:
    arc = turn(np.linspace(0.5, 1, 14))
    for centre in _half_drop(3):
        for radius, colour in ((1 / 6, main), (1 / 9, accent), (1 / 18, accent)):
            tile.stroke(centre + radius * arc, colour)


def fret(tile: Tile, main: Colour, accent: Colour) -> None:
    """The key pattern of Chinese silks."""
    key = np.array([0, 4, 4 + 4j, 1 + 4j, 1 + 1.3j, 2.8 + 1.3j, 2.8 + 2.7j]) / 20
    for column, row in product(range(4), repeat=2):
        tile.stroke(complex(column, row) / 4 + key, main if (column + row) % 2 else accent)
