"""The network that a run starts with."""

from dataclasses import replace
from pathlib import Path

from torch import Tensor

from mythpose.models.checkpoints import load_checkpoint
from mythpose.models.families import Design, Network, build
from mythpose.training.settings import TrainSettings
from mythpose.weights.choice import BUNDLED, describe_models
from mythpose.weights.seen import Seen, load_seen
from thangka_data.core.schema import Schema, default_schema
from thangka_data.dataset.folder import require_schema
from thangka_data.errors import ThangkaError

_PRETRAINED_PARTS = ("backbone", "vit")  # each is a field of the architecture and a module of the network


def usable_init(init: Path | None, schema: Schema) -> Path | None:
    """The bundled weights know only the default schema."""
    return None if init in BUNDLED.values() and not schema.same_layout(default_schema()) else init


def describe_start(init: Path | None, settings: TrainSettings) -> str:
    if init is None:
        pretrained = any(getattr(settings.architecture, part, None) for part in _PRETRAINED_PARTS)
        return "a pretrained backbone, and random weights for the rest" if pretrained else "random weights"
    changes = [
        f"without {name}" if value is False else f"with {name if value is True else value}"
        for name, value in settings.changes.items()
    ]
    return ", ".join([describe_models(init), *changes])


def first_network(init: Path | None, settings: TrainSettings, schema: Schema) -> tuple[Network, TrainSettings, Seen]:
    """Also the settings that follow from it, and the paintings that it has seen."""
    if init is None:
        return build(settings.architecture, schema, pretrained=True), settings, Seen()
    model, stored = load_checkpoint(init)
    require_schema(schema, model.schema, init)
    if type(model.architecture) is not type(settings.architecture):
        advice = "leave out" if settings.on_crops else "add"
        raise ThangkaError(f"{init} is another kind of model; {advice} --model hrnet-msfa")
    if (design := replace(model.architecture, **settings.changes)) != model.architecture:
        model = _rebuilt(model, design)
    imgsz = settings.imgsz or stored["imgsz"]  # what it knows, it knows at its own size
    seen = load_seen(init, stored.get("seen"))
    return model, replace(settings, architecture=design, imgsz=imgsz, fine_tuning=True), seen


def _rebuilt(old: Network, design: Design) -> Network:
    """With every weight of `old` that still has a place."""
    swapped = [p for p in _PRETRAINED_PARTS if getattr(design, p, None) != getattr(old.architecture, p, None)]
    model = build(design, old.schema, pretrained=bool(swapped))
    weights = model.state_dict()  # they share their memory with the model
    for name, tensor in old.state_dict().items():
        if name not in weights or name.partition(".")[0] in swapped:
            continue
        if weights[name].shape == tensor.shape:
            weights[name].copy_(tensor)
        elif name.startswith("head.joints.") and weights[name].shape[1:] == tensor.shape[1:]:
            _copy_by_joint(weights[name], tensor, len(old.schema.joints))
    return model


def _copy_by_joint(target: Tensor, source: Tensor, joints: int) -> None:
    """With and without KAL, each joint's outputs begin alike."""
    target, source = target.unflatten(0, (joints, -1)), source.unflatten(0, (joints, -1))
    shared = min(target.shape[1], source.shape[1])
    target[:, :shared] = source[:, :shared]
