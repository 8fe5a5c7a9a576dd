"""Which effects to apply, and applying those that paint on one picture. `augment` and `train` both come here."""

from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from thangka_data.augment.classic import Picture
from thangka_data.augment.robe.dressing import dress
from thangka_data.augment.robe.placement import RobeSettings
from thangka_data.augment.robe.textures import list_textures
from thangka_data.augment.wear import apply_wear, choose_wear
from thangka_data.core.schema import Schema
from thangka_data.errors import Finding

_ROBE, _DAMAGE, _WEAR, _TRANSFORMS = range(4)  # each effect has a random stream of its own


class DamageSimulator(Protocol):
    def __call__(self, pixels: np.ndarray, seed: int) -> np.ndarray: ...

    def on_device(self, pixels: Any, seed: int) -> Any:
        """The same for a tensor, on whichever device holds it."""

    def on(self, device: Any, workers: int | None = None) -> AbstractContextManager["DamageSimulator"]:
        """A copy that works on this device, also from worker processes."""

    def checked(self) -> str:
        """Raises if it cannot work. Otherwise a name that changes with its weights."""


class Transforms(Protocol):
    """A user's own pipeline. It may move the labels and change the picture's size."""

    def __call__(self, picture: Picture, schema: Schema, seed: int, robes: list[Any]) -> Picture:
        """It moves the polygons of the `robes` in place."""


@dataclass(frozen=True)
class Recipe:
    robe: RobeSettings | None = None
    damage: DamageSimulator | None = None
    wear: bool = False
    classic: bool = False
    transforms: Transforms | None = None
    strength: float = 1.0  # of the wear; the damage simulator has its own
    textures: list[str] = field(default_factory=list)  # this and `generator` are set by `prepared`
    generator: str = ""

    def names(self) -> list[str]:
        effects = {
            "robe": self.robe,
            "cyclegan": self.damage,
            "wear": self.wear,
            "transforms": self.transforms,
            "classic": self.classic,
        }
        return [name for name, effect in effects.items() if effect]

    def options(self) -> dict[str, float | str]:
        """Those of the command's numbers that bear on these effects."""
        options: dict[str, float | str] = {"--strength": self.strength} if self.damage or self.wear else {}
        if self.robe:
            options |= {"--robe-share": self.robe.share, "--robe-r": " ".join(map(str, self.robe.r_range))}
        return options

    def prepared(self) -> tuple["Recipe", list[Finding]]:
        """Check textures and weights once, before any work starts."""
        textures, findings = list_textures(self.robe.folder) if self.robe else ([], [])
        return replace(self, textures=textures, generator=self.damage.checked() if self.damage else ""), findings

    def paints(self, seed: int, probability: float) -> bool:
        """Whether `paint` would change anything."""
        effects = {_ROBE: self.robe, _DAMAGE: self.damage, _WEAR: self.wear}
        drawn = (_drawn(stream, seed, probability) for stream, effect in effects.items() if effect)
        return bool(self.transforms) or any(drawn)

    def damage_seed(self, seed: int, probability: float) -> int | None:
        """None where `paint` does not age."""
        rng = _drawn(_DAMAGE, seed, probability) if self.damage else None
        return int(rng.integers(2**31)) if rng else None

    def paint(
        self, picture: Picture, schema: Schema, seed: int, probability: float = 1.0
    ) -> tuple[Picture, dict[str, Any]]:
        """Robes, age, then wear, each with this `probability`. Also returns what was done."""
        pixels, annotation = picture
        done: dict[str, Any] = {"robes": []}
        if self.robe and (rng := _drawn(_ROBE, seed, probability)):
            (pixels, annotation), done["robes"] = dress(picture, schema, self.robe, self.textures, rng)
        if self.damage and (damage_seed := self.damage_seed(seed, probability)) is not None:
            done["cyclegan"] = {"generator": self.generator, "seed": damage_seed, "strength": self.strength}
            pixels = self.damage(pixels, damage_seed)
        if self.wear and (rng := _drawn(_WEAR, seed, probability)):
            wear = choose_wear(rng, self.strength, annotation)
            pixels, done["wear"] = apply_wear(pixels, wear), asdict(wear)
        if self.transforms:  # its steps have probabilities of their own
            done["transforms"] = {"seed": int(np.random.default_rng([seed, _TRANSFORMS]).integers(2**31))}
            pixels, annotation = self.transforms(
                (pixels, annotation), schema, done["transforms"]["seed"], done["robes"]
            )
        return (pixels, annotation), done


def _drawn(stream: int, seed: int, probability: float) -> np.random.Generator | None:
    """The generator that goes on to choose the effect, if it is to be applied."""
    rng = np.random.default_rng([seed, stream])
    return rng if rng.random() < probability else None
