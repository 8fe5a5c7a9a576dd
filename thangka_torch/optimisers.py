"""Adam as a CUDA graph needs it, and restoring an optimiser on any device."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor


def fused_adam(
    weights: Iterable[Any], rate: float | Tensor, betas: tuple[float, float], device: torch.device
) -> torch.optim.Adam:
    optimiser = torch.optim.Adam(weights, rate, betas, fused=True, capturable=device.type == "cuda")
    optimiser._warned_capturable_if_run_uncaptured = True  # the step before each capture has to be such a one
    return optimiser


def restore_moments(optimiser: torch.optim.Optimizer, stored: dict[str, Any]) -> None:
    """Its settings stay as they are, since they suit the present device."""
    weights = [weight for group in optimiser.param_groups for weight in group["params"]]
    # Fused Adam reads a weight and its moments in one memory order, and files hold them row by row.
    for index, moments in stored["state"].items():
        for name, moment in moments.items():
            if moment.shape == weights[index].shape:
                moments[name] = torch.empty_like(weights[index]).copy_(moment)
    groups = optimiser.param_groups
    optimiser.load_state_dict(optimiser.state_dict() | {"state": stored["state"]})
    optimiser.param_groups = groups  # loading copies them, and with them a rate that is a tensor
