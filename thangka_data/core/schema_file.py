"""The keys of a schema document and their types. docs/schema.md says what they mean."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

VERSION = 1
Name = str | int | float | bool  # as YAML reads a bare word


class JointEntry(Struct, forbid_unknown_fields=True):
    name: Name
    sigma: Annotated[float, Meta(gt=0)] | None = None
    flip: Name | None = None
    shared: bool | None = False
    aliases: tuple[Name, ...] = ()


class PartEntry(Struct, forbid_unknown_fields=True):
    name: Name
    role: Literal["face", "body", "limb"] | None = None
    aliases: tuple[Name, ...] = ()
    usual: int | None = None
    kind: Name | None = None
    joints: tuple[JointEntry | str | int | float, ...] = ()
    bones: tuple[tuple[Name, Name], ...] = ()
    bone_ratio: float = 0
    clockwise: tuple[Name, ...] = ()
    head: tuple[Name, ...] = ()

    def __post_init__(self) -> None:
        if self.kind is not None and self.usual is None:
            raise ValueError("`kind` needs `usual`")
        if len(self.clockwise) not in (0, 3):
            raise ValueError("`clockwise` takes three joints")
        if len(self.head) not in (0, 2):
            raise ValueError("`head` takes two joints")

    @property
    def joint_entries(self) -> list[JointEntry]:
        return [joint if isinstance(joint, JointEntry) else JointEntry(joint) for joint in self.joints]

    @property
    def joint_names(self) -> list[str]:
        return [str(joint.name) for joint in self.joint_entries]


class BoxEntry(Struct):
    needs: tuple[Name, ...]
    also: tuple[Name, ...] = ()
    square: float = 0


class PersonEntry(Struct):
    labels: tuple[Name, ...] = ()
    landmarks: dict[Any, tuple[Name, ...]] = field(default_factory=dict)
    boxes: dict[Any, tuple[BoxEntry, ...]] = field(default_factory=dict)


class SchemaFile(Struct, forbid_unknown_fields=True):
    parts: tuple[PartEntry, ...]
    version: int = VERSION
    ignore: tuple[Name, ...] = ()
    passed_over: tuple[Name, ...] = ()
    person: PersonEntry = field(default_factory=PersonEntry)


class _Versioned(Struct):
    version: int = VERSION


def validated(document: Any) -> SchemaFile:
    """Raises a ValueError that names the key."""
    try:
        # Not strict, since YAML reads 1e-1 as text.
        version = msgspec.convert(document, _Versioned, strict=False).version
        if version > VERSION:
            raise ValueError(f"its version is {version}; upgrade thangka")
        return msgspec.convert(document, SchemaFile, strict=False)
    except msgspec.ValidationError as cause:
        message = str(cause).replace("Object contains unknown field", "there is no key").replace("`$.", "`")
        raise ValueError(message.replace("`", "'")) from None
