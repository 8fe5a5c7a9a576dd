"""Each command beside its floor, as whole processes, on inputs from tiny to huge.

    python benchmarks/every_command.py LABELME WORK [--cases ...] [--commands ...]

The floors are in floors.py. WORK needs 15 GB, and the inputs in it are reused.
"""

import argparse
import base64
import json
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from common import THANGKA, collection, median_run, removing, run

from thangka_data.core.schema import default_schema
from thangka_data.formats import labelme
from thangka_data.synth.painting import synthesise

FLOOR = [sys.executable, Path(__file__).with_name("floors.py")]
API = "import sys, pathlib, mythpose.predictor as m; p = m.Predictor.load('starter-small', 'cpu')\n"
API += "for image in pathlib.Path(sys.argv[1]).iterdir(): p(image)"
MOST_FOR_A_NETWORK = 500


def rewritten(source, work, name, count, change):
    """`change` takes a Labelme document, its image and the new folder. It edits the document, and saves any image."""
    if not (folder := work / name).exists():
        folder.mkdir(parents=True)
        for path in sorted(collection(source, work, count).glob("*.json")):
            document = json.loads(path.read_bytes())
            change(document, path.with_suffix(".jpg"), folder)
            (folder / path.name).write_text(json.dumps(document, indent=2))
    return folder


def enlarged(suffix, document, image, folder):
    pixels = cv2.imread(image)
    scale = (1e8 / pixels[..., 0].size) ** 0.5
    pixels = cv2.resize(pixels, None, fx=scale, fy=scale)
    pixels = cv2.add(pixels, np.random.default_rng(0).integers(6, size=pixels.shape, dtype=np.uint8))  # scanner noise
    cv2.imwrite(folder / (name := image.stem + suffix), pixels)
    document.update(imagePath=name, imageWidth=pixels.shape[1], imageHeight=pixels.shape[0])
    for shape in document["shapes"]:
        shape["points"] = (scale * np.array(shape["points"])).tolist()


def embedded(document, image, _folder):
    document["imageData"] = base64.b64encode(image.read_bytes()).decode()


def thousand_armed(document, image, folder):
    schema, (pixels, labels) = default_schema(), synthesise(3, int(image.stem), 1600)
    arm = schema.part_names.index("arm")
    labels = labels.select(np.r_[np.flatnonzero(labels.classes != arm), [np.argmax(labels.classes == arm)] * 1000])
    spokes = np.exp(2j * np.pi * np.arange(1000) / 1000)[:, None] * (40, 280, 460) + complex(*labels.size_wh) / 2
    xy = np.dstack([spokes.real, spokes.imag])
    labels.keypoints[-1000:, schema.parts[arm].slots, :2] = xy
    labels.boxes_xyxy[-1000:] = np.hstack([xy.min(1) - 30, xy.max(1) + 30])
    cv2.imwrite(folder / image.name, pixels)
    document.update(json.loads(labelme.dump(labels, schema, image.name)))


CASES = {
    "5": partial(collection, count=5),
    "6208": partial(collection, count=6208),
    "thumbnails": partial(collection, count=500, side=300),
    "62080": partial(collection, count=62080, side=192),
    **{
        f"100MP{suffix}": partial(rewritten, name=suffix[1:], count=4, change=partial(enlarged, suffix))
        for suffix in (".jpg", ".png", ".tif")
    },
    "embedded": partial(rewritten, name="embedded", count=500, change=embedded),
    "1000-arms": partial(rewritten, name="arms", count=20, change=thousand_armed),
}


def commands_for(source, dataset, out, count=1):
    """Each with its floor's job and folder."""
    images, model = dataset / "images/train", ["--weights", "starter-small", "--device", "cpu"]
    return {
        "convert": (["convert", source, "--out", out], "store", source),
        "check": (["check", source], "look", source),
        "stats": (["stats", dataset], "parse", dataset / "annotations"),
        "html": (["stats", dataset, "--html", out / "page.html"], "thumbnail", images),
        "predict": (["predict", images, "--out", out, *model], "forward", images),
        "Predictor": ([], "forward", images),
        "eval": (["eval", dataset, "--split", "train", "--include-seen", *model], "forward", images),
        "train": (
            [
                "train",
                dataset,
                "--out",
                out,
                "--no-closeups",
                "--without=robe",
                "--imgsz",
                320,
                "--epochs",
                500 // count,
            ],
            "learn",
            images,
        ),
        "robe": (["augment", dataset, "--robe"], "recode", images),
        "classic": (["augment", dataset, "--classic"], "recode", images),
        "wear": (["augment", dataset, "--wear"], "recode", images),
        "cyclegan": (["augment", dataset, "--cyclegan"], "recode", images),
    }


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("source", type=Path)
parser.add_argument("work", type=Path)
parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
parser.add_argument("--commands", nargs="+", default=list(commands_for(Path(), Path(), Path())))
parser.add_argument("--repeats", type=int, default=1)


def show(case, name, ours, floor):
    figures = "".join(f"{seconds:8.2f} s{megabytes:6.0f} MB" for seconds, megabytes in (ours, floor))
    print(f"{case:12}{name:10}{figures}{ours[0] / floor[0]:7.2f}×", flush=True)


def main(args):
    print(f"{'ours':>32}{'floor':>19}")
    show(
        "import torch",
        " --help",
        median_run(3, *THANGKA, "--help"),
        median_run(3, sys.executable, "-c", "import torch"),
    )
    dataset, out = args.work / "dataset", args.work / "out"
    for case in args.cases:
        with ProcessPoolExecutor(1) as pool:  # this process stays small, since its children inherit its peak memory
            source, floors = pool.submit(CASES[case], args.source, args.work).result(), {}
        removing(dataset)()
        run(*THANGKA, "convert", source, "--out", dataset, "--val", 0, "--test", 0, "--fast")
        count = len(list(source.glob("*.json")))
        for name, (words, job, folder) in commands_for(source, dataset, out, count).items():
            if name in args.commands and (job not in ("forward", "learn") or count <= MOST_FOR_A_NETWORK):
                if job not in floors:
                    floors[job] = median_run(args.repeats, *FLOOR, job, folder, out, before=removing(out))
                command = [*THANGKA, *words] if words else [sys.executable, "-c", API, folder]
                show(case, name, median_run(args.repeats, *command, before=removing(out)), floors[job])


if __name__ == "__main__":
    main(parser.parse_args())
