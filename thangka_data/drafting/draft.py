"""`thangka schema`: a schema document for some sources."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from thangka_data.core.names import mirror_twins
from thangka_data.core.schema import Schema, default_schema
from thangka_data.core.schema_file import VERSION
from thangka_data.drafting.classes import Classes
from thangka_data.drafting.drawn import Drawings, labelme_shapes
from thangka_data.drafting.stated import add_coco, add_yolo
from thangka_data.errors import Finding, ThangkaError
from thangka_data.formats import coco, labelme, mpii, yolo
from thangka_data.linking.labels import vocabulary_of
from thangka_data.linking.standards import MPII, coco_sigma, is_person, usual_bones
from thangka_data.sources.discover import discover
from thangka_data.sources.documents import NO_LABEL_FILE, UNREADABLE, load_document, unreadable
from thangka_data.utils.parallel import progress

MAX_NAMES = 1000  # of classes, and of joints


@dataclass(frozen=True)
class SchemaDraft:
    """A schema for some sources. As text, it is a file for `--schema`."""

    document: dict[str, Any]
    findings: list[Finding]  # on files that could not be read

    def __str__(self) -> str:
        text = yaml.safe_dump(self.document, sort_keys=False, default_flow_style=None, width=120, allow_unicode=True)
        return text.rstrip()


def draft_schema(sources: Sequence[Path], encoding: str) -> SchemaDraft:
    files, classes, carried = discover(sources), Classes(), list[Any]()
    drawings, findings = Drawings(classes), list(files.findings)
    for path, shown in progress(files.label_files.items(), "Reading", len(files.label_files)):
        try:
            document = load_document(path, encoding)
            if labelme.is_labelme(document):
                drawings.add(labelme_shapes(document))
            elif yolo.is_yolo(document):
                add_yolo(classes, document)
            elif mpii.is_mpii(document):
                classes.add("person", MPII)
            elif not coco.is_coco(document):
                findings.append(NO_LABEL_FILE.about(shown))
            else:
                add_coco(classes, drawings, document)
                if coco.is_ours(document) and "schema" in document["info"]:
                    carried.append(document["info"]["schema"])
        except UNREADABLE as cause:
            findings.append(unreadable(cause).about(shown))
    drawings.finish()
    if not any(classes.joints.values()):
        reason = next((str(finding) for finding in findings if finding.severity == "error"), "label some points")
        raise ThangkaError(f"{', '.join(map(str, sources))}: no joints were found; {reason}")
    if max(len(classes.joints), len(set[str]().union(*classes.joints.values()))) > MAX_NAMES:
        raise ThangkaError(f"there are over {MAX_NAMES:,} classes or joints, which is the limit; use fewer labels")
    base = Schema(carried[0]) if carried else default_schema()
    document = _extended(base, classes) if carried or _mostly_fits(base, classes) else _written_out(classes)
    return SchemaDraft(Schema(document).document, findings)


def _mostly_fits(schema: Schema, classes: Classes) -> bool:
    vocabulary = vocabulary_of(schema)
    parts = [vocabulary.parse(name, False) for name in classes.joints]
    joints = [vocabulary.parse(name, True) for name in set[str]().union(*classes.joints.values())]
    has_parts = any(label and label.meaning == "part" for label in parts)
    return has_parts and 2 * sum(label is not None for label in joints) > len(joints)


def _extended(schema: Schema, classes: Classes) -> dict[str, Any]:
    """With the names that it lacks. Its roles and sigmas say more than a source does."""
    document, vocabulary = copy.deepcopy(schema.document), vocabulary_of(schema)
    for name, joints in classes.joints.items():
        label, new = vocabulary.parse(name, False), [joint for joint in joints if not vocabulary.parse(joint, True)]
        if label is None:
            document["parts"].append({"name": name, "joints": new})
        elif label.meaning == "part" and new:
            own = document["parts"][label.position].setdefault("joints", [])
            own += [joint for joint in new if joint not in own]
    known = {name for name in classes.passed_over if vocabulary.parse(name, True) or vocabulary.parse(name, False)}
    if new_labels := [name for name in classes.passed_over if name not in known]:
        document["passed_over"] = [*document.get("passed_over", ()), *new_labels]
    return dict(document)


def _written_out(classes: Classes) -> dict[str, Any]:
    twins = mirror_twins(dict.fromkeys(joint for joints in classes.joints.values() for joint in joints))
    flips = {name: flip for name, flip in classes.flips.items() if classes.flips.get(flip) == name}
    flips = {name: twin for name, twin in twins.items() if not flips.keys() & {name, twin}} | flips
    sided_classes, parts = mirror_twins(classes.joints), []
    for name, listed in classes.joints.items():
        joints = list(listed)
        if {flips.get(joint, joint) for joint in joints} != set(classes.joints.get(sided_classes.get(name, ""), ())):
            joints += [flips[joint] for joint in listed if flips.get(joint, joint) not in listed]  # its other side
        is_human = is_person(joints)
        part: dict[str, Any] = {"name": name, "joints": []}
        for joint in joints:
            sigma = classes.sigmas.get(joint) or (coco_sigma(joint) if is_human else None)
            keys = {key: value for key, value in (("sigma", sigma), ("flip", flips.get(joint))) if value}
            part["joints"].append({"name": joint, **keys} if keys else joint)
        if bones := list(classes.bones[name]) or (usual_bones(joints) if is_human else []):
            part["bones"] = list(map(list, bones))
        parts.append(part)
    labels = {"ignore": list(classes.ignored), "passed_over": list(classes.passed_over)}
    return {"version": VERSION, "parts": parts} | {key: names for key, names in labels.items() if names}
