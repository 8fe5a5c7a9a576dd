"""Findings as a dataset remembers them for its report."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated

import msgspec

from thangka_data.errors import Finding
from thangka_data.utils.report import shareable

_PathText = Annotated[str, msgspec.Meta(pattern=r"^[^\x00]*$")]


class StoredFinding(msgspec.Struct, array_like=True, gc=False):
    """Earlier manifests hold only the first two fields."""

    kind: str
    line: str  # as it was printed, less the folders above the sources
    name: str = ""  # of its painting in the dataset; if it has none, the next two say what it is about
    file: _PathText = ""
    image: _PathText = ""
    boxes: tuple[tuple[float, ...], ...] = ()


def stored_findings(
    findings: Sequence[Finding], sources: Sequence[Path], names: Mapping[str, str], stored_path: Callable[[Path], str]
) -> list[StoredFinding]:
    """`names` are those of the paintings, by the `file` of their findings."""

    def as_text(path: str) -> str:
        """A file may be refused for a name that is no Unicode."""
        return stored_path(Path(path)).encode(errors="backslashreplace").decode() if path else ""

    stored = []
    for finding, (kind, line) in zip(findings, shareable(findings, sources)):
        one = StoredFinding(kind, line, names.get(finding.file, ""), boxes=finding.boxes)
        if not one.name:
            one.file, one.image = as_text(finding.file), as_text(finding.image)
        stored.append(one)
    return stored
