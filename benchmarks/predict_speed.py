"""`predict` against `yolo predict`, as whole processes that write their labels, on the CPU.

    python benchmarks/predict_speed.py LABELME WORK --peer BIN

WORK is a folder that versus_yolo.py has filled, and BIN holds `yolo`.
"""

import argparse
import shutil
from pathlib import Path

from common import THANGKA, collection, median_run, removing, run

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("source", type=Path)
parser.add_argument("work", type=Path)
parser.add_argument("--peer", type=Path, required=True)
parser.add_argument("--count", type=int, default=100)
parser.add_argument("--imgsz", type=int, default=640)
parser.add_argument("--repeats", type=int, default=3)


def main(args):
    images, out, yolo = collection(args.source, args.work, args.count), args.work.resolve() / "out", args.peer / "yolo"
    ours, theirs = next(args.work.glob("ours-*/best.safetensors")), args.work / "yolo/weights/best.pt"
    run(*THANGKA, "export", "--weights", ours, "--imgsz", args.imgsz)
    run(yolo, "export", f"model={theirs}", "format=onnx", f"imgsz={args.imgsz}")
    options = [f"source={images}", f"imgsz={args.imgsz}", f"project={out}", "device=cpu", "save=False", "save_txt=True"]
    predict = [*THANGKA, "predict", images, "--out", out, "--imgsz", args.imgsz, "--device", "cpu", "--weights"]
    commands = {
        "yolo predict": [yolo, "pose", "predict", f"model={theirs}", *options],
        "yolo predict, ONNX": [yolo, "pose", "predict", f"model={theirs.with_suffix('.onnx')}", *options],
        "thangka predict": [*predict, ours],
        "thangka predict, ONNX": [*predict, ours.with_suffix(".onnx")],
    }
    first = None
    for name, command in commands.items():
        seconds, megabytes = median_run(args.repeats, *command, before=removing(out))
        first = first or seconds
        print(f"{name:26}{seconds:7.2f} s{megabytes:6.0f} MB{first / seconds:7.2f}× the first's speed", flush=True)
    shutil.rmtree(out)


if __name__ == "__main__":
    main(parser.parse_args())
