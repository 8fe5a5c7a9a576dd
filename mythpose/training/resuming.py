"""Finding a run to go on with, and making sure that it goes on as it began."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from mythpose.models.checkpoints import load_checkpoint, read_checkpoint
from mythpose.models.families import Network
from mythpose.training.loop import Log
from mythpose.training.origin import Origin
from mythpose.training.run_log import RunLog
from mythpose.training.settings import TrainSettings
from mythpose.weights.choice import DEFAULT_RUN, LAST, REFINER_RUN, run_summaries
from thangka_data.dataset.folder import is_dataset
from thangka_data.errors import ThangkaError
from thangka_data.utils.runs import resumed_run


def _newest_run_like(settings: TrainSettings) -> Path | None:
    """Of the runs below runs/ that train the same kind of model."""
    folders = [
        folder
        for folder, summary in run_summaries().items()
        if (folder / LAST).is_file() and TrainSettings.restored(summary["settings"]).on_crops == settings.on_crops
    ]
    return max(folders, key=lambda folder: (folder / LAST).stat().st_mtime_ns, default=None)


def run_to_resume(out: Path | None, asked: TrainSettings) -> tuple[Path, TrainSettings]:
    """Its folder, and the settings that it has."""
    folder = resumed_run(out or _newest_run_like(asked), REFINER_RUN if asked.on_crops else DEFAULT_RUN, LAST)
    stored = read_checkpoint(folder / LAST)
    if "state" not in stored:
        raise ThangkaError(f"{folder / LAST} holds only weights, so it cannot be resumed; give it as --init")
    return folder, TrainSettings.restored(stored["training"]["settings"])


def load_resumed(folder: Path, asked: TrainSettings) -> tuple[Network, TrainSettings, dict[str, Any]]:
    """Of the settings that are `asked` for, only the length counts."""
    model, stored = load_checkpoint(folder / LAST)
    settings = TrainSettings.restored(stored["training"]["settings"])
    if asked.epochs or asked.minutes:
        settings = replace(settings, epochs=asked.epochs, minutes=asked.minutes)
    return model, settings, stored


def dataset_to_resume(folder: Path, stored: dict[str, Any], named: Path | None, log: Log) -> Path:
    if "origin" not in stored["training"]:
        dataset = named or Path("dataset")
        log(f"{folder} is an older run, whose dataset is unknown; resuming it on {dataset}.")
        return dataset
    dataset = named or Origin(**stored["training"]["origin"]).dataset_of(folder)
    if not named and not is_dataset(dataset):
        raise ThangkaError(f"{folder} was trained on {dataset}, which is not there; name the dataset's new place")
    log(f"Resuming {folder} on {dataset}.")
    return dataset


def check_resumable(run: RunLog, dataset: Path, earlier: dict[str, Any]) -> Origin:
    """Returns the origin to go on with. `earlier` is the summary in the run's checkpoint."""
    if earlier["effects"] != run.effects:
        flags = " ".join(f"--{name}" for name in earlier["effects"] if name != "classic")
        raise ThangkaError(f"{run.folder} was trained with {flags or 'no painted effects'}; resume it with the same")
    if "origin" not in earlier:
        return replace(run.origin, init="unknown")
    origin = Origin(**earlier["origin"])
    if origin.transforms != run.origin.transforms:
        raise ThangkaError(f"{run.folder} was trained with other --transforms; resume it with the same")
    if origin.splits != run.origin.splits:
        raise ThangkaError(
            f"the splits of {dataset} have changed since {run.folder} began, so it cannot be resumed; "
            f"start a new run with --init {run.folder / LAST}"
        )
    if not origin.dataset_hash.endswith(run.origin.dataset_hash):
        origin = replace(origin, dataset_hash=f"{origin.dataset_hash}+{run.origin.dataset_hash}")
    return replace(origin, dataset=run.origin.dataset)
