"""Fréchet distance from aged paintings to damaged ones that the generators did not train on.

    python benchmarks/damage_realism.py CLEAN DAMAGED [GENERATOR...]

Train the generators with the same `--holdout` and `--seed`. If they hold out nothing, all of DAMAGED is used, so name
a folder that they have not seen. Needs timm, and downloads resnet18.a1_in1k.
"""

import argparse
from pathlib import Path

import numpy as np
import timm
import torch
from scipy.linalg import eigvals

from gan.ageing import age
from gan.presets import BUNDLED, load_generator
from thangka_data.imaging.images import find_images, read_image

CROP, CROPS = 128, 1200
STAGES = ("stem", "layer1", "layer2")


def features(network, images):
    """For each stage, the mean activations of CROPS random crops."""
    rng, rows = np.random.default_rng(0), []
    mean, std = (torch.tensor(network.pretrained_cfg[key])[:, None, None] for key in ("mean", "std"))
    for pixels in images:
        corners = rng.integers(np.array(pixels.shape[:2]) - CROP, size=(CROPS // len(images), 2))
        crops = torch.from_numpy(np.stack([pixels[y : y + CROP, x : x + CROP] for y, x in corners]))
        with torch.inference_mode():
            rows.append([stage.mean((2, 3)) for stage in network((crops.permute(0, 3, 1, 2) / 255 - mean) / std)])
    return [torch.cat(stage).double().numpy() for stage in zip(*rows)]


def frechet(a, b):
    cov_a, cov_b = np.cov(a.T), np.cov(b.T)
    shared = np.sqrt(eigvals(cov_a @ cov_b).real.clip(0)).sum()
    return np.square(a.mean(0) - b.mean(0)).sum() + np.trace(cov_a + cov_b) - 2 * shared


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clean", type=Path)
    parser.add_argument("damaged", type=Path)
    parser.add_argument("generators", type=Path, nargs="*", default=[BUNDLED])
    parser.add_argument("--trained-on", action="store_true", help="compare with the training images, for tuning")
    parser.add_argument("--every", type=int, default=1, help="use every Nth clean painting")
    args = parser.parse_args()
    network = timm.create_model("resnet18.a1_in1k", pretrained=True, features_only=True, out_indices=(0, 1, 2)).eval()
    generators = {str(path): load_generator(path) for path in args.generators}
    held = set.intersection(*(set(record["held_out"]) for _, record in generators.values()))
    paths = find_images(args.damaged)
    damaged = [read_image(path) for path in paths if not held or (path.name in held) != args.trained_on]
    clean = [read_image(path) for path in find_images(args.clean)[:: args.every]]
    target = features(network, damaged)
    base = [frechet(a, b) for a, b in zip(features(network, clean), target)]
    print(f"{len(clean)} clean and {len(damaged)} damaged paintings; distance (share of the clean paintings')")
    print("clean:", ", ".join(f"{stage} {value:.2f}" for stage, value in zip(STAGES, base)))
    for name, (generator, record) in generators.items():
        aged = features(network, [age(generator, pixels, seed) for seed, pixels in enumerate(clean)])
        values = [frechet(a, b) for a, b in zip(aged, target)]
        figures = ", ".join(f"{stage} {value:.2f} ({value / b:.2f})" for stage, value, b in zip(STAGES, values, base))
        print(f"{name}, {record['step']} steps in {record['seconds'] / 60:.0f} min: {figures}", flush=True)


if __name__ == "__main__":
    main()
