"""What `train` returns."""

from dataclasses import dataclass, field
from pathlib import Path

from mythpose.training.promotion import Comparison
from mythpose.training.run_log import Row, format_scores
from mythpose.weights.choice import describe_models
from thangka_data.errors import Finding


@dataclass(frozen=True)
class TrainResult:
    weights: Path | None  # the best; None in those processes of torchrun that write nothing
    dataset: Path
    init: str = "unknown"  # as training.json names it
    history: list[Row] = field(default_factory=list, repr=False)  # the step, losses and scores at each save
    best: Row = field(default_factory=dict)  # the row of `weights`
    seen_in_val: list[str] = field(default_factory=list)  # images that were left out of validation
    is_default: bool = False
    default: Path | None = None  # what `predict` and `eval` now use; None after training a refiner
    comparison: Comparison | None = None  # with the default before this run
    findings: list[Finding] = field(default_factory=list)
    dataset_hash: str = "unknown"  # as in the dataset's data card
    interrupted: bool = False  # by Ctrl-C

    @property
    def gain(self) -> Row | None:
        """Of each score over the first weights, if those were scored."""
        if not self.history or self.history[0]["step"] > 0:
            return None
        scores = self.history[0].keys() - {"step", "epoch", "seconds"}
        return {name: value - self.history[0][name] for name, value in self.best.items() if name in scores}

    def __str__(self) -> str:
        if self.weights is None:
            return ""
        scores = format_scores(self.best) or " (nothing was validated, so it is the latest)"
        lines = [f"Wrote {self.weights}, from epoch {self.best['epoch']:.0f}{scores}."]
        if self.best["step"] == 0:
            lines.append("The run gained nothing: no validation beat the starting weights, so those are its best.")
        elif self.gain:
            lines.append(format_scores(self.gain, "+", "Gained over the starting weights: ") + ".")
        if self.comparison:
            lines.append(str(self.comparison))
        if self.is_default:
            lines.append("It is now the default model.")
        elif self.default:
            lines.append(f"The default model is still {describe_models(self.default)}; --weights names any other.")
        return "\n".join(lines)
