"""Memory settings for a process of our own. The library leaves them alone."""

import atexit
import ctypes
import gc
import sys

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # from malloc.h


def tune_memory() -> None:
    gc.set_threshold(200_000)  # annotations are many small objects without cycles, and collecting them is wasted work
    atexit.register(gc.freeze)  # likewise the last collection, over all of torch's modules
    # glibc hands each large block back to the kernel, so every image and tensor would pay for fresh pages.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(_TRIM_THRESHOLD, 2**30)
