"""The six rows of the HRNet-MSFA paper's Table 2, on whole people, from random weights and for equal epochs.

    python benchmarks/hrnet_ablation.py LSPET WORK [--device cuda]

LSPET holds train.json, test.json and their images. The last weights of each run are scored in the true boxes.
Finished runs in WORK are reused.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import torch
from common import THANGKA, removing, run, seconds_each
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

import thangka
from mythpose.models.checkpoints import load_checkpoint
from mythpose.predictor import load_model
from mythpose.weights.choice import LAST

ROWS = {
    "HRNet": ("msfa", "distance", "angle"),
    "+ MSFA, no attention": ("attention", "distance", "angle"),
    "+ MSFA, one scale": ("scales", "distance", "angle"),
    "+ distance loss": ("msfa", "angle"),
    "+ angle loss": ("msfa", "distance"),
    "all": (),
}
BATCH = 64
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("source", type=Path)
parser.add_argument("work", type=Path)
parser.add_argument("--imgsz", type=int, default=160)
parser.add_argument("--epochs", type=int, default=40)
parser.add_argument("--seeds", type=int, default=1)
parser.add_argument("--at-once", type=int, default=2, help="runs")
parser.add_argument("--device", default="cpu")


def train(args, job):
    without, seed = job
    folder = args.work / f"{args.imgsz}-{args.epochs}-{seed}-{'-'.join(without)}"
    if not (folder / "predictions.jpg").exists():
        removing(folder)()
        options = ["--model", "hrnet-msfa", "--width", 16, "--imgsz", args.imgsz, "--batch", BATCH, "--seed", seed]
        options += ["--epochs", args.epochs, "--device", args.device, *(f"--without={name}" for name in without)]
        run(*THANGKA, "train", args.work / "train", "--out", folder, *options, threads=1)
    return folder / LAST


def scores_of(args, weights):
    scores = thangka.evaluate(
        args.work / "test", split="test", weights=weights, device=args.device, log=lambda _: None
    ).scores
    groups = [scores["by_group"][name]["pckh"] for name in ("large", "small", "crowded", "extreme")]
    return [scores["pckh"], *groups, scores["mpjpe"], scores["f1"]]


def cost_of(args, weights):
    """Billions of operations a crop, counting a multiplication and an addition as two; and crops a second."""
    crops, engine = np.zeros((BATCH, args.imgsz, args.imgsz, 3), np.uint8), load_model(weights, args.device).engine
    with FlopCounterMode(display=False) as counter, sdpa_kernel(SDPBackend.MATH):
        load_checkpoint(weights)[0](torch.from_numpy(crops[:1]))
    crops[:] = np.random.default_rng(0).integers(256, size=crops.shape)
    return counter.get_total_flops() / 1e9, BATCH / seconds_each(partial(engine, crops))


def main(args):
    for split in ("train", "test"):
        options = ["--schema", Path(__file__).with_name("person.yaml"), "--fast"]
        options += ["--val", 0, "--test", 0] if split == "train" else []
        run(*THANGKA, "convert", args.source / f"{split}.json", "--out", args.work / split, *options)
    with ThreadPoolExecutor(args.at_once) as pool:
        files = iter(list(pool.map(partial(train, args), product(ROWS.values(), range(args.seeds)))))
    columns = ("PCKh", "large", "small", "crowded", "extreme", "MPJPE", "F1", "GFLOPs", "crops/s")
    print(" " * 22 + "".join(f"{column:>9}" for column in columns) + "  PCKh of each seed")
    for name in ROWS:
        runs = [next(files) for _ in range(args.seeds)]
        table = np.array([scores_of(args, weights) for weights in runs])
        cells = "".join(f"{value:9.2f}" for value in (*table.mean(0), *cost_of(args, runs[0])))
        print(f"{name:22}{cells}  {table[:, 0].round(1)}", flush=True)


if __name__ == "__main__":
    main(parser.parse_args())
