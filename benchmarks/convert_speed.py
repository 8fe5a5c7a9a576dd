"""`convert` against the Rust converters and against the floor, as whole processes.

    python benchmarks/convert_speed.py LABELME WORK [--peers BIN]

BIN holds labelme2yolo and labelme2coco (`pip install labelme2yolo`, in an environment of its own).
"""

import argparse
import sys
from pathlib import Path

from common import THANGKA, collection, median_run, removing

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("source", type=Path)
parser.add_argument("work", type=Path)
parser.add_argument("--peers", type=Path)
parser.add_argument("--count", type=int, default=6208)
parser.add_argument("--side", type=int, help="shrink the paintings, to fit a larger --count on the disk")
parser.add_argument("--repeats", type=int, default=3)


def main(args):
    paintings, out = collection(args.source, args.work, args.count, args.side), args.work / "out"
    print(f"{args.count:,} paintings, {sum(path.stat().st_size for path in paintings.iterdir()) / 1e9:.1f} GB")

    def measure(name, *command, before=None):
        seconds, megabytes = median_run(args.repeats, *command, before=before or removing(out))
        print(f"{name:34}{seconds:7.2f} s{megabytes:6.0f} MB", flush=True)
        return seconds

    def edit_one():
        path = paintings / "0.json"
        text = path.read_text()
        path.write_text(text.replace("true", "false") if "true" in text else text.replace("false", "true"))

    measure("cp -r", "cp", "-r", paintings, out)
    floor = measure(
        "floor: 1/8 decode and copy", sys.executable, Path(__file__).with_name("floors.py"), "store", paintings, out
    )
    peers = ("labelme2yolo", "labelme2coco") if args.peers else ()
    rust = sum(measure(name, args.peers / name, "-d", paintings, "-o", out) for name in peers)
    convert = [*THANGKA, "convert", paintings, "--out", out]
    fast = measure("convert --fast", *convert, "--fast")
    default = measure("convert", *convert)
    again = measure("convert, after one edit", *convert, before=edit_one)
    measure("stats", *THANGKA, "stats", out, before=lambda: None)
    removing(out)()
    print(f"convert takes {default / floor:.2f}× the floor's time")
    if rust:
        print(f"speed against the Rust pair: --fast {rust / fast:.2f}×, after one edit {rust / again:.2f}×")


if __name__ == "__main__":
    main(parser.parse_args())
