"""Compiling a function with numba, once for all later runs."""

from collections.abc import Callable
from typing import Any

import numba


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:  # neither the installation nor the home folder is writable, as in many containers
            return numba.njit(**options)(function)

    return decorate
