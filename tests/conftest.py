import os

import pytest
import torch
from helpers import invoke, save_painting
from hypothesis import settings

torch.set_num_threads(1)  # the tests run in two processes
os.environ["OMP_NUM_THREADS"] = "1"  # likewise for the commands that they start
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    return request.param


@pytest.fixture
def source(tmp_path):
    for number in range(12):
        save_painting(tmp_path / "labelme", f"p{number}", number)
    return tmp_path / "labelme"


@pytest.fixture
def dataset(source):
    invoke("convert", source)
    return source.parent / "dataset"
