"""The second stage of the bundled starter: fine-tuning what starter.py made, on a larger set of paintings.

    python recipes/tune_starter.py LABELME WORK --init FILE

The last weights are kept, so nothing is chosen on any split. It writes WORK/starter.safetensors.
"""

import argparse
from pathlib import Path

from bundling import save_for_bundling

import thangka
from mythpose.evaluation.unseen import fingerprints_of, seen_by
from mythpose.weights.choice import LAST, weights_named
from mythpose.weights.seen import Seen
from thangka_data.dataset.folder import load_split
from thangka_data.utils.memory import tune_memory

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("source", type=Path)
parser.add_argument("work", type=Path)
parser.add_argument("--init", type=weights_named, required=True)
parser.add_argument("--synthetic", type=int, default=200, help="so that it does not forget fans of many arms")
parser.add_argument("--epochs", type=int, default=160)
parser.add_argument("--minutes", type=float, help="a limit; the schedule is then fitted to it")


def main(args):
    tune_memory()
    synthetic, dataset, run = (args.work / name for name in ("synthetic", "dataset", "run"))
    thangka.synth(out=synthetic, count=args.synthetic, size=832)
    thangka.convert(args.source, synthetic, out=dataset, val=0, test=0)
    length = {"epochs": args.epochs, "minutes": args.minutes}
    thangka.train(dataset, out=run, init=args.init, batch=32, cyclegan=True, wear=True, **length)
    real = [sample for sample in load_split(dataset, "train")[1] if not sample.path.name.startswith("synth-")]
    seen = seen_by(args.init) | Seen(tuple(fingerprints_of(real, {})), synthetic=((0, 0, args.synthetic),))
    save_for_bundling(run / LAST, args.work / "starter.safetensors", seen)


if __name__ == "__main__":
    main(parser.parse_args())
