import pytest
import torch

from mythpose.models.model import Architecture
from mythpose.training.settings import TrainSettings, resolved


@pytest.mark.parametrize(
    ("gigabytes", "images", "backbone", "batch"),
    [(80, 4097, None, 64), (15, 4097, None, 32), (6, 4097, None, 16), (80, 545, None, 16), (80, 4097, "resnet50", 16)],
)
def test_a_gpus_batch_fits_its_memory_and_the_dataset(monkeypatch, gigabytes, images, backbone, batch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (gigabytes * 1e9, None))
    assert resolved(TrainSettings(Architecture(backbone=backbone)), torch.device("cuda"), images).batch == batch


def test_a_short_run_on_a_gpu_keeps_to_one_size():
    scales = [
        resolved(TrainSettings(batch=16, epochs=epochs), torch.device(device), 4000).scale_at(0)
        for device, epochs in (("cuda", 3), ("cuda", 100), ("cpu", 3))
    ]
    assert scales == [1, 0.55, 0.55]
