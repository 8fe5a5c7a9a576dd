"""Telling which images a model has been trained on, so that they are left out of its scores."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from mythpose.inference.engines import is_onnx
from mythpose.inference.onnx_seen import seen_in_onnx
from mythpose.weights.seen import Seen, load_seen
from thangka_data.dataset.folder import Sample
from thangka_data.duplicates.fingerprints import LEAST_SIDE, fingerprint
from thangka_data.duplicates.search import find_known
from thangka_data.utils.parallel import parallel_map


def seen_by(*models: Path | None) -> Seen:
    seen = Seen()
    for path in filter(None, models):
        seen |= load_seen(path, seen_in_onnx(path) if is_onnx(path) else _seen_in_checkpoint(path))
    return seen


def _seen_in_checkpoint(path: Path) -> bytes | None:
    from mythpose.models.checkpoints import read_checkpoint  # ONNX files need no torch

    return read_checkpoint(path).get("seen")


def fingerprints_of(samples: Sequence[Sample], stored: Mapping[str, bytes]) -> list[bytes]:
    """`stored` has, by file name, those that `convert` computed."""
    missing = [sample for sample in samples if sample.path.name not in stored]
    sizes = [sample.annotation.size_wh for sample in missing]
    computed = iter(list(parallel_map(_fingerprint, missing, "Looking", chunk=16, sizes_wh=sizes)))
    return [stored.get(sample.path.name) or next(computed) for sample in samples]


def _fingerprint(sample: Sample) -> bytes:
    return fingerprint(sample.read_or_stop(LEAST_SIDE).pixels)


def unseen(samples: Sequence[Sample], seen: Seen, stored: Mapping[str, bytes]) -> list[Sample]:
    """Those that show none of the paintings in `seen`, whether whole, mirrored, mounted or in a detail."""
    known = find_known(fingerprints_of(samples, stored), seen.fingerprints) if seen.fingerprints else set()
    return [
        sample
        for position, sample in enumerate(samples)
        if position not in known and not seen.has_synthetic(sample.path.stem)
    ]


def unknown_notice(model: object) -> str:
    return f"It is unknown whether {model} has seen these paintings: it is, or began from, an older checkpoint."
