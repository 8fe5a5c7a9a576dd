"""Making large inputs, and timing whole processes."""

import json
import os
import shutil
import subprocess
import sys
import time
from functools import cache, partial
from pathlib import Path

import numpy as np

from thangka_data.imaging.images import encode_image, read_reduced
from thangka_data.utils.parallel import parallel_map

THANGKA = [sys.executable, "-m", "cli"]
OFFLINE = {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "false"}
_TILES = 5


@cache
def _original(path, side):
    document = json.loads(path.read_bytes())
    image = read_reduced(path.with_name(document["imagePath"]), side or np.inf)
    return document, image.fitted(side) if side else image.pixels


def _write_painting(originals, folder, side, number):
    document, pixels = _original(originals[number % len(originals)], side)
    height, width = (length // _TILES for length in pixels.shape[:2])
    places = [np.s_[y * height : (y + 1) * height, x * width : (x + 1) * width] for y, x in np.ndindex(_TILES, _TILES)]
    shuffled = pixels.copy()
    for place, other in zip(places, np.random.default_rng(number).permutation(len(places))):
        shuffled[place] = pixels[places[other]]
    (folder / f"{number}.jpg").write_bytes(encode_image(shuffled))
    scale = pixels.shape[0] / document["imageHeight"]
    shapes = [shape | {"points": (scale * np.array(shape["points"])).tolist()} for shape in document["shapes"]]
    own = {
        "imagePath": f"{number}.jpg",
        "imageWidth": pixels.shape[1],
        "imageHeight": pixels.shape[0],
        "shapes": shapes,
    }
    (folder / f"{number}.json").write_text(json.dumps(document | own, indent=2))


def collection(source: Path, work: Path, count: int, side: int | None = None) -> Path:
    """`count` different images with real labels and real detail: the paintings of `source`, their tiles shuffled."""
    folder = work / f"paintings-{count}-{side or 'full'}"
    if not (folder / f"{count - 1}.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        list(
            parallel_map(partial(_write_painting, sorted(source.glob("*.json")), folder, side), range(count), "Making")
        )
    return folder


def run(*command, threads=None):
    """Seconds, and the peak megabytes of the largest process."""
    limit = {"OMP_NUM_THREADS": str(threads)} if threads else {}
    start = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=os.environ | OFFLINE | limit
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed:\n{output[-3000:].decode(errors='replace')}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def median_run(repeats, *command, before=lambda: None):
    results = []
    for _ in range(repeats):
        before()
        os.sync()
        results.append(run(*command))
    return sorted(results)[repeats // 2]


def seconds_each(function, synchronise=lambda: None, repeats=7, warm=2):
    """The median, within this process."""
    times = []
    for _ in range(warm + repeats):
        start = time.perf_counter()
        function()
        synchronise()
        times.append(time.perf_counter() - start)
    return np.median(times[warm:])


def removing(folder):
    return partial(shutil.rmtree, folder, ignore_errors=True)
