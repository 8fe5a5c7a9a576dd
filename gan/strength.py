"""CycleGANs ignore noise at their input, so variety comes from how strongly their change is applied."""

import numpy as np

from thangka_data.augment.noise import smooth_noise

_STRENGTHS = (0.5, 1.25)
_UNEVENNESS = (0.1, 0.3)
_LEAST = 0.15


def strength_map(seed: int, size_wh: tuple[int, int], strength: float = 1.0) -> np.ndarray:
    """(H, W). The same seed and shape give the same blotches at any size."""
    rng = np.random.default_rng(seed)
    level, unevenness = rng.uniform(*_STRENGTHS), rng.uniform(*_UNEVENNESS)
    blotches = smooth_noise(rng, size_wh, rng.uniform(2, 6), octaves=5)
    return (strength * (level + unevenness * blotches).clip(_LEAST)).clip(0, _STRENGTHS[1])
