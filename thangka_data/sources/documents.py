"""Loading a label file, of whatever format."""

import os
from pathlib import Path
from typing import Any

from thangka_data.core.schema import read_yaml
from thangka_data.errors import Finding, ThangkaError, refusal, warning
from thangka_data.formats import cvat, yolo
from thangka_data.utils.files import read_json

MAX_FILE_BYTES = 512 * 2**20
YAML_SUFFIXES = (".yaml", ".yml")
NO_LABEL_FILE = warning("passed-over", "is no Labelme, COCO, YOLO or MPII file, and is passed over")
UNREADABLE = (ThangkaError, OSError, LookupError, TypeError, ValueError, AttributeError, OverflowError)


def load_document(path: str, encoding: str) -> Any:
    if os.path.getsize(path) > MAX_FILE_BYTES:
        raise ThangkaError(f"is over the limit of {MAX_FILE_BYTES >> 20} MB; save it without image data", "limit")
    document = read_yaml(Path(path)) if path.lower().endswith(YAML_SUFFIXES) else read_json(path, encoding)
    return cvat.to_coco(yolo.as_settings(document))


def unreadable(cause: Exception) -> Finding:
    """For one of `UNREADABLE`, raised while a document was loaded or gone through."""
    if isinstance(cause, ThangkaError | OSError):
        return refusal(cause)
    problem = f"lacks {cause}" if isinstance(cause, KeyError) else f"has a malformed value ({str(cause)[:80]})"
    return refusal(ThangkaError(f"{problem}; export it again", "malformed"))
