"""From the options that `augment` and `train` share to a recipe."""

from thangka.arguments import existing
from thangka_data.augment.recipe import Recipe
from thangka_data.augment.robe.placement import RobeSettings
from thangka_data.errors import UsageError
from thangka_data.utils.files import StrPath

ROBE_R = (0.05, 0.1)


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
) -> Recipe:
    if robe_r[0] > robe_r[1]:
        raise UsageError("--robe-r takes the lower value first")
    if (textures and not robe) or (generator and not cyclegan):
        raise UsageError("--textures goes with --robe, and --generator with --cyclegan")
    robes = RobeSettings(robe_share, robe_r, existing(textures) if textures else None) if robe else None
    damage = None
    if cyclegan:
        from gan.apply import Damage

        damage = Damage(existing(generator)) if generator else Damage()
    return Recipe(robes, damage, wear, classic)
