"""The parts and joints of a figure. They are data: no code names a joint."""

import copy
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from thangka_data.core.mirroring import mirror_images
from thangka_data.core.schema_file import JointEntry, Name, PartEntry, PersonEntry, SchemaFile, validated
from thangka_data.errors import ThangkaError
from thangka_data.utils.files import read_text

NORMAL = "normal"
_DEFAULT_SIGMA = 0.1
_MAX_BYTES = 1_000_000


@dataclass(frozen=True)
class Joint:
    """Parts that list the same name share the joint, and so its slot."""

    name: str
    sigma: float
    shared: bool  # several limbs may start from one such point
    aliases: tuple[str, ...]


@dataclass(frozen=True)
class Part:
    name: str
    role: str | None  # "face" stays clear of robes, "body" anchors a figure, a "limb" is a chain of joints
    slots: tuple[int, ...]
    aliases: tuple[str, ...]
    bones: tuple[tuple[int, int], ...]
    bone_ratio: float | None  # usual length of a bone over the one before it
    clockwise: tuple[int, ...]  # three slots that run clockwise on screen unless left and right are swapped
    head: tuple[int, ...]  # in a whole person, the two slots whose distance is the head's length
    usual: int | None
    kind: str | None  # what a figure with more than `usual` of this part is called


@dataclass(frozen=True)
class BoxRule:
    """How to box a part of a whole-person skeleton: round the points named, as a square if `square` scales one."""

    needs: tuple[str, ...]
    also: tuple[str, ...]
    square: float | None


class Schema:
    """A parsed schema document. `document` is kept so that datasets and checkpoints can carry it."""

    def __init__(self, document: Any) -> None:
        self.document = document
        try:
            self._parse(validated(document))
        except ValueError as cause:
            raise ThangkaError(f"the schema is malformed ({cause}); see docs/schema.md") from None

    def _parse(self, file: SchemaFile) -> None:
        self.part_names = _distinct([str(part.name) for part in file.parts], "parts")
        self._parse_joints(file.parts)
        self.parts = tuple(self._parse_part(part, f"parts[{index}]") for index, part in enumerate(file.parts))
        self.slots_of_part = np.array([[slot in part.slots for slot in range(len(self.joints))] for part in self.parts])
        self.usual_counts = np.array([part.usual or 1 for part in self.parts])  # in one figure
        self.kinds = [NORMAL, *(part.kind for part in self.parts if part.kind)]
        self.ignore_labels = _names(file.ignore) or ("ignore",)
        self.passed_over_labels = _names(file.passed_over)
        self._parse_person(file.person)

    def _parse_joints(self, parts: Sequence[PartEntry]) -> None:
        entries: dict[str, list[JointEntry]] = {}
        for index, part in enumerate(parts):
            _distinct(part.joint_names, f"parts[{index}].joints")
            for joint in part.joint_entries:
                entries.setdefault(str(joint.name), []).append(joint)
        if not entries or not parts:
            raise ValueError(f"it has no {'joints' if parts else 'parts'!r}")
        self.joints = tuple(
            Joint(
                name,
                sigma=_agreed(same, "sigma") or _DEFAULT_SIGMA,
                shared=any(entry.shared for entry in same),
                aliases=_names(alias for entry in same for alias in entry.aliases),
            )
            for name, same in entries.items()
        )
        self.joint_names = list(entries)
        self.sigmas = np.array([joint.sigma for joint in self.joints])
        self.shared = np.array([joint.shared for joint in self.joints])
        stated = {name: str(flip) for name, same in entries.items() if (flip := _agreed(same, "flip")) is not None}
        self._slots(stated.values(), "flip")
        part_flips, flips = mirror_images({str(part.name): part.joint_names for part in parts}, stated)
        self.part_flips = [self.part_names.index(part_flips[name]) for name in self.part_names]
        self.flips = list(self._slots(flips.values(), "flip"))
        self.without_flip = {name for name, flip in flips.items() if flip == name and name not in stated}

    def _parse_part(self, entry: PartEntry, place: str) -> Part:
        slots = self._slots(entry.joint_names, f"{place}.joints")
        ends = [self._slots(bone, f"{place}.bones") for bone in entry.bones]
        chain = pairwise(slots) if entry.role == "limb" else ()
        return Part(
            name=str(entry.name),
            role=entry.role,
            slots=slots,
            aliases=_names(entry.aliases),
            bones=tuple((start, end) for start, end in ends or chain),
            bone_ratio=entry.bone_ratio or None,
            clockwise=self._slots(entry.clockwise, f"{place}.clockwise"),
            head=self._slots(entry.head, f"{place}.head"),
            usual=entry.usual,
            kind=None if entry.kind is None else str(entry.kind),
        )

    def _parse_person(self, person: PersonEntry) -> None:
        self.person_labels = _names(person.labels)
        self.landmarks = {str(name): _names(aliases) for name, aliases in person.landmarks.items()}
        self.box_rules: dict[int, list[BoxRule]] = {}
        for name, entries in person.boxes.items():
            if str(name) not in self.part_names:
                raise ValueError(f"'person.boxes' names {name!r}, which is not one of its parts")
            rules = [BoxRule(_names(entry.needs), _names(entry.also), entry.square or None) for entry in entries]
            self.box_rules[self.part_names.index(str(name))] = rules

    def _slots(self, names: Iterable[Name], key: str) -> tuple[int, ...]:
        for name in _names(names):
            if name not in self.joint_names:
                raise ValueError(f"{key!r} names {name!r}, which is not one of its joints")
        return tuple(map(self.joint_names.index, _names(names)))

    def with_flips(self, flips: dict[str, str]) -> "Schema":
        """The same, with `flip` stated for these joints."""
        document = copy.deepcopy(self.document)
        for part in document["parts"]:
            joints = part.get("joints", ())
            entries = [joint if isinstance(joint, dict) else {"name": joint} for joint in joints]
            part["joints"] = [
                entry | {"flip": flips[str(entry["name"])]} if str(entry["name"]) in flips else joint
                for joint, entry in zip(joints, entries)
            ]
        return Schema(document)

    def with_role(self, role: str) -> list[int]:
        return [index for index, part in enumerate(self.parts) if part.role == role]

    def kind_of(self, classes: list[int]) -> str:
        """The kind of a figure made of these parts. Where several apply, the last in the schema wins."""
        kind = NORMAL
        for index, part in enumerate(self.parts):
            if part.kind and classes.count(index) > (part.usual or 0):
                kind = part.kind
        return kind

    def same_layout(self, other: "Schema") -> bool:
        """Whether class ids and slots mean the same in both."""
        return (self.part_names, self.joint_names) == (other.part_names, other.joint_names)


def _names(values: Iterable[Name]) -> tuple[str, ...]:
    return tuple(map(str, values))


def _agreed(entries: list[JointEntry], key: str) -> Any:
    """Of a joint that several parts list, any one may state a key."""
    values = {getattr(entry, key) for entry in entries} - {None}
    if len(values) > 1:
        raise ValueError(f"the parts that share {entries[0].name!r} differ in its {key!r}")
    return next(iter(values), None)


def _distinct(names: list[str], key: str) -> list[str]:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{key!r} has {repeated[0]!r} twice")
    return names


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """PyYAML itself lets the last of a repeated key win without a word."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen, pairs = set(), node.value if isinstance(node, yaml.MappingNode) else ()
        for key in (key for key, _ in pairs if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise yaml.YAMLError(f"line {key.start_mark.line + 1} repeats the key {key.value!r}")
            seen.add(key.value)
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> Any:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise ThangkaError(f"is over the limit of {_MAX_BYTES:,} bytes; name a YAML file of settings", "limit")
        return yaml.load(read_text(path, advice="save it as UTF-8"), _Loader)
    except yaml.YAMLError as cause:
        raise ThangkaError(f"is not valid YAML ({' '.join(str(cause).split())}); correct it") from None


def load_schema(path: Path | None = None) -> Schema:
    if path is None:
        return default_schema()
    try:
        return Schema(read_yaml(path))
    except ThangkaError as cause:
        raise ThangkaError(f"{path}: {cause}") from None


@cache
def default_schema() -> Schema:
    return load_schema(Path(__file__).with_name("thangka.yaml"))
