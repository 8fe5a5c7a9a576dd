"""What is known so far of the classes in some sources."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from thangka_data.core.names import key_of, words_of
from thangka_data.core.schema import default_schema
from thangka_data.linking.labels import vocabulary_of


@dataclass
class Classes:
    """A name is kept as it was first spelt. Dictionaries serve as sets that keep their order."""

    joints: dict[str, dict[str, None]] = field(default_factory=dict)  # by class
    bones: dict[str, dict[tuple[str, str], None]] = field(default_factory=dict)  # by class
    flips: dict[str, str] = field(default_factory=dict)  # by joint
    sigmas: dict[str, float] = field(default_factory=dict)  # by joint
    ignored: dict[str, None] = field(default_factory=dict)  # the labels of ignore regions
    passed_over: dict[str, None] = field(default_factory=dict)
    _spellings: dict[tuple[str, bool], str] = field(default_factory=dict)

    def spelling(self, name: str, is_joint: bool) -> str:
        return self._spellings.setdefault((key_of(words_of(name)) or name, is_joint), name.strip())

    def add(self, name: str, joints: Iterable[str], bones: Iterable[tuple[str, str]] = ()) -> None:
        name = self.spelling(name, False)
        if is_ignore_label(name):
            self.ignored[name] = None
            return
        self.joints.setdefault(name, {}).update(dict.fromkeys(self.spelling(joint, True) for joint in joints))
        own = self.bones.setdefault(name, {})
        for start, end in ((self.spelling(a, True), self.spelling(b, True)) for a, b in bones):
            if start != end and (end, start) not in own:
                own[start, end] = None


def is_ignore_label(text: str) -> bool:
    label = vocabulary_of(default_schema()).parse(text, False)
    return label is not None and label.meaning == "ignore"


def numbered_joints(count: int) -> list[str]:
    return [f"kp{number}" for number in range(1, count + 1)]
