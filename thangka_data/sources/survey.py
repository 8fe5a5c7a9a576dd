"""Everything that `check` reports and `convert` needs: the sound paintings, their copies, and the findings."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import orjson

from thangka_data.duplicates.search import Groups, find_copies
from thangka_data.errors import Finding, has_error, warning
from thangka_data.sources.cache import Cache, open_cache
from thangka_data.sources.discover import Found, discover
from thangka_data.sources.inspect import inspect
from thangka_data.sources.painting import Painting, ReadSettings
from thangka_data.sources.read import Reading, read_label_file
from thangka_data.utils.files import short_hash, stamp_of
from thangka_data.utils.parallel import parallel_map

_READER_VERSION = 1  # raise it when the same file would now be read differently


@dataclass
class Survey:
    paintings: list[Painting] = field(default_factory=list)
    copies: list[list[int]] = field(default_factory=list)  # groups of positions in `paintings`
    findings: list[Finding] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)  # by reason
    images: set[str] = field(default_factory=set)  # all that label files name, sound or not
    notes: list[str] = field(default_factory=list)


def survey(found: Found, settings: ReadSettings, cache: Cache, fast: bool, unreviewed: bool) -> Survey:
    result = Survey(findings=list(found.findings))
    stems = {os.path.splitext(path)[0] for path in found.label_files}
    for path, readings in _read_all(list(found.label_files), settings, cache).items():
        for reading in readings:
            shown = found.label_files[path] + (f" ({reading.item})" if reading.item else "")
            result.findings += [finding.about(shown) for finding in reading.findings]
            result.images.add(reading.image)
            if has_error(reading.findings):
                result.left_out["with errors"] += 1
            elif reading.empty:
                result.left_out["with no limbs labelled"] += 1
            elif reading.painting and reading.painting.unreviewed and not unreviewed:
                result.left_out["unreviewed (--unreviewed admits them to train)"] += 1
            elif reading.painting:
                reading.painting.shown = shown
                result.paintings.append(reading.painting)
    bare = sum(os.path.splitext(image)[0] not in stems for image in found.images - result.images)
    result.left_out += Counter({"with no annotation file": bare})
    _inspect_all(result, settings.encoding, cache, fast)
    result.copies = _copies(result.paintings, cache, fast)
    for first, *others in result.copies:
        message = f"shows the same painting as {result.paintings[first].shown}; copies share a split"
        result.findings += [warning("duplicate", message).about(result.paintings[other].shown) for other in others]
    if fast:
        result.notes.append("--fast does not decode images: only byte-identical copies were looked for.")
    return result


def survey_once(sources: Sequence[Path], settings: ReadSettings, fast: bool) -> Survey:
    """For commands that keep no cache. Unreviewed predictions are included."""
    with open_cache() as cache:
        return survey(discover(sources), settings, cache, fast, unreviewed=True)


def _read_all(paths: list[str], settings: ReadSettings, cache: Cache) -> dict[str, list[Reading]]:
    version = short_hash(repr((_READER_VERSION, settings.schema.document, settings.encoding, settings.max_side)))
    known = cache.keys("readings")
    readings = {path: _recalled(cache.get("readings", path), path, version) if path in known else [] for path in paths}
    unread = [path for path in paths if not readings[path]]
    for path, fresh in zip(unread, parallel_map(partial(read_label_file, settings), unread, "Reading", chunk=64)):
        readings[path] = fresh
        if fresh and fresh[0].stamp:
            cache.put("readings", path, orjson.dumps([version, fresh[0].stamp, fresh[0].painting, fresh[0].findings]))
    cache.keep_only("readings", paths)
    return readings


def _recalled(stored: bytes, path: str, version: str) -> list[Reading]:
    stored_version, stamp, fields, findings = orjson.loads(stored)
    try:
        if (stored_version, stamp) != (version, stamp_of(path)):
            return []
        painting = Painting(**fields)
        if not painting.embedded and painting.stamp != stamp_of(painting.path):
            return []
    except OSError:
        return []
    return [Reading("", painting.path, painting, [Finding(**f | {"shapes": tuple(f["shapes"])}) for f in findings])]


def _image_key(painting: Painting) -> str:
    return f"{painting.path} {painting.stamp}"


def _inspect_all(result: Survey, encoding: str, cache: Cache, fast: bool) -> None:
    """Give each painting its digest, and drop those whose image is damaged."""
    known = cache.keys("digests" if fast else "thumbnails")
    unseen = []
    for painting in result.paintings:
        if _image_key(painting) in known:
            painting.digest = cache.get("digests", _image_key(painting)).decode()
        else:
            unseen.append(painting)
    sizes = [painting.size_wh for painting in unseen if not (fast and painting.copyable)]
    look = partial(inspect, encoding, fast)
    inspections = parallel_map(look, unseen, "Looking", chunk=512 if fast else 16, sizes_wh=sizes)
    for painting, outcome in zip(unseen, inspections):
        if isinstance(outcome, Finding):
            result.findings.append(outcome.about(painting.shown))
            result.left_out["with errors"] += 1
            continue
        painting.digest = outcome.digest
        cache.put("digests", _image_key(painting), outcome.digest.encode())
        if outcome.thumbnail:
            cache.put("thumbnails", _image_key(painting), outcome.thumbnail)
    result.paintings = [painting for painting in result.paintings if painting.digest]
    keys = [_image_key(painting) for painting in result.paintings]
    cache.keep_only("digests", keys)
    cache.keep_only("thumbnails", keys)


def _copies(paintings: list[Painting], cache: Cache, fast: bool) -> list[list[int]]:
    keys = [_image_key(painting) for painting in paintings]
    question = short_hash(repr((_READER_VERSION, fast, keys)))
    if question in cache.keys("copies"):
        return list(orjson.loads(cache.get("copies", question)))
    groups = Groups(len(paintings))
    if fast:
        alike: dict[str, list[int]] = defaultdict(list)
        for index, painting in enumerate(paintings):
            alike[painting.digest].append(index)
        for members in alike.values():
            groups.join(*members)
    else:
        find_copies(lambda index: cache.get("thumbnails", keys[index]), groups)
    copies = groups.of_several()
    cache.keep_only("copies", ())
    cache.put("copies", question, orjson.dumps(copies))
    return copies
