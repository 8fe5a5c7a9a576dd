"""The web page of `stats --html` and `eval --out`. Its data is JSON, which the page only ever shows as text."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from thangka_data.core.annotation import Annotation
from thangka_data.core.schema import Schema
from thangka_data.dataset.folder import Sample
from thangka_data.dataset.source_samples import SourceSample
from thangka_data.errors import Finding, ThangkaError, refusal
from thangka_data.imaging.drawing import PART_COLOURS
from thangka_data.stats.counts import Table
from thangka_data.stats.entries import Comparison, Entry
from thangka_data.stats.previews import PictureMaker
from thangka_data.utils.files import write_atomically
from thangka_data.utils.parallel import parallel_map
from thangka_data.utils.report import printable

_WEB = Path(__file__).with_name("web")
_SCRIPTS = ("data", "dom", "address", "picture", "zoom", "viewer", "gallery", "findings", "counts", "main")
_GRID = 4000  # coordinates are whole steps, of which the longer side has this many
_PREVIEWS_A_SCRIPT = 64
_NO_EFFECTS = ("source", "mixed_with", "seed")  # the other keys of a copy's provenance are effects


class _Described(NamedTuple):
    json: bytes
    preview: str
    large: str
    finding: Finding | None


def write_page(
    out: Path,
    title: str,
    schema: Schema,
    entries: Sequence[Entry],
    tables: Sequence[Table],
    heat_maps: Sequence[tuple[str, str]] = (),
) -> list[Finding]:
    """Returns the paintings whose images could not be read."""
    maker = PictureMaker.for_page(out, len(entries))
    sizes_wh = [entry.sample.annotation.size_wh for entry in entries if entry.sample]
    described = list(parallel_map(partial(_describe, maker, schema), entries, "Drawing", chunk=32, sizes_wh=sizes_wh))
    data = {
        "title": printable(title),
        "grid": _GRID,
        "parts": _parts(schema),
        "tables": tables,
        "heatMaps": heat_maps,
        "entries": [msgspec.Raw(one.json) for one in described],
    }
    write_atomically(out, _assemble(data, [one.preview for one in described]))
    maker.remove_copies_except({one.large for one in described})
    return [one.finding for one in described if one.finding]


def _assemble(data: dict[str, Any], previews: list[str]) -> bytes:
    """The previews come last and in pieces, so that the page works while the browser is still reading them."""
    head, body = (_WEB / "page.html").read_bytes().split(b"<!-- style -->")
    script = b"\n".join((_WEB / f"{name}.js").read_bytes() for name in _SCRIPTS)
    pieces = [head, b"<style>\n", (_WEB / "page.css").read_bytes(), b"</style>", body]
    pieces += [b'<script type="application/json" id="data">', _inert_json(data), b"</script>\n"]
    pieces += [b"<script>\n", script, b"</script>\n"]
    for start in range(0, len(previews), _PREVIEWS_A_SCRIPT):
        some = msgspec.json.encode(previews[start : start + _PREVIEWS_A_SCRIPT])
        pieces.append(b"<script>addPreviews(%d, %s)</script>\n" % (start, some))
    return b"".join(pieces)


def _inert_json(data: Any) -> bytes:
    """No name in it can end its element."""
    return msgspec.json.encode(data).replace(b"<", b"\\u003c")


def _parts(schema: Schema) -> list[dict[str, Any]]:
    return [
        {
            "name": part.name,
            "role": part.role,
            "usual": part.usual or 0,
            "kind": part.kind,
            "colour": "#{:02x}{:02x}{:02x}".format(*PART_COLOURS[index % len(PART_COLOURS)]),
            "joints": [schema.joint_names[slot] for slot in part.slots],
            "bones": [[part.slots.index(slot) for slot in bone] for bone in part.bones if set(bone) <= set(part.slots)],
        }
        for index, part in enumerate(schema.parts)
    ]


def _describe(maker: PictureMaker, schema: Schema, entry: Entry) -> _Described:
    """Empty fields are left out of the JSON."""
    fields: dict[str, Any] = {
        "name": printable(entry.name),
        "file": printable(entry.file),
        "fileUrl": maker.url(Path(entry.file_path)) if os.path.isfile(entry.file_path) else "",
        "split": entry.split,
        "leftOut": entry.left_out,
        "notes": [note._asdict() for note in entry.notes],
    }
    preview, large, finding = "", "", None
    if sample := entry.sample:
        if not entry.left_out:
            fields |= _labelling(sample, entry.comparison, schema)
        try:
            size_wh, preview, side, large, large_wh = maker(sample)
            fields |= {"size": size_wh, "previewSide": side, "large": large, "largeSize": large_wh}
        except (ThangkaError, OSError) as cause:
            fields["unreadable"] = refusal(cause).message
            finding = None if entry.left_out else refusal(cause, str(sample.path))
    return _Described(msgspec.json.encode({k: v for k, v in fields.items() if v}), preview, large, finding)


def _labelling(sample: Sample, comparison: Comparison | None, schema: Schema) -> dict[str, Any]:
    labels = sample.annotation
    fields = {
        "size": labels.size_wh,
        "tags": labels.tags,
        "unreviewed": isinstance(sample, SourceSample) and sample.unreviewed,
        "labels": _drawing(labels, schema, comparison.missed if comparison else []),
    }
    if comparison:
        drawing = _drawing(comparison.prediction, schema, comparison.spurious)
        fields["prediction"] = drawing | {"agreement": round(100 * comparison.agreement, 1)}
    if made := sample.augmentation:
        effects = [name for name, record in made.items() if record and name not in _NO_EFFECTS]
        fields["copy"] = {"of": printable(made["source"]), "effects": effects, "mixedWith": made["mixed_with"]}
    return fields


def _drawing(limbs: Annotation, schema: Schema, unmatched: list[int]) -> dict[str, Any]:
    """A limb is its part, its figure, its box, and then x, y and visibility for each joint of its part."""
    scale = _GRID / max(limbs.size_wh)
    heads = np.column_stack([limbs.classes, limbs.figures, limbs.boxes_xyxy * scale]).round().astype(int).tolist()
    joints = (limbs.keypoints * (scale, scale, 1)).round().astype(int)
    slots = [list(part.slots) for part in schema.parts]
    return {
        "limbs": [head + own[slots[head[0]]].ravel().tolist() for head, own in zip(heads, joints)],
        "ignored": (limbs.ignore_xyxy * scale).round().astype(int).tolist(),
        "scores": None if limbs.scores is None else limbs.scores.astype(float).round(2).tolist(),
        "unmatched": unmatched,
    }
