"""Pairing the paintings of two sources by their pictures, since names may differ, or be alike by chance."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial

from thangka_data.duplicates.fingerprints import LEAST_SIDE
from thangka_data.duplicates.search import Groups
from thangka_data.duplicates.signatures import alike_signatures, signature
from thangka_data.errors import Finding, ThangkaError, refusal, warning
from thangka_data.imaging.images import fitted_size, read_reduced
from thangka_data.sources.painting import Painting
from thangka_data.utils.parallel import parallel_map


@dataclass
class Pairing:
    only_first: list[Painting]
    only_second: list[Painting]
    pairs: list[tuple[Painting, Painting]] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    def take_unique(self, key: Callable[[Painting], Hashable]) -> None:
        """Pair those that alone have their key on both sides."""
        groups: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, paintings in enumerate((self.only_first, self.only_second)):
            for index, painting in enumerate(paintings):
                groups[key(painting)][side].append(index)
        unique = [(first[0], second[0]) for first, second in groups.values() if len(first) == len(second) == 1]
        self.pairs += [(self.only_first[first], self.only_second[second]) for first, second in unique]
        firsts, seconds = {first for first, _ in unique}, {second for _, second in unique}
        self.only_first = [one for index, one in enumerate(self.only_first) if index not in firsts]
        self.only_second = [one for index, one in enumerate(self.only_second) if index not in seconds]


def pair_paintings(first: Sequence[Painting], second: Sequence[Painting], encoding: str) -> Pairing:
    """They come with digests. Only those that have no identical partner are decoded."""
    pairing = Pairing(list(first), list(second))
    pairing.take_unique(lambda painting: (painting.digest, painting.source_file.partition("/")[2]))
    pairing.take_unique(lambda painting: (painting.digest, painting.stem))
    pairing.take_unique(lambda painting: painting.digest)
    if pairing.only_first and pairing.only_second:
        _take_alike(pairing, encoding)
    return pairing


def _take_alike(pairing: Pairing, encoding: str) -> None:
    """The same picture, saved again or resized. Of several copies on one side, the name must tell which is meant."""
    paintings = [*pairing.only_first, *pairing.only_second]
    sizes = [painting.size_wh for painting in paintings]
    outcomes = list(parallel_map(partial(_signature, encoding), paintings, "Looking", chunk=16, sizes_wh=sizes))
    pairing.findings += [outcome for outcome in outcomes if isinstance(outcome, Finding)]
    signatures = ["" if isinstance(outcome, Finding) else outcome for outcome in outcomes]
    groups = Groups(len(paintings))
    for one, other in alike_signatures(signatures):
        if _same_shape(sizes[one], sizes[other]):
            groups.join(one, other)
    picture = {painting.digest: groups.find(index) for index, painting in enumerate(paintings)}
    pairing.take_unique(lambda painting: (picture[painting.digest], painting.stem))
    pairing.take_unique(lambda painting: picture[painting.digest])
    unpaired = {picture[painting.digest] for painting in pairing.only_second}
    message = "its picture is labelled more than once, so it is not compared; give the two files to compare one name"
    tied = [painting for painting in pairing.only_first if picture[painting.digest] in unpaired]
    pairing.findings += [warning("duplicate", message).about(painting.shown) for painting in tied]


def _signature(encoding: str, painting: Painting) -> str | Finding:
    try:
        return signature(read_reduced(painting.image(encoding), LEAST_SIDE).pixels)
    except (ThangkaError, OSError) as cause:
        return refusal(cause, painting.shown)


def _same_shape(one_wh: tuple[int, int], other_wh: tuple[int, int]) -> bool:
    """Labels cannot be laid over a picture that was cropped."""
    smaller, larger = sorted((one_wh, other_wh), key=max)
    return all(abs(side - scaled) <= 1 for side, scaled in zip(smaller, fitted_size(larger, max(smaller))))
