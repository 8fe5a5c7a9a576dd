"""`synth`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from thangka.arguments import Seed, command
from thangka_data.errors import Finding
from thangka_data.synth.painting import write_paintings
from thangka_data.utils.files import StrPath


@dataclass(frozen=True)
class Synthesis:
    out: Path
    images: list[Path]  # each has its Labelme file beside it
    findings: list[Finding] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.out}: painted {len(self.images):,}."


@command
def synth(
    *,
    out: StrPath,
    count: Annotated[int, Meta(ge=1, le=1_000_000)] = 100,
    size: Annotated[int, Meta(ge=128, le=4096)] = 640,
    seed: Seed = 0,
) -> Synthesis:
    """Paint Thangka-like figures, `size` pixels high, with exact labels."""
    return Synthesis(Path(out), write_paintings(Path(out), count, seed, size))
