"""Making one augmented copy. It depends only on the seed, the image's name and the copy's number."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import shapely

from thangka_data.augment.classic import ClassicSettings, Picture, Placement, apply_classic, choose_classic, placing
from thangka_data.augment.recipe import Recipe
from thangka_data.core.schema import Schema
from thangka_data.dataset.folder import Sample
from thangka_data.errors import ThangkaError
from thangka_data.imaging.images import size_of
from thangka_data.utils.files import short_hash


@dataclass(frozen=True)
class CopyMaker:
    samples: Sequence[Sample]
    schema: Schema
    recipe: Recipe
    seed: int

    def make(self, index: int, copy: int) -> tuple[Picture, dict[str, Any]]:
        """The copy and its provenance."""
        sample = self.samples[index]
        seed = int(short_hash(f"{self.seed} {sample.path.name} {copy}")[:8], 16)
        picture, done = self.recipe.paint((sample.read().pixels, sample.annotation), self.schema, seed)
        provenance: dict[str, Any] = {"source": sample.path.name, "mixed_with": [], "seed": seed} | done
        if self.recipe.classic:
            picture = self._rearrange(index, picture, provenance)
        for robe in provenance["robes"]:
            robe["polygon"] = _rounded(robe["polygon"])
        return picture, provenance

    def _rearrange(self, index: int, picture: Picture, provenance: dict[str, Any]) -> Picture:
        size, names = picture[1].size_wh, {index: provenance["source"]}
        choice = choose_classic(index, len(self.samples), ClassicSettings(), np.random.default_rng(provenance["seed"]))

        def load(placement: Placement) -> Picture:
            if placement.source == index:
                return picture
            try:
                other = _reduced(self.samples[placement.source], 0.7 * placement.zoom * max(size))
            except (ThangkaError, OSError):  # it is reported in its own turn
                return picture
            names[placement.source] = self.samples[placement.source].path.name
            return other

        result = apply_classic(choice, load, size, self.schema)
        matrix = placing(choice.tiles[0], size, size)
        for robe in provenance["robes"]:
            robe["polygon"] = robe["polygon"] @ matrix[:, :2].T + matrix[:, 2]
        record = asdict(choice)
        for placement in filter(None, [*record["tiles"], record["patch"]]):
            placement["source"] = names.get(placement["source"], names[index])
        provenance |= {"mixed_with": list(names.values())[1:], "classic": record}
        return result


def _rounded(polygon: np.ndarray) -> list[list[float]]:
    """Rounding can make a narrow notch cross itself, and geometry libraries refuse such a polygon."""
    shape = shapely.polygons(polygon.round(1))
    if not shape.is_valid:
        shape = max(shapely.get_parts(shape.buffer(0)), key=shapely.area)
    return shapely.get_coordinates(shape.exterior)[:-1].tolist()


def _reduced(sample: Sample, least_side: float) -> Picture:
    pixels, factor, _ = sample.read(least_side)
    width, height = size_of(pixels)
    return pixels, replace(sample.annotation, size_wh=(width * factor, height * factor)).resized((width, height))
