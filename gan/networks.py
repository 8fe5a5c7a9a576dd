"""Generators and discriminators. Images are (B, 3, H, W) in [-1, 1], and styles (B, STYLE_SIZE).

Every generator can state its effect as a colour field, (B, 15, h, w): at each place a 3×5 matrix M, row by row,
that turns the colour x into x + M·(x, grain, 1), where grain is a fixed fine noise. Applying a generator to a scan
of any size needs only that field.
"""

from functools import cache
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gan.styles import KEPT_STYLES, STYLE_SIZE
from thangka_data.imaging.images import fitted_size

_MOTTLE_SIZES = (1, 3, 8)  # in cells of the field
_MOTTLE_START = 0.01
_RUBBING_START = 0.3
GRAIN_SIDE = 256


@cache
def grain() -> np.ndarray:
    """A square of specks one or two pixels wide, with mean 0 and spread 0.25. It repeats over the image."""
    white = np.random.RandomState(0).standard_normal((GRAIN_SIDE, GRAIN_SIDE))  # this stream never changes
    for axis in (0, 1):
        white = white + 0.3 * (np.roll(white, 1, axis) + np.roll(white, -1, axis))
    return (0.25 * white / white.std()).astype(np.float32)


def to_unit_range(pixels: Tensor) -> Tensor:
    """(B, H, W, 3) bytes to (B, 3, H, W) in [-1, 1]."""
    return pixels.permute(0, 3, 1, 2) / 127.5 - 1


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class Generator(nn.Module):
    reduction: int  # the field has one cell for this many pixels each way...
    most_cells: int  # ...and at most this many cells along the longer side, which bounds memory

    def __init__(self) -> None:
        super().__init__()
        self.styles = nn.Buffer(torch.zeros(KEPT_STYLES, STYLE_SIZE))  # of the damaged paintings that it learnt from

    def style(self, seed: int) -> Tensor:
        """(1, STYLE_SIZE): one painting's, with a little of another's."""
        rng = np.random.default_rng([seed, 1])
        first, second = rng.integers(KEPT_STYLES, size=2).tolist()
        return torch.lerp(self.styles[first], self.styles[second], rng.uniform(0, 0.3))[None]

    def field_size(self, size_wh: tuple[int, int]) -> tuple[int, int]:
        return fitted_size(size_wh, min(self.most_cells, max(size_wh) / self.reduction))

    def noise(self, small: Tensor, rng: torch.Generator | None = None) -> list[Tensor]:
        """The random numbers that `field` takes."""
        return []

    def field(self, small: Tensor, style: Tensor, *noise: Tensor) -> Tensor:
        raise NotImplementedError


def _offsets(change: Tensor) -> Tensor:
    """The field that adds the (B, 3, h, w) `change` whatever the colour."""
    return F.pad(change[:, :, None], (0, 0, 0, 0, 4, 0)).flatten(1, 2)


def _rubbed(field: Tensor, small: Tensor, share: Tensor) -> Tensor:
    """The field that first blends this `share` of each pixel into its cell's colour, which wipes out thin lines."""
    matrices = field.unflatten(1, (3, 5))
    colouring = matrices[:, :, :3] + torch.eye(3, device=field.device)[..., None, None]
    lost = colouring * share[:, None]
    return field + F.pad(-lost, (0, 0, 0, 0, 0, 2)).flatten(1, 2) + _offsets((lost * small[:, None]).sum(2))


def _conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, padding_mode="replicate")


class CompactGenerator(Generator):
    """Looks at a quarter-size copy and only recolours and rubs out, so nothing can move.

    It has no normalisation: a crop and a whole painting then get the same colours.
    """

    reduction, most_cells = 4, 400

    def __init__(self, width: int = 16) -> None:
        super().__init__()
        wide = 2 * width
        self.grain = nn.Buffer(torch.tensor(grain()), persistent=False)
        self.local = nn.Sequential(_conv(3, width), nn.SiLU())
        self.context = nn.Sequential(
            _conv(width, wide, stride=2),
            *(Residual(nn.SiLU(), _conv(wide, wide), nn.SiLU(), _conv(wide, wide)) for _ in range(2)),
            nn.Conv2d(wide, width, 1),
        )
        last = nn.Conv2d(wide, 15 + 3 * len(_MOTTLE_SIZES), 1)
        for parameter in last.parameters():
            nn.init.zeros_(parameter)  # starting as the identity keeps colours from inverting
        with torch.no_grad():
            cast(Tensor, last.bias)[3:15:5] = 0.05  # at zero the grain would have no gradient to follow
        self.head = nn.Sequential(nn.Conv2d(2 * width, wide, 1), nn.SiLU(), nn.Conv2d(wide, wide, 1), nn.SiLU(), last)
        self.styling = nn.Linear(STYLE_SIZE, 2 * wide + 15)  # a gain and a bias for the features, and a colour matrix
        self.rubbing = nn.Conv2d(wide, 1, 1)
        for parameter in (*self.styling.parameters(), *self.rubbing.parameters()):
            nn.init.zeros_(parameter)
        nn.init.constant_(cast(Tensor, self.rubbing.bias), _RUBBING_START)

    def noise(self, small: Tensor, rng: torch.Generator | None = None) -> list[Tensor]:
        count, _, height, width = small.shape
        shapes = [(count, 1, height // size + 1, width // size + 1) for size in _MOTTLE_SIZES]
        return [torch.randn(shape, generator=rng, device=small.device) for shape in shapes]

    def field(self, small: Tensor, style: Tensor, *noise: Tensor) -> Tensor:
        local = self.local(small)
        context = F.interpolate(self.context(local), local.shape[2:], mode="bilinear")
        features = torch.cat([local, context], 1)
        gain, bias, matrix = self.styling(style)[..., None, None].split([features.shape[1]] * 2 + [15], 1)
        features = self.head[:-1](features * (1 + gain) + bias)
        out = self.head[-1](features).float()
        # Noise fed in at the input would be ignored. Here the network only says how strongly it tints each place.
        height, width = small.shape[2:]
        mottle = torch.zeros_like(out[:, :3])
        for size, coarse, amplitude in zip(_MOTTLE_SIZES, noise, out[:, 15:].split(3, 1), strict=True):
            blotches = F.interpolate(coarse, scale_factor=size, mode="bilinear")[..., :height, :width]
            mottle = mottle + (_MOTTLE_START + amplitude / 4) * blotches
        field = out[:, :15] + matrix + _offsets(mottle)
        rubbed = (self.rubbing(features).float() * (1 + blotches)).clamp(0, 1)  # the largest blotches
        return _rubbed(field, small, rubbed)

    def forward(self, image: Tensor, style: Tensor) -> Tensor:
        small = F.avg_pool2d(image, self.reduction)
        field = self.field(small, style, *self.noise(small)).float().contiguous()
        field = F.interpolate(field, image.shape[2:], mode="bilinear").unflatten(1, (3, 5))  # (B, 3, 5, H, W)
        rows, columns = (
            (torch.arange(side, device=image.device) + torch.randint(GRAIN_SIDE, (1,), device=image.device))
            % GRAIN_SIDE
            for side in image.shape[2:]
        )
        specks = self.grain[rows][:, columns].expand_as(image[:, :1])
        return image + (field * torch.cat([image, specks, torch.ones_like(specks)], 1)[:, None]).sum(2)


class ResnetGenerator(Generator):
    """The nine-block generator of Zhu et al. (2017). It enlarges by resizing, then convolving: no checkerboards."""

    reduction, most_cells = 1, 1400

    def __init__(self, width: int = 64) -> None:
        super().__init__()

        def unit(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> list[nn.Module]:
            return [_conv(inputs, outputs, kernel, stride), nn.InstanceNorm2d(outputs), nn.ReLU()]

        deep = 4 * width
        self.layers = nn.Sequential(
            *unit(3, width, 7),
            *unit(width, 2 * width, stride=2),
            *unit(2 * width, deep, stride=2),
            *(Residual(*unit(deep, deep), *unit(deep, deep)[:-1]) for _ in range(9)),
            nn.Upsample(scale_factor=2),
            *unit(deep, 2 * width),
            nn.Upsample(scale_factor=2),
            *unit(2 * width, width),
            _conv(width, 3, 7),
            nn.Tanh(),
        )

    def forward(self, image: Tensor, style: Tensor) -> Tensor:
        """As published, it takes no notice of the style."""
        return self.layers(image)

    def field(self, small: Tensor, style: Tensor, *noise: Tensor) -> Tensor:
        height, width = small.shape[2:]
        padded = F.pad(small, (0, -width % 8, 0, -height % 8), mode="replicate")
        return _offsets(self(padded, style)[..., :height, :width] - small)


class PatchDiscriminator(nn.Sequential):
    """The 70 px PatchGAN. Instance normalisation hides overall colour, which is most of what fading is.

    Without it, the network is told the style, and so asks whether a patch could be of a painting in that style.
    """

    def __init__(self, width: int, normalised: bool) -> None:
        layers: list[nn.Module] = [nn.Conv2d(3, width, 4, 2, 1), nn.LeakyReLU(0.2)]
        for level, stride in enumerate((2, 2, 1)):
            outputs = width * 2 ** (level + 1)
            layers += [nn.Conv2d(outputs // 2, outputs, 4, stride, 1), nn.LeakyReLU(0.2)]
            if normalised:
                layers.insert(-1, nn.InstanceNorm2d(outputs))
        super().__init__(*layers, nn.Conv2d(8 * width, 1, 4, 1, 1))
        self.styling = None if normalised else nn.Parameter(0.1 * torch.randn(STYLE_SIZE, width))

    def forward(self, image: Tensor, style: Tensor) -> Tensor:  # type: ignore[override]
        first, *rest = self
        features = first(image)
        if self.styling is not None:
            features = features + (style @ self.styling)[..., None, None]
        for layer in rest:
            features = layer(features)
        return features
