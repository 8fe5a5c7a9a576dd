"""Looking at an image's bytes: is it whole, and what does it look like?"""

import io
import os
from collections.abc import Callable
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from thangka_data.duplicates.fingerprints import fingerprint, fingerprint_image, signature_in
from thangka_data.errors import Finding, ThangkaError, refusal
from thangka_data.imaging.images import ImageSource
from thangka_data.sources.painting import Painting

_SAMPLE = 4096
_ENDINGS = (b"\xff\xd9", b"IEND\xaeB`\x82")
Decode = Callable[[Painting, ImageSource], np.ndarray]  # for a caller that has its own use for the pixels


class Inspection(NamedTuple):
    digest: str  # of the size and three samples: equal files share it, and others almost never do
    fingerprint: bytes | None = None  # for the search for duplicates; None if the image was not decoded
    signature: str = ""  # for knowing the picture again; empty if it was not decoded, or is blank


def inspect(encoding: str, fast: bool, decode: Decode | None, painting: Painting) -> Inspection | Finding:
    try:
        source = painting.image(encoding)
        with io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb", buffering=0) as file:
            size, digest = file.seek(0, os.SEEK_END), blake2b(digest_size=10)
            for start in (0, size // 2, max(0, size - _SAMPLE)):
                file.seek(start)
                digest.update(sample := file.read(_SAMPLE))
        digest.update(str(size).encode())
        if fast and painting.copyable and sample.endswith(_ENDINGS):
            return Inspection(digest.hexdigest())
        # Also under --fast: a file that ends oddly is truncated or has a trailer, and only decoding tells which.
        found = fingerprint(decode(painting, source)) if decode else fingerprint_image(source)
        return Inspection(digest.hexdigest(), found, signature_in(found))
    except (ThangkaError, OSError) as cause:
        return refusal(cause)
