"""MythPose against Ultralytics' YOLO11n-pose: the same data, size, threads and time, from random weights.

    python benchmarks/versus_yolo.py SOURCE WORK --peer PYTHON [--test SOURCE]

PYTHON is that of an environment with ultralytics. Without --test, the test split of SOURCE is scored.
Ignore regions are painted out for both. Each model is chosen on val, and both are scored by our evaluator.
"""

import argparse
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from common import THANGKA, removing, run

from mythpose.evaluation.evaluate import LEAST_CONF
from mythpose.evaluation.metrics import score
from mythpose.predictor import Predictor
from mythpose.weights.choice import BEST
from thangka_data.core.annotation import VISIBLE, Annotation
from thangka_data.dataset.folder import load_split
from thangka_data.utils.parallel import core_count

COLUMNS = ("box_map50", "pose_map50", "box_map", "pose_map", "pck", "oks")
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("source", type=Path)
parser.add_argument("work", type=Path)
parser.add_argument("--peer", type=Path, required=True)
parser.add_argument("--test", type=Path)
parser.add_argument("--imgsz", type=int, default=320)
parser.add_argument("--minutes", type=float, default=10)
parser.add_argument("--threads", type=int, default=1, help="for each run; as many run at once as the cores allow")
parser.add_argument("--device", default="cpu")


def annotation_of(found, size_wh, schema):
    boxes, xy = np.reshape(found[0], (-1, 6)), np.reshape(found[1], (-1, len(schema.joints), 2))
    classes = boxes[:, 5].astype(int)
    keypoints = np.dstack([xy, np.full(xy.shape[:2], VISIBLE)]) * schema.slots_of_part[classes][..., None]
    return Annotation(size_wh, boxes[:, :4], classes, keypoints, np.zeros_like(classes), scores=boxes[:, 4])


def main(args):
    dataset = held = args.work / "dataset"
    run(*THANGKA, "convert", args.source, "--out", dataset, "--mask-ignored", *(["--test", 0] if args.test else []))
    if args.test:
        held = args.work / "held"
        named = shutil.copytree(args.test, args.work / "test", dirs_exist_ok=True)  # the name states the split
        run(*THANGKA, "convert", named, "--out", held, "--mask-ignored")
    schema, samples = load_split(held, "test")
    peer, ours = args.work / "yolo", {"MythPose": args.minutes, "MythPose, half the time": args.minutes / 2}
    script, images = Path(__file__).with_name("peer_yolo.py"), samples[0].path.parent
    commands = [
        [args.peer, script, dataset / "data.yaml", images, peer, args.imgsz, args.minutes, args.threads, args.device]
    ]
    for minutes in ours.values():
        removing(out := args.work / f"ours-{minutes:g}")()
        options = ["--init", "none", "--imgsz", args.imgsz, "--minutes", minutes, "--device", args.device]
        commands.append([*THANGKA, "train", dataset, "--out", out, *options])
    with ThreadPoolExecutor(max(1, core_count() // args.threads) if args.device == "cpu" else 1) as pool:
        list(pool.map(lambda command: run(*command, threads=args.threads), commands))

    def show(name, predictions, pace):
        scores = score([sample.annotation for sample in samples], predictions, schema)
        print(f"{name:26}" + "".join(f"{scores[column]:12.1f}" for column in COLUMNS) + f"{pace:12.1f}")

    print(f"{f'{len(samples)} test images':26}" + "".join(f"{column:>12}" for column in (*COLUMNS, "images/s")))
    theirs = json.loads((peer / "found.json").read_text())
    predictions = [annotation_of(theirs["found"][s.path.name], s.annotation.size_wh, schema) for s in samples]
    show("YOLO11n-pose", predictions, theirs["images_seen"] / 60 / args.minutes)
    for name, minutes in ours.items():
        folder = args.work / f"ours-{minutes:g}"
        training = json.loads((folder / "training.json").read_text())
        pace = training["history"][-1]["step"] * training["settings"]["batch"] / 60 / minutes
        show(name, Predictor.load(folder / BEST, args.device)([s.path for s in samples], LEAST_CONF), pace)


if __name__ == "__main__":
    main(parser.parse_args())
