"""The two recipes, and the generator file that names its own."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from gan.networks import CompactGenerator, Generator, ResnetGenerator
from thangka_data.errors import ThangkaError
from thangka_data.utils.state_files import load_state, save_state

BUNDLED = Path(__file__).with_name("aged.safetensors")
_KIND, _VERSION = "damage generator", 2
_ADDED = re.compile("styles|styling|rubbing")  # in version 2


@dataclass(frozen=True)
class Preset:
    generator: type[Generator]
    discriminator_width: int
    normalised: bool
    crop: int
    batch: int
    rate: float
    cycle_weight: float
    identity_weight: float
    steps: int


PRESETS = {
    "compact": Preset(CompactGenerator, 16, False, 96, 8, 8e-4, 2.5, 0.25, 6_000),
    "paper": Preset(ResnetGenerator, 64, True, 256, 1, 2e-4, 10.0, 5.0, 200_000),
}


def save_generator(path: Path, generator: Generator, preset: str, training: dict[str, Any]) -> None:
    save_state(path, _KIND, _VERSION, {"preset": preset, "training": training, "weights": generator.state_dict()})


def load_weights(network: torch.nn.Module, weights: dict[str, torch.Tensor]) -> None:
    """Files of version 1 have no styles and no rubbing. With zeros in their place, a network does what it did."""
    added = {name: torch.zeros_like(value) for name, value in network.state_dict().items() if _ADDED.search(name)}
    network.load_state_dict(added | weights)


def load_generator(path: Path) -> tuple[Generator, dict[str, Any]]:
    """The network, and the record of how it was trained."""
    stored = load_state(path, _KIND, _VERSION)
    try:
        with torch.random.fork_rng([]):  # a new network draws random weights
            generator = PRESETS[stored["preset"]].generator()
        load_weights(generator, stored["weights"])
    except (KeyError, RuntimeError):
        raise ThangkaError(f"{path}: its weights do not fit its preset; train it again") from None
    return generator.eval(), stored["training"]
