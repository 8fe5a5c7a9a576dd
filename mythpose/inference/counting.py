"""How many limbs of each part a figure has. Judged one by one, limbs add up to the wrong number too often."""

from typing import NamedTuple

import numpy as np

from mythpose.inference.candidates import Candidates
from mythpose.inference.defaults import DEFAULT_CONF
from mythpose.inference.evidence import hinted_log_counts, ranks_among, roles_of, where_hinted
from thangka_data.core.schema import Schema

_FAINTEST = 0.02  # a fainter limb is never counted
_SURE = 0.85  # a surer one always is, however rare its count
_FAVOUR = 1.0  # log-odds for more limbs than usual: one is quicker to delete than to draw


class Counts(NamedTuple):
    """A row for each limb that may be counted, by figure, part and score. It stands for the count that ends with it."""

    limbs: np.ndarray  # (Q,)
    groups: np.ndarray  # (Q,) rows of one figure and part share a number
    counts: np.ndarray  # (Q,)
    many: np.ndarray  # (Q,) the count is above the usual one
    features: np.ndarray  # (Q, ·)


def possible_counts(found: Candidates, figures: np.ndarray, chances: np.ndarray, schema: Schema) -> Counts:
    """For the figures whose body is likely. `figures` has the row of each limb's body, or its own."""
    classes = found.classes
    limbs = np.flatnonzero(
        (figures != np.arange(len(figures))) & (chances >= _FAINTEST) & (chances[figures] >= DEFAULT_CONF)
    )
    keys = figures[limbs] * len(schema.parts) + classes[limbs]
    order = np.lexsort((-chances[limbs], keys))
    limbs, groups = limbs[order], np.unique(keys[order], return_inverse=True)[1]
    counts, chance = ranks_among(groups) + 1, chances[limbs].clip(1e-3, 1 - 1e-3)
    usual = schema.usual_counts[classes[limbs]]
    logits = np.log(chance / (1 - chance))
    running = np.cumsum(logits)
    total_logits = running - (running - logits)[np.arange(len(limbs)) + 1 - counts]
    following = np.append(chance[1:] * (groups[1:] == groups[:-1]), 0)[: len(limbs)]
    features = [
        *roles_of(classes[limbs], schema),
        total_logits,  # the log-odds against none, if limbs were independent
        chance,
        following,
        counts == usual,
        counts < usual,
        (counts % usual > 0) & (counts > usual),
        np.log(counts),
        np.abs(counts - np.bincount(groups, chance)[groups]) / np.sqrt(counts),
        *where_hinted(np.abs(np.log(counts) - hinted_log_counts(found, figures)[limbs])),
    ]
    return Counts(limbs, groups, counts, counts > usual, np.stack(features, 1))


def settled(chances: np.ndarray, options: Counts, logits: np.ndarray) -> np.ndarray:
    """Scores that put the likeliest count over the default threshold, and the rest under it, all in their order."""
    logits = logits + _FAVOUR * options.many
    best = np.zeros(len(logits))  # a count of none has the logit zero
    np.maximum.at(best, options.groups, logits)
    chosen = np.bincount(options.groups, options.counts * (logits == best[options.groups]))
    chance, scores = chances[options.limbs], chances.copy()
    raised = np.maximum(chance, DEFAULT_CONF + chance / 5)
    lowered = np.minimum(chance, DEFAULT_CONF - (1 - chance) / 10)
    scores[options.limbs] = np.where((options.counts <= chosen[options.groups]) | (chance >= _SURE), raised, lowered)
    return scores
