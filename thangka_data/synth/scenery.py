"""What surrounds a deity: sky, hills, clouds, flowers, halos, flames and a lotus throne."""

import numpy as np

from textures.brush import disc, leaf, spiral, turn
from thangka_data.augment.noise import smooth_noise
from thangka_data.synth.canvas import GOLD, INK, ROUND, WHITE, Canvas, mix, pigment
from thangka_data.synth.pose import Pose

_SKIES = [(30, 56, 140), (70, 140, 200), (28, 36, 64), (150, 190, 200), (30, 28, 28), (150, 44, 34)]
_GREENS = [(70, 140, 90), (130, 170, 110), (50, 100, 90), (170, 160, 100), (60, 120, 160)]


def landscape(size_wh: tuple[int, int], rng: np.random.Generator) -> Canvas:
    width, height = size_wh
    stops = np.array([pigment(rng, _SKIES), mix(pigment(rng, _SKIES), WHITE, rng.random()), pigment(rng, _GREENS)])
    column = np.stack([np.interp(np.arange(height) / height, (0, 0.45, 0.7), stop) for stop in stops.T], 1)
    canvas = Canvas(np.repeat(column.astype(np.uint8)[:, None], width, 1))
    across = np.linspace(0, width, 40)
    for level in np.sort(rng.uniform(0.35, 0.95, rng.integers(5))):
        ridge = height * (level + 0.04 * smooth_noise(rng, (40, 2), 6, 2)[0])
        canvas.fill(np.append(across + 1j * ridge, [complex(width, height), 1j * height]), pigment(rng, _GREENS))
    for _ in range(rng.integers(4, 30)):
        place = complex(width * rng.random(), height * rng.random())
        _ornament(canvas.view(place, height * rng.uniform(0.015, 0.05)), rng)
    return canvas


def _ornament(view: Canvas, rng: np.random.Generator) -> None:
    colour = pigment(rng)
    if rng.random() < 0.5:  # a bank of clouds
        for puff in rng.normal(0, 1.1, 4) + 1j * rng.normal(0, 0.4, 4):
            view.shaded(puff + disc(0.8, 5, 0.15), colour, WHITE)
            view.stroke(puff + spiral(0.5), mix(colour, INK, 0.5))
    else:  # a peony among leaves
        view.shaded((0.5 + leaf(1.3)) * turn(np.arange(7) / 7 + rng.random())[:, None], pigment(rng, _GREENS), INK)
        for size in (1, 0.6):
            view.shaded(disc(size, 7, 0.25) * turn(rng.random()), colour, WHITE)


def backdrop(view: Canvas, pose: Pose, rng: np.random.Generator) -> None:
    """In the figure's own units."""
    floor = pose.legs.imag.max() + 0.12
    centre = 0.5j * (floor - 0.6)
    radius = rng.uniform(0.48, 0.62) * (floor + 0.9)
    oval = ROUND.real * min(radius, rng.uniform(1.1, 1.4)) + 1j * radius * ROUND.imag
    if pose.wrathful:
        colour = pigment(rng, [(214, 70, 30), (230, 120, 40), (170, 40, 30)])
        view.fill(centre + oval, colour)
        for share in (1, 0.75):
            for place in share * oval[:-1]:
                flame = leaf(0.55, 0.28) * (place / abs(place) - 0.7j) * turn(rng.normal(0, 0.05))
                view.shaded(centre + place + flame, colour, GOLD)
    elif rng.random() < 0.85:
        fine = np.interp(np.linspace(0, 20, 81), np.arange(21), oval)
        for share in (1.08, 1, 0.93, 0.78)[rng.integers(2) :]:
            view.fill(centre + share * fine, pigment(rng))
        view.stroke(centre + np.outer(fine, [0.3, 0.76]), GOLD)
        if rng.random() < 0.4:
            for place in oval[:-1:2]:
                _ornament(view.view(centre + 1.15 * place, 0.14), rng)
    if not pose.wrathful:
        halo = rng.uniform(0.45, 0.62)
        rim = pigment(rng)
        inside = pigment(rng, _GREENS if rng.random() < 0.6 else [GOLD, WHITE])
        for share, colour in ((1, rim), (0.88, inside)):
            view.fill(disc(share * halo, 4, 0) - 0.42j, colour)
    _throne(view.view(1j * floor, rng.uniform(0.9, 1.15)), rng)


def _throne(view: Canvas, rng: np.random.Generator) -> None:
    for step in range(rng.integers(4)):
        xs = (1 + 0.1 * (step % 2)) * np.array([-1, 1, 1, -1])
        ys = 0.35 + 0.2 * step + np.array([0, 0, 0.2, 0.2])
        view.shaded(xs + 1j * ys, pigment(rng), pigment(rng))
    colour = pigment(rng)
    heart = pigment(rng)
    places = np.linspace(-0.9, 0.9, rng.integers(6, 11))
    for row in (places[1:] - (places[1] - places[0]) / 2, places):
        view.shaded(row[:, None] + 0.42j + leaf(0.42, 0.3) * turn(0.75 + row / 14)[:, None], colour, heart)
    view.fill(ROUND.real + 0.13j * ROUND.imag - 0.04j, pigment(rng, [WHITE, WHITE, GOLD]))
