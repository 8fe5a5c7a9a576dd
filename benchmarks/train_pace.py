"""Training images a second on a GPU, once warm, with loading and augmentation: ours against Ultralytics'.

    python benchmarks/train_pace.py WORK --peer PYTHON

Both take batches of 16 at 640 px, from 2,000 synthetic paintings, without validation.
"""

import argparse
import json
from pathlib import Path

from common import THANGKA, removing, run

from mythpose.checkpoints import save_checkpoint
from mythpose.network.model import Architecture, MythPose
from thangka_data.schema import default_schema

BATCH, EPOCHS = 16, 3
PEER = f"""
import sys, time
from pathlib import Path
from ultralytics import YOLO

work, model, times = Path(sys.argv[1]), YOLO("yolo11n-pose.yaml"), []

def timed(_):
    times.append(time.perf_counter())
    if len(times) == 200:
        (work / "pace").write_text(str({BATCH} * 149 / (times[-1] - times[50])))
        sys.exit()

model.add_callback("on_train_batch_end", timed)
model.train(data=work / "dataset/data.yaml", project=work, pretrained=False, val=False, plots=False, batch={BATCH}, workers=15)
"""
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("work", type=Path)
parser.add_argument("--peer", type=Path, required=True)


def main(args):
    work, dataset = args.work.resolve(), args.work / "dataset"
    if not dataset.exists():
        run(*THANGKA, "synth", "--out", work / "labelme", "--count", 2000)
        run(*THANGKA, "convert", work / "labelme", "--out", dataset, "--val", 0.001, "--test", 0, "--fast")
    save_checkpoint(work / "fresh", MythPose(Architecture(), default_schema()), 640)  # it starts at full size
    removing(work / "ours")()
    run(
        *THANGKA,
        "train",
        dataset,
        "--out",
        work / "ours",
        "--init",
        work / "fresh",
        "--epochs",
        EPOCHS,
        "--batch",
        BATCH,
    )
    _, first, *_, last = json.loads((work / "ours/training.json").read_text())["history"]
    print(f"MythPose: {BATCH * (last['step'] - first['step']) / (last['seconds'] - first['seconds']):.0f}", flush=True)
    run(args.peer, "-c", PEER, work)
    print(f"YOLO11n-pose: {float((work / 'pace').read_text()):.0f}")


if __name__ == "__main__":
    main(parser.parse_args())
