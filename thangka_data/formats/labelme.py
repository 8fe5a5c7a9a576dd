"""Labelme files, and those of its fork X-AnyLabeling."""

import base64
import json
import math
import os
import re
import zlib
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from thangka_data.core.annotation import HIDDEN, Annotation
from thangka_data.core.covering import cover_mask, cover_polygon
from thangka_data.core.schema import Schema
from thangka_data.errors import Finding, ThangkaError, error, has_error, warning
from thangka_data.formats.labelme_marks import Marks
from thangka_data.formats.labelme_shapes import Shape, parse_outline, parse_point, typed_shapes
from thangka_data.imaging.images import read_image
from thangka_data.linking.assembly import assemble
from thangka_data.linking.draft import MAX_SHAPES, Box, Draft, Point, Region, Skeleton, declared_size
from thangka_data.linking.labels import Label, vocabulary_of
from thangka_data.linking.spare import no_place, not_converted, spare_names
from thangka_data.linking.standards import is_person

_WRITTEN_VERSION = "5.8.1"
_FORK_KEYS = {"difficult", "kie_linking", "attributes"}
_IMAGE_KEYS = {"imagePath", "imageData", "imageHeight", "imageWidth"}
_PLAIN_KEYS = {"version", "flags", "shapes", "prediction", "lineColor", "fillColor", *_IMAGE_KEYS}
_PLAIN_SHAPE_KEYS = {"label", "points", "group_id", "description", "shape_type", "flags", "score"}
_REVIEWED = "reviewed"  # the one image flag that is no tag
_CIRCLE_CORNERS = 64
_VERSION_PART = re.compile(r"\d{1,9}")


def is_labelme(document: Any) -> bool:
    return isinstance(document, dict) and "shapes" in document and ("imagePath" in document or "imageData" in document)


def embedded_image(document: dict[str, Any]) -> bytes | None:
    try:
        return base64.b64decode(document["imageData"]) if document.get("imageData") else None
    except (ValueError, TypeError):
        raise ThangkaError("its imageData is not base64; set it to null to use the image file", "bad-image") from None


def parse(document: dict[str, Any], schema: Schema) -> Draft:
    """`image` is left as the file states it, relative to the file."""
    shapes = document["shapes"] or []
    if not isinstance(shapes, list):
        raise ThangkaError("its shapes are not a list; save it again in Labelme", "bad-shape")
    if len(shapes) > MAX_SHAPES:
        raise ThangkaError(f"has {len(shapes):,} shapes, over the limit of {MAX_SHAPES:,}; divide the image", "limit")
    draft = Draft(
        str(document.get("imagePath") or "").replace("\\", os.sep),
        embedded_image(document),
        declared_size(document.get("imageWidth"), document.get("imageHeight")),
    )
    typed = typed_shapes(shapes)
    draft.shape_points = [shape and shape.points for shape in typed]
    loose = _sort_shapes(draft, typed, schema)
    if loose.unknown_points:
        known = [shapes[point.shape]["label"] for point in loose.points]
        draft.findings += _report_unknown(loose.unknown_points, known, draft.limbs or loose.people, schema)
    if not has_error(draft.findings):  # otherwise one typo would be followed by its consequences
        assemble(draft, loose.people, loose.points, loose.skeletons, schema)
        _read_notes(draft, document, schema)
    return draft


class _Loose(NamedTuple):
    """The shapes that are not yet part of a limb."""

    people: list[Region]
    points: list[Point]
    skeletons: list[Skeleton]
    unknown_points: dict[int, str]  # their labels, by shape


def _sort_shapes(draft: Draft, shapes: list[Shape | None], schema: Schema) -> _Loose:
    """The regions of parts and ignore regions go to the draft."""
    vocabulary, marks, loose = vocabulary_of(schema), Marks(shapes), _Loose([], [], [], {})
    for index, shape in enumerate(shapes):
        try:
            if shape is None:
                raise ValueError
            if shape.kind() != "point":
                _add_outline(draft, loose, shape, parse_outline(shape, index, vocabulary))
            elif (label := vocabulary.parse(shape.label, True)) is None:
                loose.unknown_points[index] = shape.label
            elif label.meaning == "passed over":
                draft.findings.append(not_converted(label, index))
            elif visibility := marks.visibility(shape):
                loose.points.append(parse_point(shape, index, label, visibility))
        except ThangkaError as cause:
            draft.findings.append(error(cause.kind, str(cause), index))
        except (TypeError, ValueError, AttributeError):
            draft.findings.append(error("bad-shape", "its label, points or flags are malformed; draw it again", index))
    return loose


def _add_outline(draft: Draft, loose: _Loose, shape: Shape, parsed: Region | Skeleton) -> None:
    if isinstance(parsed, Skeleton):
        loose.skeletons.append(parsed)
        return
    (x1, y1, x2, y2), meaning = parsed.box, parsed.label.meaning
    if meaning == "passed over":
        draft.findings.append(not_converted(parsed.label, parsed.shape))
    elif x2 - x1 < 1 or y2 - y1 < 1:
        message = "this region has no area and is left out; delete it"
        draft.findings.append(warning("empty-region", message, parsed.shape))
    elif meaning == "ignore":
        draft.ignored += _ignored_boxes(shape, parsed.box)
    else:
        (loose.people if meaning == "person" else draft.limbs).append(parsed)


def _report_unknown(unknown: dict[int, str], known: list[str], regions: list[Region], schema: Schema) -> list[Finding]:
    """A whole person may have more joints than the schema. Anywhere else an unknown point is a mistake."""
    names, spare = {*known, *unknown.values()}, set[str]()
    owners = {region.label.position: region.label for region in regions} or {-1: Label("person", "")}
    owner = next(iter(owners.values()))
    is_limb = owner.meaning == "part" and schema.parts[owner.position].role
    if len(owners) == 1 and not is_limb and (is_person(names) or (regions and owner.meaning == "person")):
        spare = spare_names(names, owner, schema)
    passed_over = {index: text for index, text in unknown.items() if text in spare}
    advice = cache(vocabulary_of(schema).advice)
    errors = [error("unknown-label", advice(text, True), index) for index, text in unknown.items() if text not in spare]
    return [*errors, no_place(passed_over.values(), *passed_over)] if passed_over else errors


def _ignored_boxes(shape: Shape, box: Box) -> list[Box]:
    """The bounding box of a border or a diagonal band would hide most of the image."""
    corners, kind = shape.points, shape.kind()
    if kind == "mask" and shape.mask:
        try:
            return cover_mask(read_image(base64.b64decode(shape.mask))[..., 0] > 0, box)
        except (ThangkaError, ValueError, TypeError):
            raise ThangkaError("the mask of an ignore region is damaged; draw it again", "bad-shape") from None
    if kind == "circle":
        (x, y), radius = corners[0], (box[2] - box[0]) / 2
        angles = [2 * math.pi * step / _CIRCLE_CORNERS for step in range(_CIRCLE_CORNERS)]
        return cover_polygon([(x + radius * math.cos(angle), y + radius * math.sin(angle)) for angle in angles])
    return [box] if kind == "rectangle" or len(corners) < 3 else cover_polygon(corners)


def passed_over_outlines(document: dict[str, Any], schema: Schema) -> dict[int, list[tuple[float, float]]]:
    """By shape, the corners of the regions that are not converted, such as robes."""
    outlines = {}
    for index, shape in enumerate(typed_shapes(document["shapes"] or [])):
        label = vocabulary_of(schema).parse(shape.label, False) if shape and shape.kind() != "point" else None
        if shape and label and label.meaning == "passed over":
            with suppress(TypeError):  # a circle that is not two points; `check` reports it
                x1, y1, x2, y2 = shape.box()
                outlines[index] = shape.points if len(shape.points) > 2 else [(x1, y1), (x2, y1), (x2, y2), (x1, y2)]
    return outlines


def _read_notes(draft: Draft, document: dict[str, Any], schema: Schema) -> None:
    """What the file says about itself."""
    shapes = document["shapes"] or []
    version = tuple(map(int, _VERSION_PART.findall(str(document.get("version") or ""))[:2]))
    if shapes and all(not _FORK_KEYS.isdisjoint(shape) for shape in shapes):
        draft.frame = "stored"
    elif version:
        draft.frame = "stored" if version < (3, 7) else "upright" if version >= (3, 11) else "unknown"
    draft.tags = _ticked_flags(document) - {_REVIEWED}
    ticked = is_ticked(document)
    draft.complete = ticked
    draft.unreviewed = "prediction" in document and not ticked
    if draft.unreviewed:
        draft.edited = document["prediction"] != _digest(shapes) or any(shape.get("difficult") for shape in shapes)
    unlabelled = document.get("unlabelled")
    if isinstance(unlabelled, list):
        draft.unlabelled_parts |= {index for index, name in enumerate(schema.part_names) if name in unlabelled}
        draft.unlabelled_joints |= {slot for slot, name in enumerate(schema.joint_names) if name in unlabelled}


def _ticked_flags(document: dict[str, Any]) -> set[str]:
    flags = document.get("flags")
    return {name for name, value in flags.items() if value is True} if isinstance(flags, dict) else set()


def is_ticked(document: dict[str, Any]) -> bool:
    """Whether someone has marked it as reviewed."""
    return document.get("checked") is True or _REVIEWED in _ticked_flags(document)


def _digest(shapes: list[dict[str, Any]]) -> str:
    """Changes when a person edits a shape, and not when an editor merely saves the file again."""
    essentials = sorted(
        repr(
            (
                shape["label"],
                [sorted({f"{value:.2f}" for value in axis}) for axis in zip(*shape["points"])],
                shape.get("group_id"),
                sorted(name for name, value in (shape.get("flags") or {}).items() if value),
                shape.get("description") or "",
            )
        )
        for shape in shapes
    )
    return f"{zlib.crc32(ascii(essentials).encode()):08x}"


def is_untouched_prediction(document: Any) -> bool:
    """Whether it holds nothing of anyone's. Editors add keys of their own on saving, but leave them empty."""
    try:
        shapes = document["shapes"]
        return (
            document["prediction"] == _digest(shapes)
            and not any((document.get("flags") or {}).values())
            and not any(document[key] for key in document.keys() - _PLAIN_KEYS)
            and not any(shape[key] for shape in shapes for key in shape.keys() - _PLAIN_SHAPE_KEYS)
            and all(shape["shape_type"] in ("point", "rectangle") for shape in shapes)
        )
    except (KeyError, TypeError, ValueError, AttributeError):
        return False


def dump(
    annotation: Annotation, schema: Schema, image_path: str, unreviewed: bool = False, edited: bool = False
) -> bytes:
    """One group for each limb, so that reading it back needs no guess."""

    def shape(label: str, points: list[list[float]], group: int | None, description: str = "", **more: Any) -> Any:
        kind = "point" if len(points) == 1 else "rectangle"
        common = {"label": label, "points": points, "group_id": group, "description": description}
        return common | {"shape_type": kind, "flags": {}, "mask": None} | more

    shapes = []
    for row, (part, box) in enumerate(zip(annotation.classes.tolist(), annotation.boxes_xyxy.round(2).tolist())):
        score = {} if annotation.scores is None else {"score": round(float(annotation.scores[row]), 4)}
        description = f"figure={annotation.figures[row]}"
        shapes.append(shape(schema.part_names[part], [box[:2], box[2:]], row + 1, description, **score))
        for name, (x, y, visibility) in zip(schema.joint_names, annotation.keypoints[row].round(2).tolist()):
            if visibility:
                shapes.append(shape(name, [[x, y]], row + 1, flags={"occluded": visibility == HIDDEN}))
    shapes += [shape(schema.ignore_labels[0], [b[:2], b[2:]], None) for b in annotation.ignore_xyxy.round(2).tolist()]
    needs_flag = unreviewed or not len(annotation)  # without a tick, a background would be taken for unlabelled
    document = {
        "version": _WRITTEN_VERSION,
        "flags": dict.fromkeys(annotation.tags, True) | ({_REVIEWED: not unreviewed} if needs_flag else {}),
        "shapes": shapes,
        "imagePath": image_path,
        "imageData": None,
        "imageHeight": annotation.size_wh[1],
        "imageWidth": annotation.size_wh[0],
    }
    if unreviewed:
        document["prediction"] = "edited" if edited else _digest(shapes)
    if annotation.unlabelled_parts or annotation.unlabelled_joints:
        document["unlabelled"] = [schema.part_names[index] for index in sorted(annotation.unlabelled_parts)] + [
            schema.joint_names[slot] for slot in sorted(annotation.unlabelled_joints)
        ]
    return json.dumps(document, indent=2).encode()
