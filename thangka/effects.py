"""From the options that `augment` and `train` share to a recipe."""

from thangka.arguments import Strength, existing
from thangka_data.augment.recipe import Recipe
from thangka_data.augment.robe.placement import RobeSettings
from thangka_data.errors import UsageError
from thangka_data.utils.files import StrPath

ROBE_R = RobeSettings.r_range


def make_recipe(
    *,
    robe: bool,
    robe_share: float,
    robe_r: tuple[float, float],
    textures: StrPath | None,
    cyclegan: bool,
    generator: StrPath | None,
    wear: bool,
    transforms: StrPath | None,
    classic: bool = False,
    strength: Strength = 1.0,
    varied_robes: bool = True,
) -> Recipe:
    if (textures and not robe) or (generator and not cyclegan):
        raise UsageError("--textures goes with --robe, and --generator with --cyclegan")
    if strength != 1 and not (cyclegan or wear):
        raise UsageError("--strength goes with --cyclegan or --wear")
    robes = RobeSettings(robe_share, robe_r, existing(textures) if textures else None, varied_robes)
    damage = None
    if cyclegan:
        from gan.apply import Damage
        from gan.presets import BUNDLED

        damage = Damage(existing(generator) if generator else BUNDLED, strength)
    saved = None
    if transforms:
        from thangka.transforms.saved import SavedPipeline

        saved = SavedPipeline(existing(transforms))
    return Recipe(robes if robe else None, damage, wear, classic, saved, strength)
