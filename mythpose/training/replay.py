"""A training step as two CUDA graphs. These networks are small, so a GPU otherwise waits for Python."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


class ReplayedStep:
    """For batches of one shape. The loss, whose shapes vary with the labels, runs between the two graphs."""

    def __init__(
        self, forward: Callable[[Tensor], Any], weights: list[Tensor], optimise: Callable[[], None], pixels: Tensor
    ) -> None:
        self.pixels, self.forward, self.backward = pixels.clone(), torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
        # The data loader's thread pins memory all the while, which a global capture would forbid.
        with torch.cuda.graph(self.forward, capture_error_mode="thread_local"):
            raw = forward(self.pixels)
        learned = [output for output in raw if output.requires_grad]
        self.seeds = [torch.zeros_like(output) for output in learned]
        self.gradients = [torch.zeros_like(weight) for weight in weights]  # in the weights' own memory order
        with torch.cuda.graph(self.backward, self.forward.pool(), capture_error_mode="thread_local"):
            gradients = torch.autograd.grad(learned, weights, self.seeds, materialize_grads=True)
            for weight, own, found in zip(weights, self.gradients, gradients):
                weight.grad = found if found.stride() == own.stride() else own.copy_(found)
            optimise()
        self.raw = type(raw)(*(output.detach().requires_grad_(output.requires_grad) for output in raw))

    def __call__(self, pixels: Tensor, loss: Callable[[Any], Tensor]) -> Tensor:
        self.pixels.copy_(pixels)
        self.forward.replay()
        terms = loss(self.raw)
        learned = [output for output in self.raw if output.requires_grad]
        torch._foreach_copy_(self.seeds, torch.autograd.grad(terms.sum(), learned))
        self.backward.replay()
        return terms
