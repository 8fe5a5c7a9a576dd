"""A painting's own colours and grain, so that what is painted on it is of the same pigments and age."""

from dataclasses import dataclass

import cv2
import numpy as np

_PLACES = np.linspace(0.08, 0.92, 24)  # of the samples, each way
_SHIFTS = np.array([[0, 0, 1], [0, 1, 0]])[..., None]  # down and across, of a sample and its two neighbours
_NEAREST = 6
_LEAST_CHANGE = 2000.0  # how firmly a recolouring holds on to the cloth's own contrasts


@dataclass(frozen=True)
class Palette:
    colours: np.ndarray  # (N, 3) of its evenly painted areas
    ink: np.ndarray  # (3,) of its darkest lines
    grain: float  # the spread, in grey levels, within an evenly painted area

    @classmethod
    def of(cls, pixels: np.ndarray) -> "Palette":
        step = max(1, max(pixels.shape) // 400)
        ys, xs = (
            np.maximum((_PLACES * side).astype(int) - step * _SHIFTS[axis], 0)
            for axis, side in enumerate(pixels.shape[:2])
        )
        here, beside, above = pixels[ys[:, :, None], xs[:, None]].reshape(3, -1, 3).astype(np.float32)
        roughness = (np.abs(here - beside) + np.abs(here - above)).sum(1) / 6
        even = np.argsort(roughness, kind="stable")[: len(here) // 2]
        ink = here[np.argsort(here.sum(1), kind="stable")[:_NEAREST]].mean(0)
        return cls(here[even], ink, float(roughness[even].mean()))

    def nearest(self, colours: np.ndarray) -> np.ndarray:
        """What the painter would have used for each of (N, 3) colours."""
        _, indices = cv2.batchDistance(colours.astype(np.float32), self.colours, -1, K=_NEAREST)
        return self.colours[np.asarray(indices, int)].sum(1) / _NEAREST

    def distance(self, tile: np.ndarray) -> float:
        colour = np.array([cv2.mean(tile)[:3]])
        return float(np.linalg.norm(self.nearest(colour) - colour))

    def recoloured(self, tile: np.ndarray, contrast: float) -> np.ndarray:
        """By the one affine map that best takes the tile's colours to the painting's. Its pattern is toned down."""
        colours = cv2.resize(tile, (5, 5), interpolation=cv2.INTER_NEAREST).reshape(-1, 3).astype(np.float32)
        wanted = self.nearest(colours)
        ground = np.abs(colours - colours[:, None]).sum((1, 2)).argmin()  # the commonest colour
        old, new = colours - colours.mean(0), wanted - wanted.mean(0)
        steadying = _LEAST_CHANGE * np.eye(3)
        matrix = contrast * np.linalg.solve(old.T @ old + steadying, old.T @ new + 0.5 * steadying).T
        return cv2.transform(tile, np.column_stack([matrix, wanted[ground] - matrix @ colours[ground]]))
