"""The sources that a dataset remembers. None is dropped, or doubled, unless the user says so."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from thangka_data.dataset.manifest import Row
from thangka_data.errors import ThangkaError, UsageError
from thangka_data.sources.survey import Survey
from thangka_data.utils.files import located, short_hash
from thangka_data.utils.report import counted


def relative_to_dataset(path: Path, root: Path) -> str:
    with suppress(ValueError):  # on another drive
        return Path(os.path.relpath(located(path), os.path.realpath(root))).as_posix()
    return located(path).as_posix()


def from_dataset(stored: str, root: Path) -> Path:
    """As the user would write it."""
    path = os.path.normpath(os.path.join(os.path.realpath(root), stored))
    with suppress(ValueError):
        return Path(os.path.relpath(path))
    return Path(path)


def sources_to_read(named: Sequence[Path], remembered: list[str], root: Path, replace: bool) -> dict[str, Path]:
    """By the path that is stored: the earlier sources that are still there, and then the new ones."""
    new = {relative_to_dataset(source, root): source for source in named}
    earlier = {stored: from_dataset(stored, root) for stored in ([] if replace and named else remembered)}
    sources = {stored: path for stored, path in earlier.items() if path.exists()} | new
    if not sources and not remembered:
        raise UsageError(f"name a source, such as a folder of Labelme files; {root} remembers none")
    if not sources:
        raise ThangkaError(f"{', '.join(map(str, earlier.values()))}: no longer there; name the new place")
    return sources


def require_none_lost(
    absent: list[Row], sources: list[str], folders: set[str], left_out_stems: set[str], root: Path
) -> None:
    """Paintings may leave one by one, but not for their source being gone, as when a drive is not mounted.

    A row whose source is not among `sources` is accounted for if it was left out, or if its file was in `folders`.
    """
    kept = set(sources)
    leaving = [row for row in absent if row.state == "present"]
    orphans = [row for row in leaving if row.source not in kept and row.stem not in left_out_stems]
    for row in orphans:
        if not any(short_hash(os.path.join(folder, f"{row.stem}.json")) == row.label_key for folder in folders):
            source = from_dataset(row.source, root) if row.source else "a source that is not named"
            raise ThangkaError(
                f"{root} would lose {counted(len(orphans), 'painting')}, such as {row.name} from {source}; "
                "name the place where they are now, or drop them: name the sources to keep, with --replace"
            )


def require_no_second_labelling(found: Survey, sources: list[Path], unnamed: set[int], new: set[int]) -> None:
    """A new source with the same pictures under the same names is most likely meant to take an earlier one's place."""
    doubled = Counter[int]()
    for group in found.duplicates:
        members = [found.paintings[index] for index in group]
        stems = {painting.stem for painting in members if painting.source in new}
        doubled.update(painting.source for painting in members if painting.source in unnamed and painting.stem in stems)
    sizes = Counter(painting.source for painting in found.paintings)
    for source, number in doubled.items():
        if 2 * number > sizes[source]:
            raise ThangkaError(
                f"the dataset already has {counted(number, 'painting')} of these from {sources[source]}; "
                f"add --replace to drop the sources that you do not name, or name {sources[source]} too to keep both"
            )
