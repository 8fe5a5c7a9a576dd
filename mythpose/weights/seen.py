"""What a model was trained on. Checkpoints and ONNX files carry it, so that no score is of those paintings."""

import re
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec

from thangka_data.duplicates.fingerprints import FINGERPRINT_VERSION
from thangka_data.errors import ThangkaError

SIDECAR = Path(__file__).with_name("seen.msgpack")
_SYNTHETIC_STEM = re.compile(r"synth-(\d+)-(\d+)")


class Seen(msgspec.Struct, frozen=True):
    fingerprints: tuple[bytes, ...] = ()
    synthetic: tuple[tuple[int, int, int], ...] = ()  # runs of `synth`'s paintings: seed, first number, end
    complete: bool = True  # false if it descends from a model that kept no such record
    fingerprint_version: int = FINGERPRINT_VERSION

    def __or__(self, other: "Seen") -> "Seen":
        return Seen(
            _distinct(self.fingerprints + other.fingerprints),
            _distinct(self.synthetic + other.synthetic),
            self.complete and other.complete,
        )

    def has_synthetic(self, stem: str) -> bool:
        """Thousands of them would take too many fingerprints, so they are known by the names that `synth` gives."""
        name = _SYNTHETIC_STEM.fullmatch(stem)
        if not name:
            return False
        return any(seed == int(name[1]) and first <= int(name[2]) < end for seed, first, end in self.synthetic)

    def dump(self) -> bytes:
        return msgspec.msgpack.encode(self)


UNKNOWN = Seen(complete=False)


class Sidecar(msgspec.Struct):
    """For bundled files that are older than the record."""

    digests: list[str]
    seen: bytes


def _distinct(items: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(dict.fromkeys(items))


def digest_of(path: Path) -> str:
    return sha256(path.read_bytes()).hexdigest()


def load_seen(path: Path, dumped: bytes | None) -> Seen:
    """`dumped` is what the model's file at `path` carries."""
    if dumped is None:
        sidecar = msgspec.msgpack.decode(SIDECAR.read_bytes(), type=Sidecar)
        if digest_of(path) not in sidecar.digests:
            return UNKNOWN
        dumped = sidecar.seen
    try:
        seen = msgspec.msgpack.decode(dumped, type=Seen)
    except msgspec.DecodeError:
        raise ThangkaError(f"{path}: its record of training paintings is damaged; use another copy") from None
    return seen if seen.fingerprint_version == FINGERPRINT_VERSION else UNKNOWN
