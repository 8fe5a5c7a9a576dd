"""A library must leave the process that hosts it as it was."""

import gc
import logging
import os
import random
import signal
import subprocess
import sys
import warnings
from importlib import import_module

import cv2
import numpy as np
import torch
from PIL import Image


def host_state():
    return {
        "Pillow's guard": Image.MAX_IMAGE_PIXELS,
        "OpenCV's log": getattr(cv2.utils, "logging", cv2).getLogLevel(),
        "warnings": list(warnings.filters),
        "environment": dict(os.environ),
        "threads": (cv2.getNumThreads(), torch.get_num_threads()),
        "collector": gc.get_threshold(),
        "signals": signal.getsignal(signal.SIGINT),
        "logging": (logging.root.level, list(logging.root.handlers)),
        "random": (random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()),
    }


def changes_since(before):
    return [key for key, value in host_state().items() if value != before[key]]


def import_everything():
    for dependency in ("numba", "scipy.optimize", "scipy.special", "torchvision"):  # what they do is their affair
        import_module(dependency)
    events, before = set(), host_state()
    sys.addaudithook(lambda event, _: events.add(event))
    thangka = import_module("thangka")
    for name in thangka.__all__:
        getattr(thangka, name)
        assert not changes_since(before), (name, changes_since(before))
    assert "import" in events and not events & {"urllib.Request", "socket.getaddrinfo", "socket.connect"}


def test_importing_changes_nothing_and_asks_no_network(monkeypatch):
    monkeypatch.delenv("NO_ALBUMENTATIONS_UPDATE", raising=False)
    done = subprocess.run([sys.executable, "-P", __file__], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_calls_leave_it_as_they_found_it(source):
    thangka = import_module("thangka")
    calls = {
        "convert": lambda: thangka.convert(source, max_side=96),
        "augment": lambda: thangka.augment(cyclegan=True, workers=2),
        "stats": lambda: thangka.stats(html="page.html"),
        "predict": lambda: thangka.predict(source / "p0.jpg", out="found", imgsz=64, refine="none"),
        "train": lambda: thangka.train(epochs=1, imgsz=64),
    }
    for name in thangka.__all__:
        getattr(thangka, name)
    threads = cv2.getNumThreads()
    cv2.setNumThreads(threads + 1)  # so that a return to the default would show
    try:
        for name, call in calls.items():
            before = host_state()
            call()
            assert not changes_since(before), name
    finally:
        cv2.setNumThreads(threads)


if __name__ == "__main__":
    import_everything()
