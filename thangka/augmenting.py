"""`augment`."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from thangka.arguments import Count, Seed, Share, Strength, command
from thangka.effects import ROBE_R, make_recipe
from thangka_data.augment.pipeline import augment_dataset, draw_preview
from thangka_data.augment.results import Augmentation, Preview
from thangka_data.errors import UsageError
from thangka_data.utils.files import StrPath


@command
def augment(
    dataset: StrPath = "dataset",
    *,
    robe: bool = False,
    robe_share: Share = 1.0,
    robe_r: tuple[Share, Share] = ROBE_R,
    textures: StrPath | None = None,
    cyclegan: bool = False,
    generator: StrPath | None = None,
    wear: bool = False,
    strength: Strength = 1.0,
    transforms: StrPath | None = None,
    classic: bool = False,
    copies: Annotated[int, Meta(ge=0, le=1000)] = 1,
    seed: Seed = 0,
    workers: Count | None = None,
    preview: StrPath | None = None,
    skeletons: bool = True,
    device: str | None = None,
) -> Augmentation | Preview:
    """Make augmented copies of the training images. They replace the previous copies."""
    recipe = make_recipe(
        robe=robe,
        robe_share=robe_share,
        robe_r=robe_r,
        textures=textures,
        cyclegan=cyclegan,
        generator=generator,
        wear=wear,
        transforms=transforms,
        classic=classic,
        strength=strength,
        varied_robes=False,
    )
    if copies and not recipe.names():
        raise UsageError("choose at least one of --robe, --cyclegan, --wear, --classic and --transforms")
    if device and not cyclegan:
        raise UsageError("--device goes with --cyclegan: the other effects are painted on the CPU")
    if not skeletons and not preview:
        raise UsageError("--no-skeletons goes with --preview")
    with ExitStack() as held:
        if recipe.damage:
            from thangka_torch.devices import choose_device

            recipe = replace(recipe, damage=held.enter_context(recipe.damage.on(choose_device(device), workers)))
        if preview:
            return draw_preview(Path(dataset), recipe, seed, Path(preview), skeletons)
        return augment_dataset(Path(dataset), recipe, copies, seed, workers)
