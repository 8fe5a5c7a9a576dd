import pytest
import torch

from gan.apply import Damage
from mythpose.data import renderer
from mythpose.data.batches import Batches
from mythpose.data.plans import Plans
from mythpose.data.renderer import Renderer
from thangka_data.augment.recipe import Recipe
from thangka_data.augment.robe.placement import RobeSettings
from thangka_data.dataset.folder import load_split
from thangka_data.errors import ThangkaError


def both(dataset, recipe, imgsz=256, closeups=False):
    schema, samples = load_split(dataset, "train")
    return (kind(samples, schema, recipe.prepared()[0], imgsz, 24, 0, 1, closeups) for kind in (Batches, Plans))


@pytest.mark.parametrize(("scale", "closeups"), [(1.0, False), (0.4, False), (1.0, True)])
def test_a_device_draws_what_opencv_draws(dataset, device, scale, closeups):
    batches, plans = both(dataset, Recipe(RobeSettings(), wear=True, classic=True), closeups=closeups)
    render = Renderer(plans, torch.device(device), 2)
    (expected, labels), (plan, targets) = batches[1, scale], plans[1, scale]
    assert len(plan.sent) and any(plan.blurs) and any(tile.halvings for tile in plan.tiles)
    differences = (render(plan).cpu().int() - expected).abs().float().mean((1, 2, 3))
    halved = torch.tensor([any(t.halvings for t in plan.tiles if t.image == image) for image in range(24)])
    # Where a picture is halved, the two may start their squares of pixels at other places.
    assert (differences < torch.where(halved, 5, 0.6)).all()
    torch.testing.assert_close(targets, labels)


def test_images_that_do_not_fit_on_the_device_are_sent(dataset, monkeypatch):
    drawn = []
    for room in (2**30, 2**17):
        monkeypatch.setattr(renderer, "_SHARED_MEMORY_BYTES", room)
        _, plans = both(dataset, Recipe(classic=True), 96)
        render = Renderer(plans, torch.device("cpu"), 2)
        drawn.append(render(plans[0, 1.0][0]))
    assert 0 < plans.resident < len(plans.samples) and torch.equal(*drawn)


def test_an_unreadable_image_is_named(dataset):
    _, plans = both(dataset, Recipe())
    plans.samples[3].path.write_bytes(b"gone")
    render = Renderer(plans, torch.device("cpu"), 2)
    with pytest.raises(ThangkaError, match=plans.samples[3].path.name):
        render(plans[0, 1.0][0])


def test_the_device_ages_the_pictures_that_the_cpu_would(dataset, device, monkeypatch):
    monkeypatch.setattr(torch, "randn", lambda shape, generator, device: torch.ones(shape, device=device))
    batches, plans = both(dataset, Recipe(damage=Damage()))
    render = Renderer(plans, torch.device(device), 2)
    expected, plan = batches[0, 1.0][0].int(), plans[0, 1.0][0]
    aged = torch.tensor([tile.damage_seed is not None for tile in plan.tiles])
    plain = next(both(dataset, Recipe()))[0, 1.0][0]
    assert aged.any() and torch.equal((expected - plain).abs().float().mean((1, 2, 3)) > 3, aged)
    assert not len(plan.sent) and (render(plan).cpu() - expected).abs().float().mean((1, 2, 3)).max() < 1.5
