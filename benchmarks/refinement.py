"""What the refiner gains, and what it costs.

    python benchmarks/refinement.py DATASET WEIGHTS REFINER LABELME WORK

The two models are scored on the val split of DATASET, which neither may have seen: `ablation.py` makes such folds,
and `recipes/pretraining.py` trains on one. They are timed on images made from LABELME.
"""

import argparse
from pathlib import Path

from common import THANGKA, collection, median_run, removing

import thangka

COUNTS = (1, 100, 500)
parser = argparse.ArgumentParser(description=__doc__)
for name in ("dataset", "weights", "refiner", "source", "work"):
    parser.add_argument(name, type=Path)


def main(args):
    out, rows, seconds = args.work / "out", {"first stage": "none", "refined": args.refiner}, {}
    for name, refine in rows.items():
        predict = [*THANGKA, "predict", "--out", out, "--weights", args.weights, "--refine", refine]
        folders = (collection(args.source, args.work, count) for count in COUNTS)
        seconds[name] = [median_run(3, *predict, folder, before=removing(out))[0] for folder in folders]
    print(f"{'':12}  visible  hidden    PCK    OKS" + "".join(f"{count:>5} images" for count in COUNTS))
    for name, refine in rows.items():
        scores = thangka.evaluate(args.dataset, weights=args.weights, refine=refine, log=lambda _: None).scores
        errors = "".join(f"{joints['mpjpe']:5.1f} px" for joints in scores["by_visibility"].values())
        times = "".join(f"{taken:10.1f} s" for taken in seconds[name])
        print(f"{name:13}{errors}{scores['pck']:7.1f}{scores['oks']:7.1f}{times}")


if __name__ == "__main__":
    main(parser.parse_args())
