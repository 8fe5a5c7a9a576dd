"""Checkpoints: a tree of tensors and plain values in one safetensors file. Loading one never runs code."""

import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from thangka_data.errors import ThangkaError
from thangka_data.utils.files import write_atomically


def save_state(path: Path, kind: str, version: int, tree: dict[str, Any]) -> None:
    """Tensors and bytes are stored under their path in the tree; the rest goes into the metadata as JSON."""
    arrays: dict[str, np.ndarray] = {}
    packed = json.dumps(_packed(tree, "", arrays))
    metadata = {"kind": kind, "version": str(version), "tree": packed, "crc32": _checksum(packed, arrays)}
    write_atomically(path, safetensors.numpy.save(arrays, metadata))


def _packed(node: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    """It adds to `arrays`. As a closure it would be a cycle, which keeps a copy of every checkpoint in memory."""
    if hasattr(node, "detach"):
        arrays[name] = np.array(node.detach().cpu().numpy(), order="C")
        return {"tensor": name}
    if isinstance(node, bytes):
        arrays[name] = np.frombuffer(node, np.uint8)
        return {"bytes": name}
    if isinstance(node, dict):  # as pairs, since optimisers have integer keys
        return {"pairs": [[key, _packed(value, f"{name}/{key}".lstrip("/"), arrays)] for key, value in node.items()]}
    if isinstance(node, list | tuple):
        return [_packed(value, f"{name}/{index}", arrays) for index, value in enumerate(node)]
    return node


def _unpacked(node: Any, tensors: dict[str, Any]) -> Any:
    if isinstance(node, list):
        return [_unpacked(value, tensors) for value in node]
    if not isinstance(node, dict):
        return node
    if "bytes" in node:
        return tensors[node["bytes"]].numpy().tobytes()
    if "tensor" in node:
        return tensors[node["tensor"]]
    return {key: _unpacked(value, tensors) for key, value in node["pairs"]}


def _checksum(tree: str, arrays: dict[str, np.ndarray]) -> str:
    """safetensors has none, and a model with damaged weights still predicts."""
    crc = zlib.crc32(tree.encode())
    for name in sorted(arrays):
        crc = zlib.crc32(arrays[name].data, crc)
    return f"{crc:08x}"


def load_state(path: Path, kind: str, version: int) -> dict[str, Any]:
    if not path.is_file():
        raise ThangkaError(f"{path}: there is no such file; name a {kind} (.safetensors)")
    try:
        with safe_open(path, framework="pt") as file:
            metadata = file.metadata() or {}
            if metadata.get("kind") != kind:
                raise ThangkaError(f"{path}: is not a {kind}; name one that thangka wrote")
            if int(metadata["version"]) > version:
                raise ThangkaError(f"{path}: was written by a newer thangka; upgrade it")
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        arrays = {name: tensor.numpy() for name, tensor in tensors.items()}
        if "crc32" in metadata and metadata["crc32"] != _checksum(metadata["tree"], arrays):
            raise ValueError("its checksum is wrong")
        return _unpacked(json.loads(metadata["tree"]), tensors)
    except (SafetensorError, KeyError, ValueError, TypeError) as cause:
        raise ThangkaError(f"{path}: is damaged or no safetensors file ({cause}); use another {kind}") from None
