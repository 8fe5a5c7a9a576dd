"""The whole-person skeletons of public data sets. Files often use their order without naming the joints."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise

from thangka_data.core.names import key_of, mirror_twins, without_side, words_of


def _pairs(names: str) -> list[str]:
    return [f"{side}_{name}" for name in names.split() for side in ("left", "right")]


def _across(names: str) -> list[str]:
    """In from the right hand or foot, and out to the left one."""
    return [f"right_{name}" for name in reversed(names.split())] + [f"left_{name}" for name in names.split()]


_ARM, _LEG = "shoulder elbow wrist", "hip knee ankle"
_LIMBS = _pairs(f"{_ARM} {_LEG}")
COCO = ["nose", *_pairs("eye ear"), *_LIMBS]
CROWDPOSE = [*_LIMBS, "head_top", "neck"]
MPII = [*_across(_LEG), "pelvis", "thorax", "upper_neck", "head_top", *_across(_ARM)]
_LSP = [*_across(_LEG), *_across(_ARM), "neck", "head_top"]
_HUMAN_ART = [*COCO, *_pairs("finger toe")]
_ORDERS = (COCO, CROWDPOSE, MPII, _LSP, _HUMAN_ART)
_COCO_SIGMAS = {"nose": 0.026, "eye": 0.025, "ear": 0.035, "shoulder": 0.079, "elbow": 0.072, "wrist": 0.062} | {
    "hip": 0.107,
    "knee": 0.087,
    "ankle": 0.089,
}
_SIDED_CHAINS = ("eye ear", f"{_ARM} finger", f"shoulder {_LEG} toe")
_BONES = [
    *(
        (f"{side}{a}", f"{side}{b}")
        for side in ("left", "right")
        for c in _SIDED_CHAINS
        for a, b in pairwise(c.split())
    ),
    *(("nose", "lefteye"), ("nose", "righteye"), ("leftshoulder", "rightshoulder"), ("lefthip", "righthip")),
    *(("headtop", "neck"), ("head", "neck"), ("neck", "leftshoulder"), ("neck", "rightshoulder")),
    *(("headtop", "upperneck"), ("upperneck", "thorax"), ("thorax", "pelvis")),
]


@lru_cache(4096)
def _key(name: str) -> str:
    side, words = without_side(words_of(name))
    return (side or "") + key_of(words)


_LIMB_KEYS = list(map(_key, _LIMBS))


def is_person(names: Iterable[str]) -> bool:
    """Whether they have half or more of a person's limb joints."""
    return 2 * len(set(map(_key, names)).intersection(_LIMB_KEYS)) >= len(_LIMB_KEYS)


def is_crowdpose(names: Sequence[str]) -> bool:
    return len(names) == len(CROWDPOSE) and list(map(_key, names[:-2])) == _LIMB_KEYS and _key(names[-1]) == "neck"


def standard_order(count: int, flip_idx: list[int] | None) -> list[str] | None:
    """The skeleton that mirrors like this. Without `flip_idx`, only COCO's is common enough to be known by its size."""
    if flip_idx is None:
        return COCO if count == len(COCO) else None
    for names in _ORDERS:
        twins = mirror_twins(names)
        if flip_idx == [names.index(twins.get(name, name)) for name in names]:
            return names
    return None


def usual_bones(names: Iterable[str]) -> list[tuple[str, str]]:
    """Among a person's joints."""
    by_key = {_key(name): name for name in names}
    return [(by_key[start], by_key[end]) for start, end in _BONES if start in by_key and end in by_key]


def coco_sigma(name: str) -> float | None:
    return _COCO_SIGMAS.get(key_of(without_side(words_of(name))[1]))
