"""What `augment` returns, and how it is put into words."""

from dataclasses import dataclass
from pathlib import Path

from thangka_data.errors import Finding
from thangka_data.utils.report import counted


@dataclass(frozen=True)
class Augmentation:
    dataset: Path
    counts: dict[str, int]  # images: the augmented copies made; resumed: those of them from an interrupted run
    effects: list[str]
    findings: list[Finding]
    applied: bool = True  # False if no training image could be read

    def __str__(self) -> str:
        if not self.applied:
            return f"{self.dataset} is left as it was: it has no training image that can be read."
        text = f"{self.dataset}: {counted(self.counts['images'], 'augmented image')}"
        if self.counts["images"]:
            text += f" ({', '.join(self.effects)})"
        if self.counts["resumed"]:
            text += f"; {self.counts['resumed']:,} from the interrupted run"
        return f"{text}."


@dataclass(frozen=True)
class Preview:
    path: Path
    counts: dict[str, int]  # images: the training images shown
    findings: list[Finding]

    def __str__(self) -> str:
        return f"{self.path}: {counted(self.counts['images'], 'training image')}, before and after."
