"""Finding the limbs in images."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from numbers import Real
from typing import Any, overload

import numpy as np

from mythpose.inference.canvas import batches_by_canvas
from mythpose.inference.decoding import least_candidate_score
from mythpose.inference.defaults import DEFAULT_CONF
from mythpose.inference.engines import Engine, batch_size, open_engine
from mythpose.inference.grouping import assemble, sure_limbs
from mythpose.inference.inputs import ImageLike, decode_input, input_size
from mythpose.inference.looking import SECOND_LOOK_DETAIL, Looking
from mythpose.inference.refiner import Refiner
from mythpose.inference.rows import limb_rows
from mythpose.weights.choice import refiner_named, weights_named
from thangka_data.core.annotation import Annotation
from thangka_data.core.schema import Schema
from thangka_data.errors import ThangkaError
from thangka_data.imaging.images import Decoded
from thangka_data.utils.files import StrPath
from thangka_data.utils.parallel import core_count, worker_count


@dataclass(frozen=True)
class Predictor:
    """`Predictor.load("best.safetensors")("painting.jpg")` gives an `Annotation` with scores."""

    engine: Engine
    schema: Schema
    imgsz: int
    refiner: Refiner | None = None
    looks: int = 1  # 2: it goes on to tiles and close-ups

    @classmethod
    def load(
        cls,
        weights: StrPath | None = None,
        device: str | None = None,
        imgsz: int | None = None,
        refine: StrPath | None = None,
        looks: int | None = None,
    ) -> "Predictor":
        """From checkpoints, or from ONNX files that `export` wrote, which need no torch."""
        model = load_model(weights, device, imgsz, refine, looks)
        if isinstance(model, Refiner):
            raise ThangkaError(f"{weights}: is HRNet-MSFA, which finds no limbs by itself; give it as --refine")
        return model

    @property
    def least_side(self) -> float:
        """An image need not be decoded larger."""
        side = self.imgsz * (SECOND_LOOK_DETAIL if self.looks > 1 else 1)
        return max(side, self.refiner.least_side if self.refiner else 0)

    @overload
    def __call__(self, image: ImageLike, conf: float = DEFAULT_CONF) -> Annotation: ...  # type: ignore[overload-overlap]

    @overload
    def __call__(self, image: Iterable[ImageLike], conf: float = DEFAULT_CONF) -> list[Annotation]: ...

    def __call__(self, image: Any, conf: float = DEFAULT_CONF) -> Annotation | list[Annotation]:
        """A path, a PIL image or an upright (H, W, 3) array of RGB bytes; or a list of those, which is faster."""
        if not (isinstance(conf, Real) and 0 <= conf <= 1):
            raise ThangkaError(f"conf is the least score of a limb, so it must be from 0 to 1, not {conf!r}")
        if isinstance(image, Iterable) and not isinstance(image, str | bytes | np.ndarray | Decoded):
            return self._predict_list(list(image), conf)
        return self.predict_batch([decode_input(image, self.least_side)], conf)[0]

    def rows(self, found: Annotation | Sequence[Annotation]) -> list[dict[str, Any]]:
        """One for each limb, as `pandas.DataFrame` takes them. `image` is the position in the list."""
        annotations = [found] if isinstance(found, Annotation) else found
        return [{"image": index} | row for index, one in enumerate(annotations) for row in limb_rows(one, self.schema)]

    def _predict_list(self, images: list[ImageLike], conf: float) -> list[Annotation]:
        sizes = list(map(input_size, images))
        if self.engine.backend == "cpu" and len(images) > 1:
            return self._predict_in_threads(images, sizes, conf)
        batches = batches_by_canvas(sizes, self.imgsz, batch_size(self.engine))
        found: dict[int, Annotation] = {}
        with ThreadPoolExecutor(core_count()) as decoders:  # they work on the next batch while the network runs
            decoding = (decoders.map(lambda index: self._decoded(images[index]), batch) for batch in batches)
            ahead = next(decoding, iter(()))
            for batch in batches:
                decoded, fitted = zip(*ahead)
                ahead = next(decoding, iter(()))
                found.update(zip(batch, self._predict_fitted(decoded, fitted, conf)))
        return [found[index] for index in range(len(images))]

    def _predict_in_threads(
        self, images: list[ImageLike], sizes: list[tuple[int, int]], conf: float
    ) -> list[Annotation]:
        """torch does best on a CPU with one image a core."""
        from thangka_torch.devices import one_torch_thread

        with one_torch_thread() as cores, ThreadPoolExecutor(min(cores, worker_count(len(images), sizes))) as pool:
            return list(pool.map(lambda image: self(decode_input(image, self.least_side), conf), images))

    def _decoded(self, image: ImageLike) -> tuple[Decoded, np.ndarray]:
        decoded = decode_input(image, self.least_side)
        return decoded, decoded.fitted(self.imgsz)

    def predict_batch(self, images: Sequence[Decoded], conf: float) -> list[Annotation]:
        return self._predict_fitted(images, [image.fitted(self.imgsz) for image in images], conf)

    def _predict_fitted(self, images: Sequence[Decoded], fitted: Sequence[np.ndarray], conf: float) -> list[Annotation]:
        candidates = Looking(self.engine, self.schema, self.imgsz, least_candidate_score(conf)).at(
            images, fitted, self.looks
        )
        found = [sure_limbs(assemble(own, image.full_wh, self.schema), conf) for own, image in zip(candidates, images)]
        return self.refiner.sharpened(images, found) if self.refiner else found


def load_model(
    weights: StrPath | None = None,
    device: str | None = None,
    imgsz: int | None = None,
    refine: StrPath | None = None,
    looks: int | None = None,
) -> Predictor | Refiner:
    """Whichever kind `weights` holds."""
    for name in (weights, refine):
        if not isinstance(name, str | os.PathLike | None):
            raise ThangkaError(f"a model is named by its path, not by {name!r}")
    if looks not in (None, 1, 2):
        raise ThangkaError(f"a model looks 1 or 2 times, not {looks!r}")
    path = weights_named(weights)
    engine, schema, side, on_crops, usual_looks = open_engine(path, device, imgsz)
    looks = looks or usual_looks
    second = refiner_named(refine)
    if second is None:
        return Refiner(engine, schema, side) if on_crops else Predictor(engine, schema, side, looks=looks)
    if on_crops:
        raise ThangkaError(f"{path}: is HRNet-MSFA, which finds no limbs to refine; give MythPose as --weights")
    refiner = load_model(second, device)
    if not isinstance(refiner, Refiner):
        raise ThangkaError(f"{second}: is no refiner; train one with `thangka train --model hrnet-msfa`")
    if not schema.same_layout(refiner.schema):
        raise ThangkaError(f"{second}: has other parts or joints than {path}; train both on one schema")
    return Predictor(engine, schema, side, refiner, looks)
