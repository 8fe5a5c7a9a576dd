"""One split of a dataset, for a training loop of your own."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch.utils.data._utils.collate import default_collate_fn_map
from torchvision import tv_tensors
from torchvision.transforms import v2

from thangka.arguments import command
from thangka.torchvision_steps import TorchvisionPipeline, bounding_boxes
from thangka_data.augment.scene import Scene
from thangka_data.core.annotation import Annotation
from thangka_data.dataset.folder import load_augmented, load_split
from thangka_data.dataset.lock import reading
from thangka_data.errors import ThangkaError
from thangka_data.formats.dataset_layout import AUGMENTED
from thangka_data.utils.files import StrPath, size_and_date

Target = dict[str, torch.Tensor]


class Item(NamedTuple):
    image: tv_tensors.Image
    target: Target


class Dataset(torch.utils.data.Dataset[Item]):
    """Gives `(image, target)`: (3, H, W) RGB bytes, and the image's N limbs of K joint slots each.

    The target has `boxes` (N, 4), `keypoints` (N, K, 2), `visibility` (N, K; 0 absent, 1 hidden, 2 visible),
    `labels` (N,), `figures` (N,) and `ignore` (M, 4). `schema` names the labels and the slots.

    `transforms` come from torchvision v2 or from albumentations. Both draw on torch's random numbers, so
    `torch.manual_seed` fixes them. A `DataLoader` gives the images as one tensor, padded below and to the right,
    and the targets as a list.
    """

    @command
    def __init__(
        self,
        dataset: StrPath = "dataset",
        split: Literal["train", "val", "test", "augmented"] = "train",
        transforms: Any = None,
    ) -> None:
        self.transforms = transforms
        root = Path(dataset).absolute()
        with reading(root, training=split in ("train", AUGMENTED)):
            self.schema, self.samples = load_split(root, "train" if split == AUGMENTED else split)
            if split == AUGMENTED:
                self.samples = load_augmented(root)
            # Holding the lock for good would keep a notebook from ever converting again.
            self._stamps = [size_and_date(sample.path) for sample in self.samples]

    @property
    def transforms(self) -> Any:
        return self._transforms

    @transforms.setter
    def transforms(self, transforms: Any) -> None:
        self._pipeline = None if transforms is None else _pipeline_of(transforms)
        self._transforms = transforms

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> Item:
        sample = self.samples[index]
        image = sample.image
        if size_and_date(sample.path) != self._stamps[index]:
            raise ThangkaError(f"{sample.path} has changed since its labels were read; make the Dataset again")
        scene = Scene(sample.annotation, self.schema)
        pipeline = self._pipeline
        if isinstance(pipeline, TorchvisionPipeline):
            image, scene = pipeline.run(v2.functional.to_image(image), scene)
            return Item(*pipeline.finish(image, _target(scene.annotation)))
        if pipeline:  # a loader gives each worker and epoch its own torch seed
            image, scene = pipeline.run(image, scene, seed=int(torch.randint(2**62, ())))
        return Item(v2.functional.to_image(image), _target(scene.annotation))


def _pipeline_of(transforms: Any) -> Any:
    albumentations = sys.modules.get("albumentations")  # whoever has its transforms has imported it
    if albumentations and isinstance(transforms, albumentations.BaseCompose | albumentations.BasicTransform):
        from thangka.transforms import Pipeline

        return Pipeline(transforms)
    return TorchvisionPipeline(transforms)


def _target(labels: Annotation) -> Target:
    points = labels.keypoints[..., :2].astype(np.float32)
    return {
        "boxes": bounding_boxes(labels.boxes_xyxy, labels.size_wh),
        "keypoints": tv_tensors.KeyPoints(points, canvas_size=labels.size_wh[::-1]),
        "visibility": torch.tensor(labels.keypoints[..., 2], dtype=torch.int64),
        "labels": torch.tensor(labels.classes, dtype=torch.int64),
        "figures": torch.tensor(labels.figures, dtype=torch.int64),
        "ignore": bounding_boxes(labels.ignore_xyxy, labels.size_wh),
    }


def _collate(items: Sequence[Item], **_: Any) -> tuple[torch.Tensor, list[Target]]:
    images = [item.image for item in items]
    height = max(image.shape[1] for image in images)
    width = max(image.shape[2] for image in images)
    batch = images[0].new_zeros((len(images), len(images[0]), height, width))
    for padded, image in zip(batch, images):
        padded[:, : image.shape[1], : image.shape[2]] = image
    return batch, [item.target for item in items]


# Torch's documented way to batch a type of one's own. No other type's batches change.
default_collate_fn_map[Item] = _collate
