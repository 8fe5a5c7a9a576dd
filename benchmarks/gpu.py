"""Every command that uses a GPU, as a whole process with default options, beside its peer.

    python benchmarks/gpu.py LABELME WORK --peer PYTHON

PYTHON is that of an environment with ultralytics; without it, Ultralytics is left out.
Put WORK on a fast disk. The first run on a machine also compiles the Triton kernels, so `train` is timed twice.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from common import OFFLINE, THANGKA, collection, removing

HERE = Path(__file__).resolve().parent
PARTS = ("train", "predict", "age", "gan")
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("source", type=Path)
parser.add_argument("work", type=Path)
parser.add_argument("--peer", type=os.path.abspath)
parser.add_argument("--count", type=int, default=6208)
parser.add_argument("--device", default="cuda")
parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS, help="predict needs an earlier train")
parser.add_argument("--steady-epochs", type=int, default=8)
parser.add_argument("--gan-steps", type=int, default=200)


def timed(*command):
    """Seconds, and each line of the output with the second at which it came."""
    start = time.perf_counter()
    environment = os.environ | OFFLINE | {"PYTHONUNBUFFERED": "1"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(list(map(str, command)), env=environment, **pipes) as process:
        lines = [(time.perf_counter() - start, line) for line in process.stdout]
    if process.returncode:
        sys.exit(f"{command} failed:\n{''.join(line for _, line in lines[-40:])}")
    return time.perf_counter() - start, lines


def find(lines, pattern):
    """The second of the first line that matches, and the pattern's groups."""
    return next(((second, *match.groups()) for second, line in lines if (match := re.search(pattern, line))), None)


def show(name, text):
    print(f"{name:46}{text}", flush=True)


def ours(args, out, *words):
    removing(out)()
    return timed(*THANGKA, *words, "--out", out, "--device", args.device)


def peer(args, task, source, last):
    device = args.device.replace("cuda", "0")
    return timed(args.peer, HERE / "peer_yolo_gpu.py", task, source, f"yolo-{task}", device, last)


def train(args, dataset):
    runs = {"first time": [], "from the starter": [], "from random weights": ["--init", "none"]}
    for name, options in runs.items():
        removing("runs")()
        seconds, lines = ours(args, "runs/short", "train", dataset, "--epochs", 3, *options)
        show(f"train, 3 epochs, {name}", f"{seconds:.1f} s")
        if said := find(lines, r"At ([\d,]+) images a second, it will take about (\d+) s more"):
            show("", f"{said[1]} images/s; said {said[2]} s more, and took {seconds - said[0]:.1f}")
    ours(args, "steady", "train", dataset, "--epochs", args.steady_epochs)
    log = json.loads(Path("steady/training.json").read_text())
    rows = [row for row in log["history"] if row["step"]]
    if len(rows) > 1:
        steps, seconds = (rows[-1][name] - rows[0][name] for name in ("step", "seconds"))
        show("train, steady, with validation and saving", f"{steps * log['settings']['batch'] / seconds:.0f} images/s")
    if args.peer:
        seconds, lines = peer(args, "train", dataset / "data.yaml", 3)
        show("YOLO11n-pose, 3 epochs", f"{seconds:.1f} s")
        show("YOLO11n-pose, its best epoch, no validation", f"{find(lines, r'^steady ([0-9]+)')[1]} images/s")


def predict(args, dataset):
    images = dataset / "images/test"
    models = {
        "a model of YOLO11n's size": ["--weights", "runs/short/last.safetensors"],
        "the small starter": ["--weights", "starter-small"],
        "the starter": ["--weights", "starter"],
    }
    for name, options in models.items():
        show(f"predict, {name}", f"{ours(args, 'found', 'predict', images, *options)[0]:.1f} s")
    if args.peer:
        show(
            "YOLO11n-pose, predict",
            f"{peer(args, 'predict', images, 'yolo-train/weights/last.pt')[0]:.1f} s",
        )


def age(args, dataset):
    show("gan apply", f"{ours(args, 'aged', 'gan', 'apply', dataset / 'images/test')[0]:.1f} s")
    seconds, _ = timed(*THANGKA, "augment", dataset, "--robe", "--cyclegan", "--device", args.device)
    show("augment --robe --cyclegan", f"{seconds:.1f} s")
    timed(*THANGKA, "augment", dataset, "--copies", 0)


def gan(args, dataset):
    folders = dataset / "images/train", dataset / "images/test"
    for preset in ("compact", "paper"):
        seconds, lines = ours(args, "gan", "gan", "train", *folders, "--preset", preset, "--steps", args.gan_steps)
        first, last = (find(lines, f"^step {step}:")[0] for step in (1, args.gan_steps))
        pace = (args.gan_steps - 1) / (last - first)
        show(f"gan train, {preset}", f"{seconds:.1f} s; first step at {first:.1f} s, then {pace:.1f} steps/s")
        _, lines = timed(sys.executable, HERE / "peer_cyclegan.py", preset, args.device)
        show(f"plain eager CycleGAN, {preset}", f"{float(lines[-1][1]):.1f} steps/s")


def main(args):
    dataset = args.work.resolve() / "dataset"
    if not dataset.exists():  # of 6,208 paintings, 4,097 go to train and 1,987 to test
        paintings = collection(args.source, args.work, args.count)
        timed(*THANGKA, "convert", paintings, "--out", dataset, "--val", 0.02, "--test", 0.32)
    os.chdir(args.work)  # so that runs/ is the benchmark's own
    for part in args.only:
        {"train": train, "predict": predict, "age": age, "gan": gan}[part](args, dataset)


if __name__ == "__main__":
    main(parser.parse_args())
