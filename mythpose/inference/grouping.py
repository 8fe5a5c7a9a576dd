"""Giving limbs to figures, and judging each by its figure. `recipes/fit_grouping.py` fits the three small networks."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from mythpose.inference.candidates import Candidates
from mythpose.inference.counting import possible_counts, settled
from mythpose.inference.evidence import limb_evidence, link_evidence
from mythpose.models.outputs import MARKS, XY, keypoints_of
from thangka_data.core.annotation import Annotation
from thangka_data.core.schema import Schema

WEIGHTS = Path(__file__).parents[1] / "weights" / "grouping.safetensors"
_MOST_BODIES = 200


@dataclass(frozen=True)
class Judge:
    """A network of one hidden layer, from (N, F) features to (N,) logits."""

    hidden: np.ndarray  # (F + 1, H); the last row is the bias
    out: np.ndarray  # (H + F + 1,)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        inputs = np.column_stack([features, np.ones(len(features))])
        hidden = np.tanh(np.einsum("nf,fh->nh", inputs, self.hidden))  # einsum leaves BLAS's threads asleep
        return np.einsum("nf,f->n", np.hstack([hidden, inputs]), self.out)

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        return (1 + np.tanh(self(features) / 2)) / 2


@dataclass(frozen=True)
class Judges:
    link: Judge  # a limb belongs to a body, rather than to none
    real: Judge
    count: Judge  # a figure has so many limbs of a part, rather than none


@cache
def bundled_judges() -> Judges:
    stored = load_file(WEIGHTS)
    return Judges(*(Judge(stored[f"{name}.hidden"], stored[f"{name}.out"]) for name in ("link", "real", "count")))


def bodies_of(found: Candidates, schema: Schema) -> np.ndarray:
    return np.flatnonzero(np.isin(found.classes, schema.with_role("body")))[:_MOST_BODIES]


def linked(found: Candidates, judge: Judge, schema: Schema) -> tuple[np.ndarray, np.ndarray]:
    """The row of each limb's likeliest body, or its own row; and the probability that it belongs there."""
    limb, body, features = link_evidence(found, bodies_of(found, schema), schema)
    odds = np.exp(judge(features))
    shares = odds / (1 + np.bincount(limb, odds)[limb])
    figures, belonging = np.arange(len(found.scores)), np.zeros(len(found.scores))
    np.maximum.at(belonging, limb, shares)
    best = (shares == belonging[limb]) & (odds > 1)
    figures[limb[best]] = body[best]
    return figures, belonging


def assemble(found: Candidates, size_wh: tuple[int, int], schema: Schema, judges: Judges | None = None) -> Annotation:
    """`found` comes best first, and so do the limbs. A score becomes about the probability that its limb is real."""
    figures, scores = np.arange(len(found.scores)), found.scores
    if len(scores) and schema.with_role("body"):
        judges = judges or bundled_judges()
        figures, belonging = linked(found, judges.link, schema)
        chances = judges.real.probabilities(limb_evidence(found, figures, belonging, schema))
        options = possible_counts(found, figures, chances, schema)
        scores = settled(chances, options, judges.count(options.features))
    xy = found.joints[..., XY].clip(found.boxes[:, None, :2], found.boxes[:, None, 2:])
    xy = xy.clip(0, np.subtract(size_wh, 0.01))
    keypoints = keypoints_of(xy, found.joints[..., MARKS], schema.slots_of_part[found.classes])
    limbs = Annotation(size_wh, found.boxes, found.classes, keypoints, figures, scores=scores)
    return replace(limbs.select(np.argsort(-scores, kind="stable")).clipped(), ignore_xyxy=np.zeros((0, 4)))


def sure_limbs(limbs: Annotation, conf: float) -> Annotation:
    """Those that score `conf` or more, with their figures numbered anew."""
    sure = limbs if limbs.scores is None else limbs.select(limbs.scores >= conf)
    return replace(sure, figures=np.unique(sure.figures, return_inverse=True)[1])
