"""Where a deity's joints go. The origin is the neck and the unit the torso's height; proportions follow real labels."""

from dataclasses import dataclass

import numpy as np

from textures.brush import turn

# For the side on the right of the picture: the directions of the two bones in turns (0 outwards, 0.25 down).
_GESTURES = [
    (0.21, 0.46),  # in the lap
    (0.21, 0.61),  # at the heart
    (0.20, 0.21),  # touching the earth
    (0.19, 0.14),  # giving
    (0.18, 0.74),  # teaching
    (0.15, 0.85),  # holding out
    (-0.02, 0.80),  # brandishing
    (-0.08, 0.86),
    (0.06, -0.04),  # pointing
]
_JOINED = (0.2, 0.57)  # palms together, as the first pair of many arms often are
_GESTURE_PROBABILITIES = np.array([5, 6, 3, 2, 3, 2, 1.5, 1, 1]) / 24.5
# Hip, knee and ankle of that side.
_FOLDED = (0.22 + 0.96j, 0.72 + 1.14j, -0.06 + 1.06j)
_LOWERED = (0.22 + 0.96j, 0.68 + 1.05j, 0.2 + 1.45j)
_RAISED = (0.22 + 0.95j, 0.62 + 0.68j, 0.25 + 1.16j)
_STRAIGHT = (0.16 + 0.95j, 0.16 + 1.62j, 0.12 + 2.28j)
_BENT = (0.22 + 0.92j, 0.68 + 1.12j, 0.42 + 1.62j)
_STRETCHED = (0.2 + 0.95j, 0.55 + 1.33j, 0.9 + 1.66j)
_POSTURES = {
    "lotus": (_FOLDED, _FOLDED),
    "royal ease": (_FOLDED, _LOWERED),
    "knee up": (_FOLDED, _RAISED),
    "standing": (_STRAIGHT, _STRAIGHT),
    "striding": (_BENT, _STRETCHED),
}
_FACES_BY_TIER = {1: [1], 3: [3], 4: [3, 1], 11: [3, 3, 3, 1, 1]}  # for each number of heads


@dataclass(frozen=True)
class Head:
    centre: complex
    size: complex  # half its height, turned by its tilt
    facing: float  # from -1, the left of the picture, to 1
    narrow: float = 1.0  # of a side face

    def features(self) -> np.ndarray:
        """The eye on the picture's left, the other eye, the nose."""
        across = np.array([-0.37, 0.37, 0.12 * self.facing]) * (1 - 0.25 * abs(self.facing)) + 0.3 * self.facing
        return self.centre + self.size * (across * self.narrow + np.array([-0.1j, -0.1j, 0.24j]))


@dataclass(frozen=True)
class Pose:
    wrathful: bool
    build: float  # 1 is slender
    heads: list[Head]  # these three from back to front
    arms: np.ndarray  # (N, 3)
    legs: np.ndarray  # (2, 3)


def _mirrored(points: np.ndarray, side: int) -> np.ndarray:
    return points if side > 0 else -points.conj()


def fan(rng: np.random.Generator, pairs: int) -> np.ndarray:
    """(pairs, side, bone): the directions of further arms, as in `_GESTURES`, from the highest to the lowest."""
    if pairs == 1:  # most often the elbows hang beside the first pair's, and the hands are raised
        upper = rng.uniform(0.12, 0.2) if rng.random() < 0.6 else rng.uniform(-0.06, 0.15)
        lower = rng.uniform(-0.26, -0.11) if rng.random() < 0.75 else rng.uniform(-0.1, upper + 0.03)
        middle = np.array([[upper, lower]])
    else:
        highest, lowest = rng.uniform((-0.12, -0.28), (0.12, -0.12)), rng.uniform((0.13, -0.04), (0.2, 0.19))
        middle = np.linspace(highest, lowest, pairs)
    return middle[:, None] + rng.normal(0, (0.012, 0.03), (pairs, 2, 2)) * min(1, 3 / max(1, pairs))


def choose_pose(rng: np.random.Generator, plain: bool = False) -> Pose:
    """A `plain` figure has one head and two arms."""
    wrathful = rng.random() < 0.25
    build = rng.uniform(1.2, 1.6) if wrathful else rng.uniform(0.9, 1.25)
    sway = rng.normal(0, 0.07)
    if rng.random() >= 0.5:
        sway = 0.0
    first_side = rng.choice((-1, 1))
    sides = first_side, -first_side
    legs = _legs(rng, sides, wrathful) + sway
    arm_pairs = 1 if plain else rng.choice([1, 2, 3, 4, 6, 10, 21], p=[0.55, 0.2, 0.12, 0.09, 0.02, 0.01, 0.01])
    arms = _arms(rng, sides, arm_pairs, wrathful, build)
    probabilities = [0.94, 0.05, 0.01, 0] if arm_pairs == 1 else [0.4, 0.35, 0.1, 0.15]
    head_count = 1 if plain else rng.choice(list(_FACES_BY_TIER), p=probabilities)
    return Pose(wrathful, build, _heads(rng, head_count, 1.15 if wrathful else 1), arms, legs)


def _legs(rng: np.random.Generator, sides: tuple[int, int], wrathful: bool) -> np.ndarray:
    probabilities = [0.1, 0.1, 0.15, 0.05, 0.6] if wrathful else [0.62, 0.17, 0.06, 0.13, 0.02]
    posture = list(_POSTURES.values())[rng.choice(len(_POSTURES), p=probabilities)]
    stature = rng.uniform(0.85, 1.1)
    legs = []
    for joints, side in zip(posture, sides):
        hip = joints[0]
        jitter = rng.normal(0, 0.035, 3) + 1j * rng.normal(0, 0.035, 3)
        legs.append(_mirrored(hip + stature * (np.array(joints) - hip) + jitter * (0.5, 1, 1.5), side))
    return np.array(legs)


def _arms(rng: np.random.Generator, sides: tuple[int, int], pairs: int, wrathful: bool, build: float) -> np.ndarray:
    shoulder = complex(rng.uniform(0.3, 0.39) * build**0.3, rng.uniform(0.06, 0.14))
    probabilities = None if wrathful else _GESTURE_PROBABILITIES
    front_pair = [_GESTURES[rng.choice(len(_GESTURES), p=probabilities)] for _ in sides]
    if pairs > 1 and rng.random() < 0.55:
        front_pair = [_JOINED, _JOINED]
    directions = [*fan(rng, pairs - 1), front_pair + rng.normal(0, (0.013, 0.028), (2, 2))]
    arms = []
    for pair in directions:
        for side, headings in zip(sides, pair):
            lengths = np.array([rng.uniform(0.4, 0.58), rng.uniform(0.29, 0.42)]) * (0.85 if wrathful else 1)
            arms.append(_mirrored(shoulder + np.cumsum([0, *lengths * turn(headings)]), side))
    return np.array(arms)


def _heads(rng: np.random.Generator, count: int, scale: float) -> list[Head]:
    """In tiers of a front face between two side faces, each tier smaller; the last two stand alone."""
    size = scale * rng.uniform(0.19, 0.235) * complex(turn(rng.normal(0, 0.012)))
    centre = -1.35j * size
    heads = list[Head]()
    for faces in _FACES_BY_TIER[count]:
        sides = [Head(centre + 1.2 * side * size, 0.92 * size, side, 0.55) for side in (-1, 1)] if faces > 1 else []
        facing = rng.uniform(-1, 1)
        if count > 1 or rng.random() >= 0.35:
            facing = 0.0
        heads = [*sides, Head(centre, size, facing), *heads]
        centre = centre - 2.0j * size
        size = 0.76 * size
    return heads
