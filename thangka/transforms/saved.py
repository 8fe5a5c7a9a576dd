"""`--transforms`: a pipeline that `A.save` wrote. The file is data: it only names transforms and their arguments."""

import inspect
import warnings
from functools import partial
from pathlib import Path
from typing import Any

from thangka.transforms.effects import Age, Robe, Wear, is_rgb_bytes
from thangka.transforms.offline import A
from thangka.transforms.pipeline import Pipeline
from thangka_data.augment.classic import Picture
from thangka_data.augment.scene import Scene
from thangka_data.core.schema import Schema, read_yaml
from thangka_data.errors import ThangkaError, refusal
from thangka_data.utils.files import read_json, read_text, short_hash

_NAME = "__class_fullname__"
_MOST_STEPS = 200  # YAML's aliases can spell out a huge tree, or an endless one, in a few lines
_CLASSES: list[Any] = [*filter(inspect.isclass, vars(A).values()), Age, Robe, Wear]
_KNOWN = {
    kind.get_class_fullname(): kind
    for kind in _CLASSES
    if issubclass(kind, A.BasicTransform | A.BaseCompose) and kind.is_serializable()
}
_FOR_A_NETWORK = (A.Normalize, A.ToTensorV2, A.ToTensor3D)


class SavedPipeline:
    """The `Transforms` of a recipe."""

    def __init__(self, path: Path) -> None:
        self.name = path.name
        try:
            document = read_yaml(path) if path.suffix.lower() in (".yaml", ".yml") else read_json(path)
            if not isinstance(document, dict) or "transform" not in document:
                raise ThangkaError("is no saved pipeline; write one with albumentations' `A.save`")
            self._pipeline = Pipeline(_build(document["transform"], []))
        except (ThangkaError, OSError) as cause:
            raise ThangkaError(f"{path}: {refusal(cause).message}") from None
        self._digest = short_hash(read_text(path))

    def __repr__(self) -> str:
        """Changes with the content, so that only the same job is resumed."""
        return f"SavedPipeline({self._digest})"

    def __call__(self, picture: Picture, schema: Schema, seed: int, robes: list[Any] | None = None) -> Picture:
        """`robes`, the provenance of those on the picture, is brought up to date."""
        robes = [] if robes is None else robes
        pixels, scene = self._pipeline.run(picture[0], Scene(picture[1], schema, robes), seed)
        robes[:] = scene.robes
        if not is_rgb_bytes(pixels):
            raise ThangkaError(f"{self.name} must give RGB bytes, not {pixels.dtype} {pixels.shape}; change it")
        return pixels, scene.annotation


def _build(entry: Any, built: list[str]) -> Any:
    """As `A.from_dict`, which would pass over obsolete or wrong arguments and go on with its defaults."""
    if not isinstance(entry, dict) or not isinstance(entry.get(_NAME), str):
        raise ThangkaError(f"a step lacks {_NAME}; write the file with albumentations' `A.save`")
    arguments = dict(entry)
    name = arguments.pop(_NAME)
    if name.startswith("albumentations."):
        name = name.rpartition(".")[2]
    built.append(name)
    if len(built) > _MOST_STEPS:
        raise ThangkaError(f"has over {_MOST_STEPS} steps; shorten it")
    kind = _KNOWN.get(name)
    if kind is None:
        raise ThangkaError(f"{name!r} is no transform that albumentations {A.__version__} or thangka loads; remove it")
    if issubclass(kind, _FOR_A_NETWORK):
        raise ThangkaError(f"{name} prepares a network's input, which `train` does itself; remove it")
    if obsolete := arguments.keys() - _saved_keys(kind):
        raise ThangkaError(f"{name} takes no {min(map(str, obsolete))!r} in albumentations {A.__version__}; replace it")
    if isinstance(arguments.get("transforms"), list):
        arguments["transforms"] = [_build(step, built) for step in arguments["transforms"]]
    for unused in ("bbox_params", "keypoint_params", "additional_targets"):
        arguments.pop(unused, None)
    signature = inspect.signature(partial(kind.__init__, None))
    try:
        bound = signature.bind(**{key: value for key, value in arguments.items() if key in signature.parameters})
        bound.apply_defaults()
        with warnings.catch_warnings(action="ignore"):  # its advice on which transform to prefer
            if issubclass(kind, A.BasicTransform):
                kind.InitSchema(**bound.arguments, strict=True)
            return kind(**bound.arguments)
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as cause:
        raise ThangkaError(f"{name} has a wrong argument ({' '.join(str(cause).split())}); correct it") from None


def _saved_keys(kind: Any) -> set[str]:
    """`A.save` also writes the parameters of base classes."""
    return {name for base in kind.__mro__ for name in inspect.signature(base.__init__).parameters}
