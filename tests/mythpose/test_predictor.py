import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import assert_same_limbs, painting
from PIL import Image
from torch import nn

from mythpose.evaluation.metrics import score
from mythpose.inference.canvas import batches_by_canvas
from mythpose.inference.workers import map_batches
from mythpose.models.matmul_conv import use_matmul_convolutions
from mythpose.predictor import Predictor
from thangka_data.errors import ThangkaError

PICTURES = [painting(number, 320)[0][:, : 240 - 30 * (number % 3)] for number in range(10)]


@pytest.fixture(scope="module")
def predictor():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mythpose.inference.torch_engine.compute_dtype", lambda _: torch.float32)
        return Predictor.load("starter-small", "cpu", 320, "starter", looks=2)


@pytest.fixture(scope="module")
def singly(predictor):
    return [predictor(pixels) for pixels in PICTURES]


@pytest.mark.parametrize("backend", ["cpu", "as if a GPU"])
def test_a_list_of_any_forms_gives_what_each_gives_alone(predictor, singly, backend, monkeypatch):
    monkeypatch.setattr(predictor.engine, "backend", backend)
    Image.fromarray(PICTURES[0]).save("a.png")
    exif = Image.Exif()
    exif[0x0112] = 8
    Image.fromarray(np.rot90(PICTURES[1], -1)).save(turned := io.BytesIO(), "PNG", exif=exif)
    forms = [Path("a.png"), Image.open(turned), Image.fromarray(PICTURES[2]).convert("RGBA"), *PICTURES[3:]]
    for found, expected in zip(predictor(forms), singly, strict=True):
        assert_same_limbs(found, expected, 0.01)
    assert predictor([]) == []


def test_rows(predictor, singly):
    rows = predictor.rows(singly[:2])
    assert [row["image"] for row in rows] == [0] * len(singly[0]) + [1] * len(singly[1])
    arm = next(index for index, row in enumerate(rows) if row["part"] == "arm")
    assert [rows[arm][f"elbow_{key}"] for key in "xyv"] == singly[0].keypoints[arm, 5].tolist()
    assert np.isnan(rows[arm]["nose_x"]) and rows[arm]["score"] == singly[0].scores[arm]


def test_all_bad_input_is_our_error(predictor):
    Path("text.jpg").write_text("no image")
    Image.fromarray(PICTURES[0]).save(whole := io.BytesIO(), "JPEG")
    cut_off = Image.open(io.BytesIO(whole.getvalue()[:2000]))
    arrays = np.zeros((9, 9), np.uint8), np.zeros((9, 9, 3)), np.zeros((0, 9, 3), np.uint8)
    for bad in ("missing.jpg", "text.jpg", ".", "a\0b", None, 3, b"bytes", cut_off, Image.new("RGB", (0, 0)), *arrays):
        for image in (bad, [PICTURES[0], bad]):
            with pytest.raises(ThangkaError):
                predictor(image)
    for conf in (-1, 25, "high", float("nan")):
        with pytest.raises(ThangkaError, match="conf"):
            predictor(PICTURES[0], conf)
    for options in ({"weights": "missing.onnx"}, {"weights": 3}, {"device": "abacus"}, {"imgsz": 9}, {"imgsz": "big"}):
        with pytest.raises(ThangkaError):
            Predictor.load(**options)


def predict_all(model, pictures):
    return model(pictures)


def refuse(model, pictures):
    return model.engine(np.zeros((1, 5, 5), np.uint8))


def test_workers_share_their_parents_engine(predictor, singly, monkeypatch):
    monkeypatch.setattr(predictor.engine, "backend", "as if a GPU")
    monkeypatch.setattr("mythpose.inference.workers._MESSAGE_BYTES", 800_000)  # some batches fit, and some do not
    monkeypatch.setattr("mythpose.inference.workers.worker_count", lambda *_: 2)
    sizes = [pixels.shape[1::-1] for pixels in PICTURES]
    for found, expected in zip(map_batches(predict_all, predictor, PICTURES, sizes), singly, strict=True):
        assert_same_limbs(found, expected, 0.01)
    with pytest.raises(RuntimeError, match="permute"):
        map_batches(refuse, replace(predictor, refiner=None), PICTURES, sizes)


def test_batches_share_a_canvas_and_hold_few_scans():
    tall, wide, scan = (600, 800), (800, 600), (6000, 8000)
    assert batches_by_canvas([tall, wide, tall, tall, scan, scan, tall], 640, 2) == [[0, 2], [3], [4], [5], [6], [1]]


@pytest.mark.parametrize(("kernel", "stride", "groups"), [(1, 1, 1), (1, 2, 1), (3, 1, 1), (3, 2, 1), (5, 2, 8)])
def test_matrix_products_are_the_convolution(kernel, stride, groups, device):
    conv, x = nn.Conv2d(8, 16, kernel, stride, kernel // 2, groups=groups), torch.randn(2, 8, 7, 10)
    expected = conv(x)
    use_matmul_convolutions(conv.to(device))
    assert type(conv) is not nn.Conv2d
    torch.testing.assert_close(conv(x.to(device)).cpu(), expected)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_a_gpu_finds_the_same_limbs(singly, dtype, monkeypatch):
    monkeypatch.setattr("mythpose.inference.torch_engine.compute_dtype", lambda _: dtype)
    predictor = Predictor.load("starter-small", "cuda", 320, "starter", looks=2)
    scores = score(singly, predictor(PICTURES), predictor.schema)
    assert scores["oks"] > 95 and scores["precision"] > 95
