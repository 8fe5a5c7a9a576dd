"""`export`."""

from dataclasses import dataclass, field
from pathlib import Path

from mythpose.inference.export import export_onnx
from mythpose.weights.choice import STARTER, weights_named
from thangka.arguments import ImageSize, command
from thangka_data.errors import Finding
from thangka_data.utils.files import StrPath


@dataclass(frozen=True)
class ExportResult:
    path: Path
    difference: float  # the largest from torch, as a share of each output's range
    findings: list[Finding] = field(default_factory=list)

    def __str__(self) -> str:
        return f"Wrote {self.path}. It differs from torch by at most {self.difference:.0e}."


@command
def export(
    *, weights: StrPath | None = None, out: StrPath | None = None, imgsz: ImageSize | None = None
) -> ExportResult:
    """Write a model as ONNX, by default beside its checkpoint, and check it against torch."""
    source = weights_named(weights)
    beside = Path(source.name) if source.parent == STARTER.parent else source
    target = Path(out) if out else beside.with_suffix(".onnx")
    return ExportResult(target, export_onnx(source, target, imgsz))
