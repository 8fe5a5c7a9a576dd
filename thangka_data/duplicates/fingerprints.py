"""What is kept of a picture to find its duplicates: its signature and local features, in at most 2.3 KB.

It holds no pixel, colour or brightness.
"""

import numpy as np

from thangka_data.duplicates.features import Features, find_features
from thangka_data.duplicates.signatures import SIGNATURE_BYTES, signature
from thangka_data.imaging.images import ImageSource, read_reduced

FINGERPRINT_VERSION = 1  # those of different versions cannot be compared
LEAST_SIDE = 300  # decode at least this large

_HEADER = np.dtype([("signature", np.uint8, SIGNATURE_BYTES), ("corner", "<c8")])
_FEATURE = np.dtype([("code", "<u8"), ("geometry", "<u4")])
_PLACES, _SIZES, _SIZES_AN_OCTAVE = 4096, 256, 16  # the steps that geometry is rounded to


def fingerprint(pixels: np.ndarray) -> bytes:
    features = find_features(pixels)
    signed = bytes.fromhex(signature(pixels)).ljust(SIGNATURE_BYTES, b"\0")
    x, y = (features.places.real + 0.5) * _PLACES, (features.places.imag + 0.5) * _PLACES
    size = -np.log2(features.sizes) * _SIZES_AN_OCTAVE
    rows = np.empty(len(features.codes), _FEATURE)
    rows["code"] = features.codes
    rows["geometry"] = np.ravel_multi_index(
        tuple(np.rint([x, y, size]).astype(int)), (_PLACES, _PLACES, _SIZES), "clip"
    )
    return signed + np.array(features.corner, _HEADER["corner"]).tobytes() + rows.tobytes()


def fingerprint_image(source: ImageSource) -> bytes:
    return fingerprint(read_reduced(source, LEAST_SIDE).pixels)


def signature_in(fingerprint: bytes) -> str:
    signed = fingerprint[:SIGNATURE_BYTES]
    return signed.hex() if any(signed) else ""


def codes_in(fingerprint: bytes) -> np.ndarray:
    return np.frombuffer(fingerprint, _FEATURE, offset=_HEADER.itemsize)["code"]


def features_in(fingerprint: bytes) -> Features:
    rows = np.frombuffer(fingerprint, _FEATURE, offset=_HEADER.itemsize)
    x, y, size = np.unravel_index(rows["geometry"], (_PLACES, _PLACES, _SIZES))
    places = (x + 1j * y) / _PLACES - (0.5 + 0.5j)
    corner = complex(np.frombuffer(fingerprint, _HEADER, 1)["corner"][0])
    return Features(places, 2 ** (-size / _SIZES_AN_OCTAVE), rows["code"].copy(), corner)
