"""How well `review.csv` ranks the paintings, and the corrections that a prediction needs.

    python benchmarks/review_queue.py DATASET WEIGHTS

It runs `predict` on the val split of DATASET, which the model must not have seen. A correction is a wrong or a missing
limb, at IoU 0.5; limbs under `ignore` count as neither. The queue fits nothing, so nothing is cross-validated.
Intervals are 95%, from resampling the paintings.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from scipy.stats import bootstrap, rankdata

import thangka
from mythpose.evaluation.metrics import score_image
from mythpose.inference.defaults import DEFAULT_CONF
from thangka_data.dataset.folder import load_split

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("dataset", type=Path)
parser.add_argument("weights")
parser.add_argument("--refine")
parser.add_argument("--conf", type=float, default=DEFAULT_CONF)


def rank_correlation(first, second):
    return np.corrcoef(rankdata(first), rankdata(second))[0, 1]


def report(name, statistic, *columns):
    low, high = bootstrap(
        columns, statistic, paired=True, vectorized=False, n_resamples=2000, method="percentile", random_state=0
    ).confidence_interval
    print(f"{name:56}{statistic(*columns):6.2f}  ({low:.2f} to {high:.2f})")


def share_in_first_fifth(expected, needed):
    return needed[np.argsort(-expected, kind="stable")[: len(needed) // 5]].sum() / needed.sum()


def ratio(some, whole):
    return some.sum() / whole.sum()


def main(args):
    schema, samples = load_split(args.dataset, "val")
    with tempfile.TemporaryDirectory() as out:
        options = {"weights": args.weights, "refine": args.refine, "conf": args.conf}
        result = thangka.predict(args.dataset / "images/val", out=out, formats=(), **options)
    queue = {entry.image: entry.expected_corrections for entry in result.queue}
    found = [result.found[sample.path] for sample in samples]
    scores = [score_image(sample.annotation, limbs, schema, args.conf) for sample, limbs in zip(samples, found)]
    expected = np.array([queue[sample.path] for sample in samples])
    limbs = np.array([len(score.marks) for score in scores])
    missing = limbs - [score.matched for score in scores]
    wrong = np.array([score.spurious for score in scores])
    joints = np.array([np.count_nonzero(score.marks) for score in scores])
    misplaced = np.array([np.count_nonzero(score.marks * ~score.near) for score in scores])
    mean_scores = np.array([one.scores.mean() if len(one) else 0 for one in found])
    needed = missing + wrong

    print(f"{len(samples)} paintings, of which {np.count_nonzero(needed == 0)} need no limb added or deleted")
    report("Rank correlation of the queue with the corrections", rank_correlation, expected, needed)
    report("  of the mean score", rank_correlation, -mean_scores, needed)
    report("  of the number of limbs found", rank_correlation, np.array(list(map(len, found))), needed)
    report("Share of the corrections in the queue's first fifth", share_in_first_fifth, expected, needed)
    report("  in the best possible order", share_in_first_fifth, needed, needed)
    report("Corrections a painting", np.mean, needed)
    report("  limbs to add", np.mean, missing)
    report("  limbs to delete", np.mean, wrong)
    report("  as the queue expects", np.mean, expected)
    report("Limbs to draw from nothing", np.mean, limbs)
    report("Corrections over limbs to draw", ratio, needed, limbs)
    report("Joints to add or move (PCK@0.1) over joints to place", ratio, misplaced, joints)


if __name__ == "__main__":
    main(parser.parse_args())
