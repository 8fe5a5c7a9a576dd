"""Writes mythpose/weights/seen.msgpack: what the bundled weights were trained on, where they do not say it.

python recipes/starter_seen.py IMAGE...
"""

import sys

import msgspec

from mythpose.weights.choice import BUNDLED
from mythpose.weights.seen import SIDECAR, Seen, Sidecar, digest_of
from thangka_data.duplicates.fingerprints import fingerprint_image

SYNTHETIC = ((0, 8500, 14000), (0, 4200, 7200))  # of the starter and the refiner: they follow the real variations

if __name__ == "__main__":
    seen = Seen(tuple(map(fingerprint_image, sys.argv[1:])), SYNTHETIC)
    SIDECAR.write_bytes(msgspec.msgpack.encode(Sidecar(list(map(digest_of, BUNDLED.values())), seen.dump())))
