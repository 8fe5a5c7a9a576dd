"""The least that any tool must do, and a plain script as a peer: `floors.py JOB FOLDER OUT`, on every core."""

import base64
import os
import sys
from functools import cache
from multiprocessing import Pool
from pathlib import Path

import cv2
import numpy as np
import orjson

IMAGES = (".jpg", ".png", ".tif")
QUALITY = [cv2.IMWRITE_JPEG_QUALITY, 92]


def look(path, _out):
    """Parse the labels, and decode the image as small as its format allows."""
    labels = orjson.loads(path.with_suffix(".json").read_bytes())
    data = base64.b64decode(labels["imageData"]) if path.suffix == ".json" else path.read_bytes()
    flags = cv2.IMREAD_REDUCED_COLOR_8 if data.startswith(b"\xff\xd8") else cv2.IMREAD_COLOR
    return data, cv2.imdecode(np.frombuffer(data, np.uint8), flags)


def store(path, out):
    """A TIFF becomes a PNG, which trainers read."""
    data, pixels = look(path, out)
    Path(out).write_bytes(cv2.imencode(".png", pixels)[1] if path.suffix == ".tif" else data)


def thumbnail(path, _out):
    pixels = cv2.imread(path, cv2.IMREAD_REDUCED_COLOR_4)
    cv2.imencode(".jpg", cv2.resize(pixels, (120, 160)))


def recode(path, out):
    cv2.imwrite(f"{out}.jpg", cv2.imread(path), QUALITY)


@cache
def engine():
    import torch

    from mythpose.predictor import Predictor
    from thangka_data.utils.memory import tune_memory

    tune_memory()
    torch.set_num_threads(1)
    return Predictor.load("starter-small", "cpu").engine


def forward(path, _out):
    """The small starter's network, with nothing made of its output."""
    engine()(cv2.resize(cv2.imread(path, cv2.IMREAD_REDUCED_COLOR_2), (448, 640))[None], least_score=1)


def learn(folder):
    """Decode each image once, and take 500 images forwards and backwards through the small starter."""
    import torch

    from mythpose.models.checkpoints import load_checkpoint
    from mythpose.weights.choice import STARTER_SMALL
    from thangka_data.utils.memory import tune_memory
    from thangka_torch.devices import compute_dtype

    tune_memory()
    images = [cv2.resize(cv2.imread(path, cv2.IMREAD_REDUCED_COLOR_2), (224, 320)) for path in Path(folder).iterdir()]
    model, batch = load_checkpoint(STARTER_SMALL)[0].train(), torch.from_numpy(np.stack((images * 8)[:8]))
    for _ in range(500 // 8):
        with torch.autocast("cpu", torch.bfloat16, compute_dtype(batch.device) == torch.bfloat16):
            sum(output.sum() for output in model(batch)).backward()


@cache
def pipeline():
    """Six of the eight techniques, as often as `--classic` uses them. It has no Mosaic or CutMix to pay for."""
    import albumentations as A

    steps = [A.HorizontalFlip(p=0.5), A.Rotate(15, p=0.5), A.ColorJitter(0.3, 0.3, 0.5, 0.05, p=0.8), A.ToGray(p=0.1)]
    return A.Compose([A.CropAndPad(percent=(-0.15, 0), p=1), *steps, A.GaussianBlur(p=0.15)], seed=0)


def albumentations(path, out):
    cv2.imwrite(out, pipeline()(image=cv2.imread(path))["image"], QUALITY)


def do(job, path, out):
    globals()[job](path, out)


if __name__ == "__main__":
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
    job, folder, out = sys.argv[1:]
    if job == "parse":
        sys.exit(not [len(orjson.loads(path.read_bytes())) for path in Path(folder).glob("*.json")])
    if job == "learn":
        sys.exit(learn(folder))
    os.makedirs(out, exist_ok=True)
    files = sorted(Path(folder).iterdir())
    images = [path for path in files if path.suffix in IMAGES] or files  # else they are embedded
    if job == "forward":
        engine()
    with Pool(initializer=cv2.setNumThreads, initargs=(0,)) as pool:
        pool.starmap(do, [(job, path, f"{out}/{path.name}") for path in images], 1 + min(15, len(images) // 16))
