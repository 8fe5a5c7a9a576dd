"""The data card: what a colleague, or the reader of a paper, needs to know of a dataset."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec

from thangka_data.core.annotation import HIDDEN
from thangka_data.core.packing import PackedAnnotation
from thangka_data.core.schema import Schema
from thangka_data.dataset.folder import PackedSplit
from thangka_data.dataset.manifest import Manifest
from thangka_data.dataset.splits_file import GROUP
from thangka_data.formats.dataset_layout import AUGMENTED, SPLITS
from thangka_data.utils.report import counted, printable

_MARKUP = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")  # an underscore inside a word is none
_EFFECTS = {
    "robes": "Robes over the arms and legs of the central figure; the joints that they cover are hidden",
    "cyclegan": "Colours aged by a CycleGAN",
    "wear": "Creases, cracks, flaking, water marks and soot",
    "transforms": "An albumentations pipeline",
    "classic": "Crops, flips, turns, colour changes and mixing with other training images",
}
DATASET_FILES = """\
| | |
|---|---|
| `images/` | The images, by split |
| `annotations/` | COCO keypoints. `figure_id` joins the limbs of a figure, and `iscrowd` marks ignore regions |
| `data.yaml`, `labels/` | YOLO pose. Images with ignore regions are listed from `masked/`, where those are grey |
| `splits.csv` | Each image's split and annotation file |

`thangka` keeps this card up to date. If you edit it, it is yours, and the card goes on in `thangka-card.md`."""


class Labels(NamedTuple):
    """All that a dataset holds."""

    schema: Schema
    by_split: dict[str, list[PackedAnnotation]]
    provenance_json: list[msgspec.Raw]  # of the augmented copies


def labels_of(splits: dict[str, PackedSplit]) -> Labels:
    provenance = [entry.augmentation for split in splits.values() for entry in split.entries if entry.augmentation]
    by_split = {name: splits[name].labels if name in splits else [] for name in (*SPLITS, AUGMENTED)}
    return Labels(splits["train"].schema, by_split, provenance)


def data_card(labels: Labels, manifest: Manifest, files: str) -> str:
    """`files` describes the folder that the card lies in."""
    sections = [
        "# Limbs and joints",
        "Each instance is a limb: a box with its own joints. A figure is any number of limbs. A joint is absent (0), "
        "hidden (1) or visible (2). Ignore regions hold figures that are not labelled.",
        f"Content hash: `{manifest.content_hash}`",
        "It changes with any image, label, split or augmented copy, and training runs record it.",
        "## Counts",
        *_counts(labels),
        "## Schema",
        _schema(labels.schema),
        "## Splits",
        "\n".join(f"- {line}" for line in _splits(manifest)),
        "## Augmentation",
        *_augmentation(labels.provenance_json, manifest),
        "## Files",
        files,
    ]
    return "\n\n".join(sections) + "\n"


def _text(text: object) -> str:
    return _MARKUP.sub(lambda match: "\\" + match[0], printable(str(text)))


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [[f"{cell:,}" if isinstance(cell, int) else _text(cell) for cell in row] for row in (headings, *rows)]
    cells.insert(1, ["---"] * len(headings))
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def _counts(labels: Labels) -> list[str]:
    splits = {split: images for split, images in labels.by_split.items() if images or split != AUGMENTED}
    parts = labels.schema.part_names
    headings = ["Images", "Figures", *(f"Limbs: {part}" for part in parts), "Joints", "Hidden joints", "Ignore regions"]
    columns = [_counts_of(images, len(parts)) for images in splits.values()]
    tables = [_table(["", *splits], zip(headings, *columns))]
    tagged = {split: Counter(tag for image in splits[split] for tag in image.tags) for split in SPLITS}
    if tags := sorted(set().union(*tagged.values())):
        tables.append(_table(["Tag", *SPLITS], ([tag, *(tagged[split][tag] for split in SPLITS)] for tag in tags)))
    partial = sum(bool(image.unlabelled_parts or image.unlabelled_joints) for s in SPLITS for image in splits[s])
    if partial:
        tables.append(f"Some parts or joints are not labelled in {counted(partial, 'image')}.")
    return tables


def _counts_of(images: list[PackedAnnotation], part_count: int) -> list[int]:
    parts = Counter(row[0] for image in images for row in image.limb_rows())
    figures = sum(len({row[1] for row in image.limb_rows()}) for image in images)
    visibilities = Counter(row[3] for image in images for row in image.joint_rows())
    ignored = sum(1 for image in images for _ in image.ignored_rows())
    limbs = [parts[part] for part in range(part_count)]
    return [len(images), figures, *limbs, visibilities.total(), visibilities[HIDDEN], ignored]


def _schema(schema: Schema) -> str:
    names, rows = schema.joint_names, []
    for slot, name in enumerate(names):
        parts = ", ".join(part.name for part in schema.parts if slot in part.slots)
        mirrored = "" if schema.flips[slot] == slot else names[schema.flips[slot]]
        bones = {end for part in schema.parts for start, end in part.bones if start == slot}
        rows.append(
            [slot, name, parts, f"{schema.sigmas[slot]:g}", mirrored, ", ".join(names[end] for end in sorted(bones))]
        )
    return _table(["Slot", "Joint", "Part", "OKS sigma", "Mirrored", "Bone to"], rows)


def _splits(manifest: Manifest) -> list[str]:
    settings, splitting = manifest.settings, manifest.splitting
    rows = [row for row in manifest.rows if row.state == "present"]
    lines = []
    if splitting and splitting.stated:
        lines.append(f"In the split that their source states: {counted(splitting.stated, 'image')}.")
    if pinned := sum(row.pinned for row in rows):
        lines.append(f"Pinned to a split in `splits.csv`: {counted(pinned, 'image')}.")
    if not splitting or splitting.drawn:
        drawn = splitting.drawn if splitting else ("val", "test")
        shares = " and ".join(f"{getattr(settings, split):g} for {split}" for split in drawn)
        lines.append(
            f"Drawn with seed {settings.seed} and a share of {shares}, balanced by the kind of the central figure. "
            "A painting keeps its split when others are added."
        )
    if splitting:
        search = "Only byte-identical copies were sought" if splitting.fast else "Copies were sought by local features"
        lines.append(f"{search}, and those of one painting share a split: {counted(splitting.copied, 'set')}.")
    if groups := {row.columns[GROUP].casefold() for row in rows if GROUP in row.columns}:
        lines.append(f"The images of a group in `splits.csv` share a split: {counted(len(groups), 'group')}.")
    if splitting and splitting.unreviewed:
        lines.append(f"Model-labelled, not reviewed, and so in train: {counted(splitting.unreviewed, 'image')}.")
    if settings.max_side:
        lines.append(f"Images were shrunk to at most {settings.max_side:,} pixels a side.")
    if settings.mask_ignored:
        lines.append("Ignore regions are painted grey in the images.")
    return lines


def _augmentation(provenance_json: list[msgspec.Raw], manifest: Manifest) -> list[str]:
    if not provenance_json:
        return ["There are no augmented copies."]
    effects, sources = Counter[str](), set()
    for made in map(msgspec.json.decode, provenance_json):
        sources.add(made["source"])
        effects.update(effect for effect in _EFFECTS if made.get(effect))
    summary = f"The augmented copies are made from {counted(len(sources), 'training image')}, and serve only to train."
    if options := manifest.augment_options:
        summary += f" Options: {', '.join(_text(f'{name} {value}') for name, value in options.items())}."
    return [summary, _table(["Effect", "Copies"], ([_EFFECTS[e], effects[e]] for e in _EFFECTS if effects[e]))]
