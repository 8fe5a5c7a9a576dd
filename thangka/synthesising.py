"""`synth`."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta

from thangka.arguments import Seed, command
from thangka_data.synth.painting import write_paintings
from thangka_data.utils.files import StrPath
from thangka_data.utils.report import Report


@command
def synth(
    *,
    out: StrPath,
    count: Annotated[int, Meta(ge=1, le=1_000_000)] = 100,
    size: Annotated[int, Meta(ge=128, le=4096)] = 640,
    seed: Seed = 0,
) -> Report:
    """Paint Thangka-like figures, `size` pixels high, with exact labels."""
    write_paintings(Path(out), count, seed, size)
    return Report(lines=[f"{out}: painted {count:,}."])
