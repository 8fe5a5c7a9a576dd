"""The one import of albumentations. Left to itself, it asks the network for updates."""

import os

_SWITCH = "NO_ALBUMENTATIONS_UPDATE"
_before = os.environ.get(_SWITCH)
os.environ[_SWITCH] = "1"
try:
    import albumentations as A
finally:
    if _before is None:
        del os.environ[_SWITCH]
    else:
        os.environ[_SWITCH] = _before

__all__ = ["A"]
