"""The loss of HRNet-MSFA."""

import torch
from torch import Tensor, nn

from mythpose.data.targets import Targets
from mythpose.losses.pose import marks_loss
from mythpose.losses.structure import StructuralLoss, masked_mean
from mythpose.models.hrnet import Heatmaps
from mythpose.models.outputs import HEATMAP_STRIDE, XY
from thangka_data.core.annotation import ABSENT
from thangka_data.core.schema import Schema

_SPREAD = 1.0  # of a true joint's Gaussian, in cells
_MARK_SCALE, _STRUCTURE_SCALE = 0.2, 2.0


class HeatmapLoss(nn.Module):
    def __init__(self, schema: Schema, structure: StructuralLoss | None, literal: bool = False) -> None:
        super().__init__()
        self.structure_scale = 1.0 if literal else _STRUCTURE_SCALE
        self.structure, self.names = structure, ["heatmap", "marks", *(["structure"] if structure else [])]
        self.slots_of_part = nn.Buffer(torch.tensor(schema.slots_of_part))

    def forward(self, raw: Heatmaps, targets: Targets) -> Tensor:
        """Each crop has one limb. Eq. 1's softmax makes a map a distribution, so it is scored by its divergence."""
        part, truth = targets.classes, targets.keypoints
        logs = raw.maps.float().flatten(2).log_softmax(2)  # (B, K, cells)
        line = torch.arange(raw.maps.shape[2], device=logs.device) + 0.5
        across, down = (-((line - truth[..., XY, None] / HEATMAP_STRIDE) / _SPREAD).square() / 2).unbind(2)
        wanted = (down[..., None] + across[..., None, :]).flatten(2).log_softmax(2)
        known = self.slots_of_part[part] & targets.known_joints & (part >= 0)[:, None]
        divergence = (wanted.exp() * (wanted - logs)).sum(2)
        if raw.initial is not None:
            divergence = divergence + (wanted.exp() * (wanted - raw.initial.float().flatten(2).log_softmax(2))).sum(2)
        terms = [
            masked_mean(divergence, truth[..., 2] > ABSENT),
            _MARK_SCALE * marks_loss(raw.marks.float(), truth, known),
        ]
        if self.structure:
            probabilities = logs.exp().view(raw.maps.shape)
            xy = HEATMAP_STRIDE * torch.stack([probabilities.sum(2) @ line, probabilities.sum(3) @ line], 2)
            terms.append(self.structure_scale * self.structure(xy, truth, targets.boxes))
        return torch.stack(terms).mean(1)
