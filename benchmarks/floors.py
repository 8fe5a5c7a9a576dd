"""The least that any tool must do, and a plain script as a peer: `floors.py JOB FOLDER OUT`, on every core."""

import os
import shutil
import sys
from functools import cache
from multiprocessing import Pool
from pathlib import Path

import cv2


def glance(path, out):
    cv2.imread(path, cv2.IMREAD_REDUCED_COLOR_8)
    shutil.copyfile(path, out)


def recode(path, out):
    cv2.imwrite(out, cv2.imread(path), [cv2.IMWRITE_JPEG_QUALITY, 92])


@cache
def pipeline():
    """Six of the eight techniques, at the chances that `--classic` uses. It has no Mosaic or CutMix to pay for."""
    import albumentations as A

    steps = [A.HorizontalFlip(p=0.5), A.Rotate(15, p=0.5), A.ColorJitter(0.3, 0.3, 0.5, 0.05, p=0.8), A.ToGray(p=0.1)]
    return A.Compose([A.CropAndPad(percent=(-0.15, 0), p=1), *steps, A.GaussianBlur(p=0.15)], seed=0)


def albumentations(path, out):
    cv2.imwrite(out, pipeline()(image=cv2.imread(path))["image"], [cv2.IMWRITE_JPEG_QUALITY, 92])


if __name__ == "__main__":
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
    job, folder, out = sys.argv[1:]
    os.makedirs(out, exist_ok=True)
    with Pool(initializer=cv2.setNumThreads, initargs=(0,)) as pool:
        pool.starmap(globals()[job], [(str(path), f"{out}/{path.name}") for path in Path(folder).glob("*.jpg")], 16)
