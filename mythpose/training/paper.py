"""`--preset paper`: what the papers state, in place of our own choices. docs/papers.md lists both."""

from dataclasses import replace

from mythpose.models.hrnet import TRUNKS, HrnetArchitecture
from mythpose.training.settings import TrainSettings

_BACKBONE = "cspdarknet53"
_EFFECTS = ("robe", "cyclegan")  # §4.1, beside the classic techniques


def as_published(settings: TrainSettings, pretrained: bool) -> TrainSettings:
    """A checkpoint that the run starts from keeps its own architecture."""
    design = settings.architecture
    if isinstance(design, HrnetArchitecture):
        backbone = design.backbone or (TRUNKS[design.width] if pretrained else None)
        return replace(settings, architecture=replace(design, literal=True, backbone=backbone), literal=True)
    backbone = design.backbone or (_BACKBONE if pretrained and not design.vit else None)
    design = replace(design, literal=True, backbone=backbone)
    return replace(settings, architecture=design, literal=True, effects=_EFFECTS)
