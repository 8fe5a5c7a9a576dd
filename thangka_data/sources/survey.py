"""Everything that `check` reports and `convert` needs: the sound paintings, their duplicates, and the findings."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import msgspec

from thangka_data.duplicates.fingerprints import FINGERPRINT_VERSION
from thangka_data.duplicates.search import Groups, find_duplicates
from thangka_data.errors import Finding, has_error, warning
from thangka_data.formats.augmented_copies import original_stem
from thangka_data.formats.dataset_layout import portable_stem
from thangka_data.sources.cache import Cache, open_cache
from thangka_data.sources.discover import SourceFiles, discover
from thangka_data.sources.inspect import Decode, inspect
from thangka_data.sources.locate import stem_of
from thangka_data.sources.painting import Painting, ReadSettings
from thangka_data.sources.read import AUGMENTED_COPIES, Reading, read_label_file
from thangka_data.utils.files import short_hash, stamp_of
from thangka_data.utils.parallel import parallel_map

_READER_VERSION = 5  # raise it when the same file would now be read differently


@dataclass
class Survey:
    paintings: list[Painting] = field(default_factory=list)
    duplicates: list[list[int]] = field(default_factory=list)  # groups of positions in `paintings`
    findings: list[Finding] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)  # by reason
    images: set[str] = field(default_factory=set)  # all that label files name, sound or not
    left_out_stems: set[str] = field(default_factory=set)  # of their label files and images


def survey(
    files: SourceFiles, settings: ReadSettings, cache: Cache, fast: bool, unreviewed: bool, decode: Decode | None = None
) -> Survey:
    result = _labelled(files, settings, cache, unreviewed)
    _inspect_all(result, settings.encoding, cache, fast, decode)
    result.duplicates = _duplicates(result.paintings, cache, fast)
    for first, *others in result.duplicates:
        message = f"shows the same painting as {result.paintings[first].shown}; copies share a split"
        result.findings += [warning("duplicate", message).about(result.paintings[other].shown) for other in others]
    return result


def survey_once(sources: Sequence[Path], settings: ReadSettings, fast: bool) -> Survey:
    """For commands that keep no cache. Unreviewed predictions are included."""
    with open_cache() as cache:
        return survey(discover(sources), settings, cache, fast, unreviewed=True)


def survey_labels(sources: Sequence[Path], settings: ReadSettings) -> Survey:
    """Likewise, but no image is decoded, and so no duplicates are found."""
    with open_cache() as cache:
        return _labelled(discover(sources), settings, cache, unreviewed=True)


def _labelled(files: SourceFiles, settings: ReadSettings, cache: Cache, unreviewed: bool) -> Survey:
    result = Survey(findings=list(files.findings))
    for path, readings in _read_all(list(files.label_files), settings, cache):
        for reading in readings:
            shown = files.label_files[path] + (f" ({reading.item})" if reading.item else "")
            result.findings += [finding.about(shown, reading.image) for finding in reading.findings]
            result.images.add(reading.image)
            painting = reading.painting
            if reason := _reason_to_leave_out(reading, unreviewed):
                result.left_out[reason] += 1
                result.left_out_stems |= {portable_stem(stem_of(name)) for name in (path, reading.image)}
            elif painting:
                origin, name = files.origins[path], os.path.basename(path)
                painting.shown, painting.source, painting.split = shown, origin.source, painting.split or origin.split
                item = f" ({os.path.basename(painting.path)})" if reading.item else ""
                painting.source_file = f"{origin.folder}{name}{item}"
                result.paintings.append(painting)
    _leave_out_copies(result)
    stems = {os.path.splitext(path)[0] for path in files.label_files}
    bare = sum(os.path.splitext(image)[0] not in stems for image in files.images - result.images)
    result.left_out += Counter({"with no annotation file": bare})
    return result


def _reason_to_leave_out(reading: Reading, unreviewed: bool) -> str | None:
    if has_error(reading.findings):
        return "with errors"
    if reading.painting and reading.painting.unreviewed and not (reading.painting.edited or unreviewed):
        return "unreviewed (--unreviewed admits them to train)"
    return reading.left_out


def _leave_out_copies(result: Survey) -> None:
    """Augmented copies that were saved again may have lost their mark, but are still named after their paintings."""
    stems = {painting.stem for painting in result.paintings}
    kept = [painting for painting in result.paintings if original_stem(painting.stem) not in stems]
    result.left_out[AUGMENTED_COPIES] += len(result.paintings) - len(kept)
    result.paintings = kept


class _CachedReading(msgspec.Struct, array_like=True):
    """It names no folder, since a dataset is passed on with its cache."""

    settings: str
    stamp: str
    painting: Painting  # its `path` is relative to the label file
    findings: list[Finding]


def _read_all(paths: list[str], settings: ReadSettings, cache: Cache) -> Iterator[tuple[str, list[Reading]]]:
    settings_key = short_hash(repr((_READER_VERSION, settings.schema.document, settings.encoding, settings.max_side)))
    keys, known = list(map(short_hash, paths)), cache.keys("readings")
    recalled = {
        path: reading
        for path, key in zip(paths, keys)
        if key in known and (reading := _recall(cache.get("readings", key), path, settings_key))
    }
    unread = [path for path in paths if path not in recalled]
    fresh = parallel_map(partial(read_label_file, settings), unread, "Reading", chunk=64)
    for path, key in zip(paths, keys):
        readings = [recalled.pop(path)] if path in recalled else next(fresh)
        if readings and readings[0].stamp and (painting := readings[0].painting):
            image = painting.path.removeprefix(os.path.join(os.path.dirname(path), ""))
            with suppress(ValueError):  # on another drive it has no relative path, and is read each time
                image = os.path.relpath(image, os.path.dirname(path)) if os.path.isabs(image) else image
                portable = msgspec.structs.replace(painting, key="", path=image)
                cached = _CachedReading(settings_key, readings[0].stamp, portable, readings[0].findings)
                cache.put("readings", key, msgspec.msgpack.encode(cached))
        yield path, readings
    next(fresh, None)  # ends the workers
    cache.keep_only("readings", keys)


def _recall(stored: bytes, path: str, settings_key: str) -> Reading | None:
    try:
        cached = msgspec.msgpack.decode(stored, type=_CachedReading)
        if (cached.settings, cached.stamp) != (settings_key, stamp_of(path)):
            return None
        painting = cached.painting
        painting.key, painting.path = path, os.path.normpath(os.path.join(os.path.dirname(path), painting.path))
        if not painting.embedded and painting.stamp != stamp_of(painting.path):
            return None
    except (OSError, msgspec.DecodeError):
        return None
    return Reading("", painting.path, painting, cached.findings)


def fingerprint_key(image_key: str) -> str:
    return f"{FINGERPRINT_VERSION} {image_key}"


def _inspect_all(result: Survey, encoding: str, cache: Cache, fast: bool, decode: Decode | None) -> None:
    """Give each painting its digest and signature, and drop those whose image is damaged."""
    keys = [painting.image_key for painting in result.paintings]
    inspected, fingerprinted = cache.keys("digests"), cache.keys("fingerprints")
    unseen = []
    for painting, key in zip(result.paintings, keys):
        if key in inspected and (fast or fingerprint_key(key) in fingerprinted):
            painting.digest, _, painting.signature = cache.get("digests", key).decode().partition(" ")
        else:
            unseen.append(painting)
    sizes = [painting.size_wh for painting in unseen if not (fast and painting.copyable)]
    look = partial(inspect, encoding, fast, decode)
    inspections = parallel_map(look, unseen, "Looking", chunk=512 if fast else 16, sizes_wh=sizes)
    for painting, outcome in zip(unseen, inspections):
        if isinstance(outcome, Finding):
            result.findings.append(outcome.about(painting.shown))
            result.left_out["with errors"] += 1
            result.left_out_stems.add(portable_stem(painting.stem))
            continue
        painting.digest, painting.signature = outcome.digest, outcome.signature
        cache.put("digests", painting.image_key, f"{outcome.digest} {outcome.signature}".encode())
        if outcome.fingerprint is not None:
            cache.put("fingerprints", fingerprint_key(painting.image_key), outcome.fingerprint)
    result.paintings = [painting for painting in result.paintings if painting.digest]
    cache.keep_only("digests", keys)
    cache.keep_only("fingerprints", map(fingerprint_key, keys))


def _duplicates(paintings: list[Painting], cache: Cache, fast: bool) -> list[list[int]]:
    keys = [fingerprint_key(painting.image_key) for painting in paintings]
    question = short_hash(repr((fast, keys)))
    if question in cache.keys("duplicates"):
        return msgspec.json.decode(cache.get("duplicates", question), type=list[list[int]])
    groups = Groups(len(paintings))
    if fast:
        alike: dict[str, list[int]] = defaultdict(list)
        for index, painting in enumerate(paintings):
            alike[painting.digest].append(index)
        for members in alike.values():
            groups.join(*members)
    else:
        find_duplicates(lambda index: cache.get("fingerprints", keys[index]), groups)
    duplicates = groups.of_several()
    cache.keep_only("duplicates", ())
    cache.put("duplicates", question, msgspec.json.encode(duplicates))
    return duplicates
