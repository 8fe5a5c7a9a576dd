import pickle

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.transforms import v2

import thangka
from thangka.transforms.offline import A


def test_items_hold_the_labels(dataset):
    data = thangka.Dataset("dataset", "train")
    image, target = data[0]
    labels = data.samples[0].annotation
    assert isinstance(image, tv_tensors.Image) and np.array_equal(image.permute(1, 2, 0), data.samples[0].read().pixels)
    assert isinstance(target["keypoints"], tv_tensors.KeyPoints) and target["boxes"].canvas_size == image.shape[1:]
    assert np.allclose(torch.cat([target["keypoints"], target["visibility"][..., None]], -1), labels.keypoints)
    assert np.allclose(target["boxes"], labels.boxes_xyxy) and target["labels"].tolist() == labels.classes.tolist()
    assert (len(data), len(thangka.Dataset("dataset", "augmented"))) == (10, 0)
    with pytest.raises(thangka.ThangkaError, match="valid"):
        thangka.Dataset("dataset", "valid")
    with pytest.raises(thangka.ThangkaError, match="Compose cannot be trusted"):
        thangka.Dataset(transforms=v1.Compose([v1.RandomHorizontalFlip()]))


def test_a_plain_loader_batches_images_of_any_size(dataset):
    data = thangka.Dataset()
    images, targets = next(iter(DataLoader(data, batch_size=4, num_workers=1)))
    assert len({target["boxes"].canvas_size for target in targets}) > 1
    for index, (padded, target) in enumerate(zip(images, targets, strict=True)):
        image, expected = data[index]
        assert torch.equal(padded[:, : image.shape[1], : image.shape[2]], image)
        assert all(torch.equal(target[key], expected[key]) for key in expected)


@pytest.mark.parametrize(
    "transforms",
    [
        v2.Compose([v2.RandomCrop(90), v2.SanitizeBoundingBoxes(8), v2.ToDtype(torch.float32, scale=True)]),
        A.Compose([thangka.transforms.Robe(), A.RandomCrop(90, 90), A.Normalize(), A.ToTensorV2()], seed=1),
    ],
    ids=["torchvision", "albumentations"],
)
def test_dropped_limbs_leave_every_field_and_workers_do_not_repeat_each_other(dataset, transforms):
    data = pickle.loads(pickle.dumps(thangka.Dataset(transforms=transforms)))
    runs = []
    for _ in range(2):
        torch.manual_seed(0)
        runs.append(list(DataLoader(data, batch_size=4, sampler=[0] * 8, num_workers=2)))
    (first, targets), (second, _) = runs[0]
    assert first.shape == (4, 3, 90, 90) and first.dtype == torch.float32
    assert torch.equal(first, runs[1][0][0]) and not torch.equal(first, second)
    for target in targets:
        (count,) = {len(value) for key, value in target.items() if key != "ignore"}
        assert count < len(data.samples[0].annotation)
        assert not target["keypoints"][target["visibility"] == 0].any()
        assert ((target["keypoints"] >= 0) & (target["keypoints"] <= 90)).all()


def test_the_box_format_is_the_users_to_choose(dataset):
    plain = thangka.Dataset()[0].target["boxes"]
    boxes = thangka.Dataset(transforms=v2.ConvertBoundingBoxFormat("XYWH"))[0].target["boxes"]
    assert torch.allclose(boxes[:, 2:], plain[:, 2:] - plain[:, :2])


def test_an_image_is_never_swapped_under_its_old_labels(dataset):
    thangka.augment(classic=True, workers=1)
    data = thangka.Dataset(split="augmented")
    thangka.augment(classic=True, workers=1, seed=1)
    with pytest.raises(thangka.ThangkaError, match="has changed"):
        data[0]
