"""`augment` against the JPEG codec and against albumentations, as whole processes on every core.

python benchmarks/augment_speed.py LABELME WORK
"""

import argparse
import sys
from importlib.util import find_spec
from pathlib import Path

from common import THANGKA, collection, median_run, removing, run

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("source", type=Path)
parser.add_argument("work", type=Path)
parser.add_argument("--count", type=int, default=1000)
parser.add_argument("--side", type=int, default=1250, help="1250 makes about 1.1 megapixels")
parser.add_argument("--repeats", type=int, default=3)


def main(args):
    paintings, dataset, out = (
        collection(args.source, args.work, args.count, args.side),
        args.work / "set",
        args.work / "out",
    )
    run(*THANGKA, "convert", paintings, "--out", dataset, "--val", 0, "--test", 0, "--fast")
    script, augment = [sys.executable, Path(__file__).with_name("floors.py")], [*THANGKA, "augment", dataset]
    commands = {"floor: decode and encode": [*script, "recode", paintings, out]}
    if find_spec("albumentations"):
        commands["albumentations, six techniques"] = [*script, "albumentations", paintings, out]
    commands |= {flags: augment + flags.split() for flags in ("--classic", "--robe", "--robe --cyclegan", "--wear")}

    def clear():
        removing(out)()
        run(*augment, "--copies", 0)

    floor = None
    for name, command in commands.items():
        seconds, megabytes = median_run(args.repeats, *command, before=clear)
        floor = floor or seconds
        print(f"{name:34}{seconds:7.2f} s{megabytes:6.0f} MB{seconds / floor:7.2f}× the floor", flush=True)


if __name__ == "__main__":
    main(parser.parse_args())
