"""What the page lists: each painting with the file that labels it, and the files that were refused."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from thangka_data.core.annotation import Annotation
from thangka_data.dataset.folder import Sample
from thangka_data.dataset.manifest import Manifest, load_manifest
from thangka_data.dataset.source_samples import SourceSample, SourceSamples
from thangka_data.dataset.stored_findings import StoredFinding, stored_findings
from thangka_data.formats.dataset_layout import AUGMENTED, MANIFEST
from thangka_data.imaging.images import Decoded
from thangka_data.sources.locate import stem_of

_ITEM = re.compile(r"(?i)(.*\.(?:json|ya?ml|xml)) \(.*\)")  # a file that lists many images, and one of them
_NO_LABELS = Annotation((1, 1), np.zeros((0, 4)), np.zeros(0, int), np.zeros((0, 0, 3)), np.zeros(0, int))


class Note(NamedTuple):
    severity: str
    kind: str
    message: str
    boxes: tuple[tuple[float, ...], ...]  # as shares of the picture


class Comparison(NamedTuple):
    """A prediction, held against the labels."""

    prediction: Annotation
    agreement: float  # from 0 to 1
    missed: list[int]  # limbs of the labels
    spurious: list[int]  # limbs of the prediction


@dataclass(slots=True)
class Entry:
    name: str
    sample: Sample | None  # None if there is no picture to show
    file: str = ""  # that holds its labels, from its source's name down
    file_path: str = ""
    split: str = ""
    left_out: bool = False
    notes: list[Note] = field(default_factory=list)
    comparison: Comparison | None = None


@dataclass(frozen=True, slots=True)
class _Refused(SourceSample):
    """It has no labels that its size could be checked against."""

    def read(self, least_side: float = math.inf) -> Decoded:
        return self._decode(least_side)


def dataset_entries(root: Path, splits: Mapping[str, Sequence[Sample]]) -> list[Entry]:
    manifest = load_manifest(root)
    files = _label_files(root, manifest)
    entries = [
        Entry(sample.path.name, sample, *files.get(sample.path.name, ("", "")), split=split)
        for split, samples in splits.items()
        for sample in samples
    ]
    paintings = {entry.name: entry for entry in entries if entry.split != AUGMENTED}
    return entries + _add_notes(paintings, manifest.findings, os.path.realpath(root), manifest.settings.encoding)


def source_entries(sources: Sequence[Path], found: SourceSamples, encoding: str) -> list[Entry]:
    entries = list(map(_source_entry, found.samples))
    paintings = {sample.file: entry for sample, entry in zip(found.samples, entries)}
    findings = stored_findings(found.findings, sources, {file: file for file in paintings}, str)
    return entries + _add_notes(paintings, findings, "", encoding)


def entries_of(samples: Sequence[Sample]) -> list[Entry]:
    """For samples of one source, or of one split of a dataset. They get no findings."""
    root = samples[0].path.parent.parent.parent
    is_converted = not isinstance(samples[0], SourceSample) and (root / MANIFEST).is_file()
    files = _label_files(root, load_manifest(root)) if is_converted else {}
    return [
        _source_entry(sample)
        if isinstance(sample, SourceSample)
        else Entry(sample.path.name, sample, *files.get(sample.path.name, ("", "")))
        for sample in samples
    ]


def _source_entry(sample: SourceSample) -> Entry:
    return Entry(sample.path.name, sample, sample.source_file, _without_item(sample.file), sample.split or "")


def _label_files(root: Path, manifest: Manifest) -> dict[str, tuple[str, str]]:
    """By each painting's name, the name and the path of its label file. Format 1 kept neither."""
    real_root, files = os.path.realpath(root), {}
    for row in manifest.rows:
        if row.source_file and row.state == "present":
            path = os.path.join(real_root, os.path.dirname(row.source), _without_item(row.source_file))
            files[row.name] = row.source_file, path
    return files


def _without_item(file: str) -> str:
    listed = _ITEM.fullmatch(file)
    return listed[1] if listed else file


def _add_notes(paintings: dict[str, Entry], findings: Iterable[StoredFinding], root: str, encoding: str) -> list[Entry]:
    """Each finding goes to its painting. Returns entries for the files that have none. Paths start from `root`."""
    by_file, left_out = defaultdict(list), dict[str, Entry]()
    for painting in paintings.values():
        by_file[painting.file or stem_of(painting.name)].append(painting)
    for finding in findings:
        entry = paintings.get(finding.name)
        severity, file, message = _parse_line(finding.line, entry.file if entry else finding.file)
        if not (finding.name or finding.file) and severity == "warning":  # an earlier manifest has only the line
            namesakes = by_file[file] or by_file[stem_of(file)]
            entry = namesakes[0] if len(namesakes) == 1 else None
        if entry is None:
            entry = left_out.setdefault(finding.file or file, _left_out_entry(finding, file, root, encoding))
        entry.notes.append(Note(severity, finding.kind, message, finding.boxes))
    return list(left_out.values())


def _parse_line(line: str, path: str) -> tuple[str, str, str]:
    """Severity, file and message. The file's `path`, where known, tells a colon in its name from the one after it."""
    severity, _, rest = line.partition(": ")
    name = os.path.basename(path)
    end = rest.find(": ", rest.index(name) + len(name) if name in rest else 0)
    return "error" if severity == "error" else "warning", rest[:end], rest[end + 2 :]


def _left_out_entry(finding: StoredFinding, file: str, root: str, encoding: str) -> Entry:
    sample = None
    if finding.image:
        embedding_encoding = encoding if finding.image.lower().endswith(".json") else None
        path = Path(os.path.normpath(os.path.join(root, finding.image)))
        sample = _Refused(path, _NO_LABELS, embedding_encoding=embedding_encoding)
    file_path = os.path.join(root, _without_item(finding.file)) if finding.file else ""
    name = sample.path.name if sample else os.path.basename(_without_item(file))
    return Entry(name, sample, file, file_path, left_out=True)
