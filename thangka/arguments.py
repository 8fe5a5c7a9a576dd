"""Checking the arguments of the public functions, once for both Python and the command line."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, ParamSpec, TypeVar, get_args, get_origin

import msgspec
from msgspec import Meta

from thangka_data.errors import ThangkaError, UsageError
from thangka_data.utils.files import StrPath

Count = Annotated[int, Meta(ge=1)]
Seed = Annotated[int, Meta(ge=0, lt=2**32)]
Share = Annotated[float, Meta(ge=0, le=1)]
Strength = Annotated[float, Meta(gt=0, le=2)]
Minutes = Annotated[float, Meta(gt=0, le=1e9)]
Confidence = Annotated[float, Meta(ge=0.001, le=1)]
ImageSize = Annotated[int, Meta(ge=64, le=4096)]
Log = Callable[[str], None]

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def command(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Holds arguments to the ranges and choices in their annotations, and makes a file error a `ThangkaError`."""
    signature = inspect.signature(function)
    hints = {name: p.annotation for name, p in signature.parameters.items() if _is_constrained(p.annotation)}

    @functools.wraps(function)
    def checked(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        bound = signature.bind(*args, **kwargs)
        for name in hints.keys() & bound.arguments.keys():
            bound.arguments[name] = _converted(name, bound.arguments[name], hints[name])
        try:
            return function(*bound.args, **bound.kwargs)
        except MemoryError:
            raise ThangkaError("ran out of memory; free some, or use smaller images (convert --max-side)") from None
        except BrokenPipeError:
            raise
        except OSError as cause:
            where = f"{cause.filename}: " if cause.filename else ""
            raise ThangkaError(f"{where}{cause.strerror or cause}; put that right and run again") from cause

    return checked


def _is_constrained(hint: Any) -> bool:
    return get_origin(hint) in (Annotated, Literal) or any(map(_is_constrained, get_args(hint)))


def _converted(name: str, value: Any, hint: Any) -> Any:
    plain = value.tolist() if hasattr(value, "tolist") else value  # NumPy's numbers
    try:
        return msgspec.convert(plain, hint)
    except msgspec.ValidationError as cause:
        raise UsageError(f"--{name.replace('_', '-')} cannot be {plain!r}: {cause}") from None


def existing(path: StrPath) -> Path:
    if not Path(path).exists():
        raise UsageError(f"{path} does not exist")
    return Path(path)


def optional_path(path: StrPath | None) -> Path | None:
    return None if path is None else Path(path)


def text_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise UsageError(f"--encoding {name} is no text encoding; try gbk, cp1252 or utf-16") from None
    return name
