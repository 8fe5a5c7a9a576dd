"""The two kinds of network, and making either from its description."""

from typing import Any

from mythpose.models.hrnet import HrnetArchitecture, HrnetMsfa
from mythpose.models.model import Architecture, MythPose
from thangka_data.core.schema import Schema

Network = MythPose | HrnetMsfa
Design = Architecture | HrnetArchitecture


def design_from(stored: dict[str, Any]) -> Design:
    return HrnetArchitecture(**stored) if "model" in stored else Architecture(**stored)


def build(design: Design, schema: Schema, pretrained: bool = False) -> Network:
    if isinstance(design, HrnetArchitecture):
        return HrnetMsfa(design, schema, pretrained)
    return MythPose(design, schema, pretrained)
