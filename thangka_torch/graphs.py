"""CUDA graphs. Our networks are small, so a GPU otherwise spends most of its time waiting for Python."""

from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any

import torch
from torch import Tensor

_BRANCHES = 8


class Graphed:
    """A function of tensors that is replayed from a CUDA graph, one for each set of shapes.

    It must not wait for the GPU or make shapes that depend on values. Its first call with some shapes is an ordinary
    one, which compiles kernels and makes optimisers' state. Call it from one thread. What it returns holds until the
    next call.
    """

    def __init__(self, function: Callable[..., Any], device: torch.device, most_graphs: int = 1) -> None:
        self._function, self._device, self._most_graphs = function, device, most_graphs
        self._stream = torch.cuda.Stream(device)
        self._warmed: set[tuple[torch.Size, ...]] = set()
        self._graphs: dict[tuple[torch.Size, ...], tuple[torch.cuda.CUDAGraph, list[Tensor], Any]] = {}

    def __call__(self, *inputs: Tensor) -> Any:
        shapes = tuple(tensor.shape for tensor in inputs)
        with torch.cuda.device(self._device):
            if shapes not in self._graphs:
                if len(self._graphs) >= self._most_graphs:
                    self._graphs.clear()
                on_device = [tensor.to(self._device, copy=True) for tensor in inputs]
                if shapes not in self._warmed:
                    self._warmed.add(shapes)
                    return self._warm_up(on_device)
                self._graphs[shapes] = self._capture(on_device)
            graph, placeholders, outputs = self._graphs[shapes]
            for placeholder, tensor in zip(placeholders, inputs):
                placeholder.copy_(tensor, non_blocking=True)
            graph.replay()
        return outputs

    def _warm_up(self, inputs: list[Tensor]) -> Any:
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            outputs = self._function(*inputs)
        torch.cuda.synchronize()
        return outputs

    def _capture(self, inputs: list[Tensor]) -> tuple[torch.cuda.CUDAGraph, list[Tensor], Any]:
        graph = torch.cuda.CUDAGraph()
        pool = next((other.pool() for other, _, _ in self._graphs.values()), None)  # only one runs at a time
        # A data loader's thread pins memory all the while, which a global capture would forbid.
        with torch.cuda.graph(graph, pool, self._stream, capture_error_mode="thread_local"):
            outputs = self._function(*inputs)
        return graph, inputs, outputs


def side_by_side(tasks: Sequence[Callable[[], None]]) -> None:
    """Run independent tasks. In a graph they become parallel branches, so that their small kernels fill the GPU."""
    if not (torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()):
        for task in tasks:
            task()
        return
    trunk = torch.cuda.current_stream()
    branches = [torch.cuda.Stream() for _ in tasks[:_BRANCHES]]
    for branch in branches:
        branch.wait_stream(trunk)
    for task, branch in zip(tasks, cycle(branches)):
        with torch.cuda.stream(branch):
            task()
    for branch in branches:
        trunk.wait_stream(branch)
