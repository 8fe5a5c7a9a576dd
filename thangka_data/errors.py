"""What we tell the user about bad input."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal


class ThangkaError(Exception):
    """Input that we refuse. The message is one line with the cause and the remedy; `kind` sorts it in reports."""

    def __init__(self, message: str, kind: str = "bad-input") -> None:
        super().__init__(message)
        self.kind = kind


class UsageError(ThangkaError):
    """Options that are out of range, or do not go together. The command exits with status 2."""


@dataclass(frozen=True, slots=True)
class Finding:
    """One remark on a file. An error makes a label wrong, so its painting is left out; a warning does not."""

    severity: Literal["error", "warning"]
    kind: str
    message: str
    shapes: tuple[int, ...] = ()  # positions in the file's list of shapes, from 0
    file: str = ""
    boxes: tuple[tuple[float, ...], ...] = ()  # round the shapes: x1, y1, x2, y2, as shares of the upright image
    image: str = ""  # the path of the file's image, or its own if it embeds one

    def about(self, file: str, image: str = "") -> "Finding":
        return Finding(self.severity, self.kind, self.message, self.shapes, file, self.boxes, image)

    def __str__(self) -> str:
        where = f"shape{'s' * (len(self.shapes) > 1)} {', '.join(map(str, self.shapes))}: " if self.shapes else ""
        return f"{self.severity}: {self.file}: {where}{self.message}"


def error(kind: str, message: str, *shapes: int) -> Finding:
    return Finding("error", kind, message, shapes)


def warning(kind: str, message: str, *shapes: int) -> Finding:
    return Finding("warning", kind, message, shapes)


def refusal(cause: ThangkaError | OSError, file: str = "") -> Finding:
    """The finding for a file that could not be read at all."""
    if isinstance(cause, ThangkaError):
        return Finding("error", cause.kind, str(cause), file=file)
    return Finding("error", "unreadable", f"cannot be read ({cause.strerror}); check the file", file=file)


def has_error(findings: Iterable[Finding]) -> bool:
    return any(finding.severity == "error" for finding in findings)
