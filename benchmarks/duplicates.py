"""How often copies of a painting are found, and how often different paintings are joined.

    python benchmarks/duplicates.py LABELME [--copies COPIES]

LABELME shows different paintings. In COPIES, `X-copy.jpg` is another picture of `X.jpg`.
"""

import argparse
import io
import json
from functools import cache, partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from textures.library import NAMES, PIGMENTS, draw_texture
from thangka_data.core.schema import default_schema
from thangka_data.duplicates.fingerprints import fingerprint_image
from thangka_data.duplicates.search import Groups, find_duplicates
from thangka_data.formats import labelme
from thangka_data.imaging.images import find_images, read_image
from thangka_data.utils.parallel import parallel_map

SILKS = [name for name in NAMES if name.startswith(("brocade", "lattice", "clouds", "roundels"))]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("labelme", type=Path)
parser.add_argument("--copies", type=Path)


def trimmed(image, shares):
    return image.crop(tuple(np.abs(np.subtract((0, 0, 1, 1), shares)) * (image.size * 2)))


@cache
def silk(name):
    return Image.fromarray(np.tile(draw_texture(name), (6, 6, 1)))


def mounted(image, silk_name):
    """As a scroll hangs: a yellow and a red border, then silk that is deepest below. The painting is 40% of it."""
    for pigment in ("orpiment", "vermilion"):
        image = ImageOps.expand(image, min(image.size) // 30, PIGMENTS[pigment])
    mount = ImageOps.fit(silk(silk_name), (round(1.35 * image.width), round(1.6 * image.height)))
    mount.paste(image, ((mount.width - image.width) // 2, image.height // 5))
    return mount


def central_figure(image, path):
    """The box round its limbs, and a tenth more on each side."""
    schema = default_schema()
    draft = labelme.parse(json.loads(path.with_suffix(".json").read_bytes()), schema)
    labels = draft.annotation(image.size, len(schema.joints))
    boxes = labels.boxes_xyxy[labels.figures == labels.central_figure(schema)]
    low, high = boxes[:, :2].min(0), boxes[:, 2:].max(0)
    margin = (high - low) / 10
    return image.crop((*np.maximum(low - margin, 0), *np.minimum(high + margin, image.size)))


def brighter_and_paler(image):
    return ImageEnhance.Color(ImageEnhance.Brightness(image).enhance(1.3)).enhance(0.5)


def made_up_copies(path):
    """By kind, as JPEG files of quality 70."""
    image, rng = Image.fromarray(read_image(path)), np.random.default_rng(list(path.name.encode()))
    copies = {
        "half size": image.reduce(2),
        "grey": image.convert("L"),
        "channels swapped": Image.merge("RGB", image.split()[::-1]),
        "brighter, paler": brighter_and_paler(image),
        "5% off each side": trimmed(image, [0.05] * 4),
        "up to 12% off each side": trimmed(image, rng.uniform(0, 0.12, 4)),
        "stretched to a square": image.resize((640, 640)),
        "mirrored": ImageOps.mirror(image),
        "in a brocade mount": mounted(image, rng.choice(SILKS)),
        "all in one mount": mounted(image, SILKS[0]),
        "crop of the central figure": central_figure(image, path),
    }
    files = {kind: io.BytesIO() for kind in copies}
    for kind, copy in copies.items():
        copy.save(files[kind], "JPEG", quality=70)
    return {kind: file.getvalue() for kind, file in files.items()}


def fingerprints_of_copies(path):
    return {kind: fingerprint_image(data) for kind, data in made_up_copies(path).items()}


def search(fingerprints):
    groups = Groups(len(fingerprints))
    find_duplicates(fingerprints.__getitem__, groups)
    return groups


def report(kind, originals, copies, shown):
    """`shown` has, for each copy, the position of its original."""
    groups, paintings = search(originals + copies), [*range(len(originals)), *shown]
    found = [groups.find(original) == groups.find(len(originals) + copy) for copy, original in enumerate(shown)]
    together = [{paintings[image] for image in group} for group in groups.all()]
    joined = set().union(*(group for group in together if len(group) > 1))
    print(
        f"{kind}: {sum(found)} of {len(found)} found ({np.mean(found):.1%}); {len(joined)} paintings joined to others"
    )


def main(args):
    paths, each = find_images(args.labelme), partial(parallel_map, description="Looking")
    originals = list(each(fingerprint_image, paths))
    for group in search(originals).of_several():
        print("joined:", *(paths[image].name for image in group))
    if args.copies:
        real, stems = find_images(args.copies), [path.stem for path in paths]
        shown = [stems.index(path.stem.removesuffix("-copy")) for path in real]
        report("real copies", originals, list(each(fingerprint_image, real)), shown)
    made_up = list(each(fingerprints_of_copies, paths))
    for kind in made_up[0]:
        report(kind, originals, [copies[kind] for copies in made_up], range(len(paths)))


if __name__ == "__main__":
    main(parser.parse_args())
