"""How often points find their limb without groups, and how often copies of a painting are found.

    python benchmarks/linking_and_copies.py LABELME...

The files must have a group for each limb, and show different paintings.
"""

import io
import json
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance

from thangka_data.core.schema import default_schema
from thangka_data.duplicates.fingerprints import LEAST_SIDE, thumbnail
from thangka_data.duplicates.search import Groups, find_copies
from thangka_data.errors import has_error
from thangka_data.formats import labelme
from thangka_data.imaging.images import find_images, read_reduced


def cropped(image, shares):
    return image.crop(tuple(np.abs(np.subtract((0, 0, 1, 1), shares)) * (image.size * 2)))


CHANGES = {
    "half size": lambda image, _: image.reduce(2),
    "grey": lambda image, _: image.convert("L"),
    "channels swapped": lambda image, _: Image.merge("RGB", image.split()[::-1]),
    "brighter, paler": lambda image, _: ImageEnhance.Color(ImageEnhance.Brightness(image).enhance(1.3)).enhance(0.5),
    "5% off each side": lambda image, _: cropped(image, [0.05] * 4),
    "up to 12% off each side": lambda image, rng: cropped(image, rng.uniform(0, 0.12, 4)),
}


def links(shapes):
    draft = labelme.parse({"shapes": shapes}, default_schema())
    joints = {shapes[limb.shape]["id"]: {slot: p[:3] for slot, p in limb.joints.items()} for limb in draft.limbs}
    return None if has_error(draft.findings) else joints


def linking(files, looseness, rng):
    for file in files:
        shapes = [shape | {"id": index} for index, shape in enumerate(json.loads(file.read_bytes())["shapes"])]
        truth = links(shapes)
        for shape in shapes:
            corners = np.array(shape["points"])
            growth = looseness * np.ptp(corners, axis=0) * rng.random((2, 2)) * [[-1], [1]]
            shape |= {"group_id": None, "points": (corners + growth[: len(corners)]).tolist()}
        found = links([shapes[index] for index in rng.permutation(len(shapes))])
        yield "refused" if found is None else "right" if found == truth else "wrong"


def thumbnail_of(image):
    image.save(data := io.BytesIO(), "JPEG", quality=70)
    return thumbnail(read_reduced(data.getvalue(), LEAST_SIDE).pixels)


def main(folders):
    rng, files = np.random.default_rng(0), [file for folder in folders for file in sorted(folder.glob("*.json"))]
    for looseness, repeats in ((0, 1), (0.1, 3), (0.3, 3)):
        print(f"each side up to {looseness:.0%} looser:", dict(Counter(linking(files * repeats, looseness, rng))))
    images = [Image.open(path).convert("RGB") for folder in folders for path in find_images(folder)]
    originals, count = list(map(thumbnail_of, images)), len(images)
    for name, change in CHANGES.items():
        thumbnails, groups = originals + [thumbnail_of(change(image, rng)) for image in images], Groups(2 * count)
        find_copies(thumbnails.__getitem__, groups)
        found = sum(groups.find(index) == groups.find(count + index) for index in range(count))
        false = sum(len({index % count for index in group}) > 1 for group in groups.all())
        print(f"{name}: {found} of {count} copies found, {false} false groups")


if __name__ == "__main__":
    main([Path(folder) for folder in sys.argv[1:]])
