"""Which file a name for a model stands for, and which model is used when none is named."""

import time
from contextlib import suppress
from numbers import Real
from pathlib import Path
from typing import Any

import orjson

from thangka_data.errors import ThangkaError
from thangka_data.utils.files import StrPath, read_json, write_atomically
from thangka_data.utils.runs import numbered_runs

RUNS = Path("runs")
DEFAULT_RUN, REFINER_RUN = RUNS / "train", RUNS / "refiner"
BEST, LAST, SUMMARY = "best.safetensors", "last.safetensors", "training.json"
BUNDLED = {name: Path(__file__).with_name(f"{name}.safetensors") for name in ("starter", "starter-small", "refiner")}
STARTER, STARTER_SMALL, STARTER_REFINER = BUNDLED.values()


def weights_named(weights: StrPath | None) -> Path:
    """A file or a name in `BUNDLED`; or else the default."""
    if not weights:
        return default_weights()
    return BUNDLED[weights] if isinstance(weights, str) and weights in BUNDLED else Path(weights)


def refiner_named(refine: StrPath | None) -> Path | None:
    return None if refine in (None, "none") else weights_named("refiner" if refine == "starter" else refine)


def describe_models(weights: Path, refiner: Path | None = None) -> str:
    bundled = {
        STARTER: "the starter weights",
        STARTER_SMALL: "the small starter weights",
        STARTER_REFINER: "the bundled refiner",
    }
    return " and ".join(bundled.get(path, str(path)) for path in (weights, refiner) if path)


def run_summaries() -> dict[Path, dict[str, Any]]:
    """By folder, for every run below runs/."""
    folders = [path.parent for path in RUNS.glob(f"*/**/{SUMMARY}")]
    return {folder: _read_summary(folder) for folder in folders if (folder / BEST).exists() or (folder / LAST).exists()}


def default_weights() -> Path:
    """The best of the run that `make_default` chose last, or else the starter."""
    summaries = run_summaries()
    since = {folder / BEST: summary.get("default_since") for folder, summary in summaries.items()}
    for folder in numbered_runs(DEFAULT_RUN, BEST):
        if "version" not in summaries.get(folder, {}):  # in version 1, saving made a run the default
            since[folder / BEST] = (folder / BEST).stat().st_mtime
    chosen = {weights: when for weights, when in since.items() if when and weights.is_file()}
    return max(chosen, key=chosen.__getitem__, default=STARTER)


def make_default(folder: Path) -> None:
    """It lasts until the run is saved again."""
    write_summary(folder, _read_summary(folder) | {"default_since": time.time()})


def write_summary(folder: Path, summary: dict[str, Any]) -> None:
    write_atomically(folder / SUMMARY, orjson.dumps(summary, option=orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY))


def _read_summary(folder: Path) -> dict[str, Any]:
    with suppress(ThangkaError):
        summary = read_json(folder / SUMMARY)
        if isinstance(summary, dict) and "settings" in summary and isinstance(summary.get("default_since", 0), Real):
            return summary
    raise ThangkaError(f"{folder / SUMMARY} is damaged; restore it, or move that run out of {RUNS}/")
