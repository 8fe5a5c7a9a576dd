"""`annotate`: starting Labelme with our labels. It is a separate program, never imported."""

import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
from contextlib import suppress
from pathlib import Path

import yaml

from thangka.arguments import command, existing, optional_path
from thangka_data.core.schema import Schema, load_schema
from thangka_data.errors import ThangkaError
from thangka_data.formats import labelme
from thangka_data.imaging.images import find_images
from thangka_data.sources.locate import labelme_image, stem_of
from thangka_data.utils.files import StrPath, read_json


def labelme_settings(schema: Schema) -> dict[str, object]:
    joints = "|".join(map(re.escape, schema.joint_names))
    regions = [*schema.part_names, *schema.ignore_labels[:1], *schema.passed_over_labels[:1]]
    return {
        "labels": list(dict.fromkeys([*regions, *schema.joint_names])),
        "validate_label": "exact",
        "label_flags": {f"^({joints})$": ["occluded"]},
        "flags": ["reviewed"],
        "sort_labels": False,
    }


def _arguments(folder: Path) -> list[str]:
    """Labelme lists images, not label files. `predict` leaves its files in another folder than their images."""
    if find_images(folder, required=False):
        return [str(folder)]
    image_folders = set()
    for path in folder.glob("*.json"):
        with suppress(ThangkaError):
            if labelme.is_labelme(document := read_json(path)):
                image = labelme_image(str(path), str(document.get("imagePath")).replace("\\", os.sep), None)[0]
                image_folders.add(os.path.dirname(image))
    if len(image_folders) != 1:
        raise ThangkaError(f"{folder} holds no images, nor Labelme files for one folder of images; name such a folder")
    (scans,) = image_folders
    stems = [stem_of(str(image)).casefold() for image in find_images(Path(scans))]
    if len(set(stems)) < len(stems):
        raise ThangkaError(f"two images under {scans} have one stem, so Labelme would give them one file; rename one")
    return [scans, "--output", str(folder)]


def start_labelme(folder: Path, schema: Schema) -> int:
    program = shutil.which("labelme", path=sysconfig.get_path("scripts")) or shutil.which("labelme")
    if program is None:
        raise ThangkaError("Labelme is not installed; install the `annotate` extra, or run `pip install labelme`")
    arguments = _arguments(folder.resolve())
    with tempfile.TemporaryDirectory() as scratch:
        settings = Path(scratch, "labelme.yaml")
        settings.write_text(yaml.safe_dump(labelme_settings(schema)), "ascii")
        return subprocess.run([program, *arguments, "--config", str(settings)]).returncode


@command
def annotate(folder: StrPath, *, schema: StrPath | None = None) -> None:
    """Open a folder of images, or of predictions, in Labelme, set up with our labels."""
    if status := start_labelme(existing(folder), load_schema(optional_path(schema))):
        raise ThangkaError(f"Labelme ended with status {status}; its own messages are above")
