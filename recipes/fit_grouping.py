"""Fits the three small networks that give limbs to figures, judge which are real, and count them.

    python recipes/fit_grouping.py DATASET WEIGHTS... --out mythpose/weights/grouping.safetensors

No model may have seen the val split of DATASET. Give weak models as well as good ones, since the result serves all.
Each also stands for a model without hints.
The labels of the train split stand for a faultless model, so that sure limbs are kept in any number.
The scores that it prints are cross-validated by painting.
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file
from torch.nn import functional as F

from mythpose.data.hints import true_hints
from mythpose.evaluation.metrics import Pool, score_image
from mythpose.evaluation.precision import THRESHOLDS, by_box, by_joints, excused, match
from mythpose.inference.candidates import Candidates
from mythpose.inference.counting import possible_counts
from mythpose.inference.defaults import DEFAULT_CONF
from mythpose.inference.evidence import limb_evidence, link_evidence
from mythpose.inference.grouping import Judge, Judges, assemble, bodies_of, linked
from mythpose.inference.looking import Looking
from mythpose.inference.workers import map_batches
from mythpose.models.outputs import BODY, CONSORT, LOG_COUNT, XY
from mythpose.predictor import Predictor
from thangka_data.core.annotation import ABSENT, Annotation, box_areas, box_centres
from thangka_data.dataset.folder import load_split
from thangka_data.utils.memory import tune_memory

FOLDS, RIDGE = 5, 3e-4
LINK_UNITS, REAL_UNITS, COUNT_UNITS = 8, 12, 4
SURE = 0.75, 1.0
BODY_ERROR, CONSORT_ERROR, COUNT_ERROR = 0.25, (0.3, 3), 0.3  # of rough hints: two spreads, and a beta distribution
ORPHAN_WEIGHT = 0.1  # of the examples in which a limb's own body is withheld, as if it had been missed
SHOWN = ("box_map50", "pose_map50", "pck", "oks", "arm_count_acc", "many_arm_count_acc", "consort_recall")


def look(predictor, samples):
    images = [sample.read_or_stop(predictor.least_side) for sample in samples]
    looking = Looking(predictor.engine, predictor.schema, predictor.imgsz)
    return looking.at(images, [image.fitted(predictor.imgsz) for image in images], predictor.looks)


def faultless(truths, schema):
    """Cases of a model that finds every limb, is sure of it, and has no KAL. Half of them have rough hints."""
    rng = np.random.default_rng(0)
    for truth in truths:
        middles = box_centres(truth.boxes_xyxy)[:, None]
        places = np.where(truth.keypoints[..., 2:] > ABSENT, truth.keypoints[..., XY], middles)
        joints = np.dstack([places, np.ones_like(places)])
        scores, tags = rng.uniform(*SURE, len(truth)), np.zeros((len(truth), 1, 0))
        hints = rough_hints(truth, schema, rng) * rng.choice([1, np.nan])
        yield truth, Candidates(truth.boxes_xyxy, truth.classes, scores, joints, tags, hints).best_first()


def rough_hints(truth, schema, rng):
    hints, count = true_hints(truth, schema)[0], len(truth)
    hints[:, BODY] += rng.normal(0, BODY_ERROR, (count, 2)) * np.sqrt(box_areas(truth.boxes_xyxy))[:, None]
    hints[:, CONSORT] = np.abs(hints[:, CONSORT] - rng.beta(*CONSORT_ERROR, count))
    hints[:, LOG_COUNT] += rng.normal(0, COUNT_ERROR)
    return hints


def as_annotation(found, size_wh):
    keypoints = np.dstack([found.joints[..., XY], np.ones(found.joints.shape[:2])])
    return Annotation(size_wh, found.boxes, found.classes, keypoints, np.zeros(len(found.classes), int))


def matches(truth, found, schema, measure):
    """The true limb that each candidate takes, or -1."""
    similarity, unscored = measure(truth, as_annotation(found, truth.size_wh), schema)
    return match(similarity * (found.classes[:, None] == truth.classes), unscored, THRESHOLDS[:1])[0]


def link_examples(truth, found, schema):
    """For the pairs of a real limb and a body near it: the features, the limb's row, and whether it is its body."""
    figures = np.append(truth.figures, -1)[matches(truth, found, schema, by_box)]
    limb, body, features = link_evidence(found, bodies_of(found, schema), schema)
    real = figures[limb] >= 0
    return features[real], limb[real], (figures[limb] == figures[body])[real]


def real_examples(truth, found, link, schema):
    """A limb counts half for its box, and half for its joints."""
    hits = np.mean([matches(truth, found, schema, measure) >= 0 for measure in (by_box, by_joints)], 0)
    counted = (hits > 0) | ~excused(truth, as_annotation(found, truth.size_wh))
    return limb_evidence(found, *linked(found, link, schema), schema)[counted], hits[counted]


def count_examples(truth, found, link, real, schema):
    """For each count that a real figure may have: the features, its group, and whether it is the true one."""
    figures, belonging = linked(found, link, schema)
    chances = real.probabilities(limb_evidence(found, figures, belonging, schema))
    options = possible_counts(found, figures, chances, schema)
    taken = matches(truth, found, schema, by_box)
    true_figures = np.append(truth.figures, -1)[taken][figures[options.limbs]]
    true_counts = (
        (truth.figures == true_figures[:, None]) & (truth.classes == found.classes[options.limbs, None])
    ).sum(1)
    known = (true_figures >= 0) & (true_counts <= np.bincount(options.groups)[options.groups])
    # Where the rest of a fan lies under `ignore`, the labels do not give its count.
    unlabelled = (taken < 0) & (chances >= DEFAULT_CONF) & excused(truth, as_annotation(found, truth.size_wh))
    known &= ~np.isin(options.groups, options.groups[unlabelled[options.limbs]])
    return options.features[known], options.groups[known], (options.counts == true_counts)[known]


def choice_loss(groups, right, orphan_weight, logits):
    """Each group chooses one of its rows, or none, whose logit is zero."""
    count = int(groups.max()) + 1
    right_odds, wrong_odds = (
        logits.new_zeros(count).index_add(0, groups, logits.exp() * rows) for rows in (right, ~right)
    )
    chosen = torch.where(right_odds > 0, right_odds, 1)
    return ((1 + right_odds + wrong_odds).log() - chosen.log() + orphan_weight * wrong_odds.log1p()).mean()


def fitted_to_choose(examples, units, orphan_weight=0.0):
    features, groups, right = zip(*examples)
    names = np.concatenate([number * 2**20 + rows for number, rows in enumerate(groups)])
    groups, right = map(torch.from_numpy, (np.unique(names, return_inverse=True)[1], np.concatenate(right)))
    return fitted(np.concatenate(features), units, partial(choice_loss, groups, right, orphan_weight))


def fitted(features, units, loss):
    mean, spread = features.mean(0), features.std(0) + 0.05
    inputs = torch.from_numpy(np.column_stack([(features - mean) / spread, np.ones(len(features))])).float()
    hidden = (0.2 * torch.randn(inputs.shape[1], units, generator=torch.Generator().manual_seed(0))).requires_grad_()
    out = torch.zeros(units + inputs.shape[1], requires_grad=True)
    optimiser = torch.optim.LBFGS([hidden, out], max_iter=150, history_size=20, line_search_fn="strong_wolfe")

    def cost():
        optimiser.zero_grad()
        logits = (inputs @ hidden).tanh() @ out[:units] + inputs @ out[units:]
        total = loss(logits.clamp(-30, 30)) + RIDGE * (hidden.square().sum() + out[:-1].square().sum())
        total.backward()
        return total

    optimiser.step(cost)
    standardise = np.diag(np.append(1 / spread, 1))  # folded into the weights
    standardise[-1, :-1] = -mean / spread
    hidden, out = hidden.detach().numpy(), out.detach().numpy()
    return Judge(standardise @ hidden, np.concatenate([out[:units], standardise @ out[units:]]))


def fit(cases, schema):
    """`cases` has pairs of a painting's labels and a model's candidates."""
    cases = [(truth, found) for truth, found in cases if len(found.scores)]
    link = fitted_to_choose([link_examples(*case, schema) for case in cases], LINK_UNITS, ORPHAN_WEIGHT)
    features, hits = map(np.concatenate, zip(*(real_examples(truth, found, link, schema) for truth, found in cases)))
    loss = partial(F.binary_cross_entropy_with_logits, target=torch.from_numpy(hits).float())
    real = fitted(features, REAL_UNITS, loss)
    count = fitted_to_choose([count_examples(*case, link, real, schema) for case in cases], COUNT_UNITS)
    return Judges(link, real, count)


def cross_validated(truths, runs, more_cases, schema):
    """Each run's predictions, assembled by judges that were fitted on other paintings."""
    folds = []
    for fold in range(FOLDS):
        cases = [(truths[row], run[row]) for run in runs for row in range(len(truths)) if row % FOLDS != fold]
        folds.append(fit(cases + more_cases, schema))
    return [
        [assemble(found, truths[row].size_wh, schema, folds[row % FOLDS]) for row, found in enumerate(run)]
        for run in runs
    ]


def save(judges, path):
    arrays = {f"{name}.{key}": array for name, judge in vars(judges).items() for key, array in vars(judge).items()}
    save_file(arrays, path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("weights", nargs="+")
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    tune_memory()
    schema, samples = load_split(args.dataset, "val")
    truths = [sample.annotation for sample in samples]
    sizes = [truth.size_wh for truth in truths]
    models = {}
    for weights in args.weights:
        model = Predictor.load(weights)
        models |= {f"{weights}, looks={looks}": replace(model, looks=looks) for looks in {1, model.looks}}
    runs = {name: map_batches(look, model, samples, sizes) for name, model in models.items()}
    for name in [name for name, model in models.items() if model.engine.model.architecture.hints]:
        runs[f"{name}, without hints"] = [found._replace(hints=found.hints * np.nan) for found in runs[name]]
    more_cases = list(faultless([sample.annotation for sample in load_split(args.dataset, "train")[1]], schema))
    for name, predictions in zip(runs, cross_validated(truths, runs.values(), more_cases, schema)):
        scores = Pool([score_image(*pair, schema) for pair in zip(truths, predictions)], schema).overall()
        print(f"{name}:", ", ".join(f"{key} {scores[key]:.1f}" for key in SHOWN if scores.get(key) is not None))
    save(fit([case for run in runs.values() for case in zip(truths, run)] + more_cases, schema), args.out)


if __name__ == "__main__":
    main()
