"""The parts and joints of a figure. They are data: no code names a joint."""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from thangka_data.errors import ThangkaError
from thangka_data.utils.files import read_text

VERSION = 1
NORMAL = "normal"
_DEFAULT_SIGMA = 0.1
_MAX_BYTES = 1_000_000
_KEYS = {
    "schema": {"version", "parts", "ignore", "passed_over", "person"},
    "part": {"name", "role", "aliases", "usual", "kind", "joints", "bones", "bone_ratio", "clockwise", "head"},
    "joint": {"name", "sigma", "flip", "shared", "aliases"},
}


@dataclass(frozen=True)
class Joint:
    name: str
    part: int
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
            self._parse(document)
        except KeyError as cause:
            raise ThangkaError(f"the schema lacks {cause}; see docs/schema.md") from None
        except (TypeError, ValueError, AttributeError) as cause:
            raise ThangkaError(f"the schema is malformed ({cause}); see docs/schema.md") from None

    def _parse(self, document: Any) -> None:
        _check_keys(document, "schema")
        if int(document.get("version", VERSION)) > VERSION:
            raise ValueError(f"its version is {document['version']}; upgrade thangka")
        entries = [
            (index, _check_keys({"name": joint} if isinstance(joint, str) else joint, "joint"))
            for index, part in enumerate(document["parts"])
            for joint in _check_keys(part, "part").get("joints", ())
        ]
        self.joints = tuple(
            Joint(
                str(joint["name"]),
                index,
                float(joint.get("sigma", _DEFAULT_SIGMA)),
                bool(joint.get("shared")),
                _names(joint.get("aliases", [])),
            )
            for index, joint in entries
        )
        self.joint_names = [joint.name for joint in self.joints]
        self.parts = tuple(self._parse_part(index, part) for index, part in enumerate(document["parts"]))
        self.part_names = [part.name for part in self.parts]
        for names in (self.joint_names, self.part_names):
            if not names or len(set(names)) < len(names):
                raise ValueError("it needs at least one part and one joint, each named once")
        self.flips = [self._slot(joint.get("flip", joint["name"])) for _, joint in entries]
        if any(
            self.flips[other] != slot or entries[other][0] != entries[slot][0] for slot, other in enumerate(self.flips)
        ):
            raise ValueError("joints that flip must name each other and belong to one part")
        self.sigmas = np.array([joint.sigma for joint in self.joints])
        if not (self.sigmas > 0).all():
            raise ValueError("every sigma must be above 0")
        self.shared = np.array([joint.shared for joint in self.joints])
        self.slots_of_part = np.array([[j.part == index for j in self.joints] for index in range(len(self.parts))])
        self.kinds = [NORMAL, *(part.kind for part in self.parts if part.kind)]
        self.ignore_labels = _names(document.get("ignore", ["ignore"])) or ("ignore",)
        self.passed_over_labels = _names(document.get("passed_over", []))
        person = document.get("person", {})
        self.person_labels = _names(person.get("labels", []))
        self.landmarks = {str(name): _names(aliases) for name, aliases in person.get("landmarks", {}).items()}
        if unknown := person.get("boxes", {}).keys() - self.part_names:
            raise ValueError(f"person.boxes names {min(map(str, unknown))!r}, which is not one of its parts")
        self.box_rules = {
            self.part_names.index(name): [
                BoxRule(_names(rule["needs"]), _names(rule.get("also", [])), float(rule.get("square", 0)) or None)
                for rule in rules
            ]
            for name, rules in person.get("boxes", {}).items()
        }

    def _parse_part(self, index: int, part: dict[str, Any]) -> Part:
        slots = tuple(slot for slot, joint in enumerate(self.joints) if joint.part == index)
        role = part.get("role")
        if role not in (None, "face", "body", "limb"):
            raise ValueError(f"the role {role!r} is not face, body or limb")
        chain = tuple(pairwise(slots)) if role == "limb" else ()
        clockwise = tuple(map(self._slot, part.get("clockwise", ())))
        if len(clockwise) not in (0, 3):
            raise ValueError("clockwise takes three joints")
        head = tuple(map(self._slot, part.get("head", ())))
        if len(head) not in (0, 2):
            raise ValueError("head takes two joints")
        return Part(
            name=str(part["name"]),
            role=role,
            slots=slots,
            aliases=_names(part.get("aliases", [])),
            bones=tuple((self._slot(a), self._slot(b)) for a, b in part.get("bones", ())) or chain,
            bone_ratio=float(part.get("bone_ratio", 0)) or None,
            clockwise=clockwise,
            head=head,
            usual=int(part["usual"]) if "usual" in part or "kind" in part else None,
            kind=str(part["kind"]) if "kind" in part else None,
        )

    def _slot(self, name: str) -> int:
        if str(name) not in self.joint_names:
            raise ValueError(f"{name!r} is not one of its joints")
        return self.joint_names.index(str(name))

    def with_role(self, role: str) -> list[int]:
        return [index for index, part in enumerate(self.parts) if part.role == role]

    def kind_of(self, classes: list[int]) -> str:
        """The kind of a figure made of these parts. Where several apply, the last in the schema wins."""
        kinds = [p.kind for index, p in enumerate(self.parts) if p.kind and classes.count(index) > (p.usual or 0)]
        return kinds[-1] if kinds else NORMAL

    def same_layout(self, other: "Schema") -> bool:
        """Whether class ids and slots mean the same in both."""
        return (self.part_names, self.joint_names) == (other.part_names, other.joint_names)


def _check_keys(entry: Any, what: str) -> Any:
    if not isinstance(entry, dict):
        raise ValueError(f"a {what} is given as keys and values")
    if unknown := entry.keys() - _KEYS[what]:
        raise ValueError(f"a {what} has no key {min(map(str, unknown))!r}")
    return entry


def _names(values: Any) -> tuple[str, ...]:
    if not isinstance(values, list) or not all(isinstance(value, str | int) for value in values):
        raise ValueError("names are given as a list, such as [a, b]")
    return tuple(map(str, values))


def read_yaml(path: Path) -> Any:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise ThangkaError(f"is over the limit of {_MAX_BYTES:,} bytes; name a YAML file of settings", "limit")
        return yaml.load(read_text(path, advice="save it as UTF-8"), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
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
