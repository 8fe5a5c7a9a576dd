"""Drawing planned batches on a device, from images that are decoded once and stay there."""

from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from mythpose.data.plans import Plan, Plans, Tile
from thangka_data.augment.classic import MOST_PLACEMENTS, blur_taps
from thangka_data.imaging.masking import GREY
from thangka_torch.devices import sent_ahead

_SHARE_OF_FREE_MEMORY = 0.35
_SHARED_MEMORY_BYTES = 2**31  # where the device's memory is the computer's own


class Renderer:
    """It tells `plans` how many samples are resident, so make it before the workers that get a copy of them."""

    def __init__(self, plans: Plans, device: torch.device, threads: int) -> None:
        self._plans, self._device = plans, device
        width, height = plans.slot_wh
        room = _SHARED_MEMORY_BYTES
        if device.type == "cuda":
            room = int(_SHARE_OF_FREE_MEMORY * torch.cuda.mem_get_info(device)[0])
        plans.resident = min(len(plans.samples), room // (3 * width * height))
        count = plans.resident + MOST_PLACEMENTS * plans.size
        self._slots = torch.empty(count, height, width, 3, dtype=torch.uint8, device=device)
        self._stream = torch.cuda.Stream(device, priority=-1) if device.type == "cuda" else None
        self._decoders = ThreadPoolExecutor(threads)
        self._loading: dict[int, Future[None]] = {}

    def close(self) -> None:
        self._decoders.shutdown(cancel_futures=True)

    def __call__(self, plan: Plan) -> Tensor:
        """(B, H, W, 3) bytes. On CUDA they are drawn in a stream of their own, beside the previous step."""
        if self._stream is None:
            return self._draw(plan)
        with torch.cuda.stream(self._stream):
            pixels = self._draw(plan)
        consumer = torch.cuda.current_stream(self._device)
        consumer.wait_stream(self._stream)
        pixels.record_stream(consumer)
        return pixels

    def _draw(self, plan: Plan) -> Tensor:
        resident = self._plans.resident
        self._await([tile.slot for tile in plan.tiles if tile.slot < resident])
        if len(plan.sent):
            self._slots[resident : resident + len(plan.sent)].copy_(plan.sent, non_blocking=True)
        warped: dict[int, Tensor] = {}
        for level in {tile.halvings for tile in plan.tiles}:
            rows = [row for row, tile in enumerate(plan.tiles) if tile.halvings == level]
            pictures = self._pictures([plan.tiles[row] for row in rows])
            warped.update(
                zip(rows, _warp(pictures, sent_ahead(plan.inverses[rows], self._device), level, plan.canvas_wh))
            )
        canvases = torch.empty(len(plan.colours), 3, *plan.canvas_wh[::-1], device=self._device)
        for row, tile in enumerate(plan.tiles):
            x1, y1, x2, y2 = tile.window
            torch.add(warped[row][:, y1:y2, x1:x2], GREY, out=canvases[tile.image, :, y1:y2, x1:x2])
        colours = sent_ahead(plan.colours, self._device)
        coloured = torch.baddbmm(colours[..., 3:], colours[..., :3], canvases.flatten(2))
        canvases = coloured.clamp_(0, 255).view(canvases.shape)
        if blurred := [image for image, sigma in enumerate(plan.blurs) if sigma]:
            index = sent_ahead(torch.tensor(blurred), self._device)
            taps = sent_ahead(_padded_taps([plan.blurs[image] for image in blurred]), self._device)
            canvases[index] = _blur(canvases[index], taps)
        return canvases.round_().permute(0, 2, 3, 1).to(torch.uint8, memory_format=torch.contiguous_format)

    def _await(self, indices: list[int]) -> None:
        """The first batch's images go first. The others are decoded while its step compiles kernels."""
        if not self._loading:
            for index in dict.fromkeys(chain(indices, range(self._plans.resident))):
                self._loading[index] = self._decoders.submit(self._load, index)
        for index in indices:
            self._loading[index].result()

    def _load(self, index: int) -> None:
        self._slots[index].copy_(torch.from_numpy(self._plans.in_slot(self._plans.read(index))))

    def _pictures(self, tiles: list[Tile]) -> Tensor:
        pictures = self._slots.index_select(0, sent_ahead(torch.tensor([tile.slot for tile in tiles]), self._device))
        for picture, tile in zip(pictures, tiles):
            if self._plans.recipe.damage and tile.damage_seed is not None:
                inside = picture[: tile.size_wh[1], : tile.size_wh[0]]
                inside.copy_(self._plans.recipe.damage.on_device(inside, tile.damage_seed))
        return pictures


def _warp(pictures: Tensor, inverses: Tensor, halvings: int, canvas_wh: tuple[int, int]) -> Tensor:
    """(T, H, W, 3) bytes to (T, 3, h, w) less GREY, so that the zeros beyond a slot are grey too."""
    levels = torch.sub(pictures, float(GREY)).permute(0, 3, 1, 2)
    if halvings:  # a warp alone would skip pixels
        levels = F.avg_pool2d(levels, 2**halvings)
    xs, ys = (torch.arange(side, device=pictures.device) + 0.5 for side in canvas_wh)
    along_x, along_y, origin = inverses[:, None, None].unbind(4)  # each (T, 1, 1, 2)
    grid = xs[:, None] * along_x + (ys[:, None, None] * along_y + origin)
    return F.grid_sample(levels, grid, align_corners=False)


def _padded_taps(sigmas: list[float]) -> Tensor:
    kernels = [blur_taps(sigma) for sigma in sigmas]
    longest = max(map(len, kernels))
    return torch.from_numpy(np.stack([np.pad(taps, (longest - len(taps)) // 2) for taps in kernels])).float()


def _blur(images: Tensor, taps: Tensor) -> Tensor:
    """Each of the (n, 3, H, W) images with its own row of `taps`, along both axes."""
    reach = taps.shape[1] // 2
    planes = F.pad(images, (reach,) * 4, mode="reflect").flatten(0, 1)
    kernels = taps.repeat_interleave(3, 0)[:, None, None]  # (3n, 1, 1, k)
    for kernel in (kernels, kernels.mT):
        planes = F.conv2d(planes, kernel, groups=len(planes))
    return planes.view(images.shape)
