"""Findings as a dataset remembers them for its report."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import msgspec

from thangka_data.errors import Finding
from thangka_data.utils.report import shareable


class StoredFinding(msgspec.Struct, array_like=True, gc=False):
    """Earlier manifests hold only the first two fields."""

    kind: str
    line: str  # as it was printed, less the folders above the sources
    name: str = ""  # of its painting in the dataset; if it has none, the next two say what it is about
    file: str = ""
    image: str = ""
    boxes: tuple[tuple[float, ...], ...] = ()


def stored_findings(
    findings: Sequence[Finding], sources: Sequence[Path], names: Mapping[str, str], stored_path: Callable[[Path], str]
) -> list[StoredFinding]:
    """`names` are those of the paintings, by the `file` of their findings."""
    stored = []
    for finding, (kind, line) in zip(findings, shareable(findings, sources)):
        one = StoredFinding(kind, line, names.get(finding.file, ""), boxes=finding.boxes)
        if not one.name:
            one.file = stored_path(Path(finding.file))
            one.image = stored_path(Path(finding.image)) if finding.image else ""
        stored.append(one)
    return stored
