import gc
import tracemalloc
from pathlib import Path

import torch

from thangka_data.utils.state_files import save_state


def test_saving_keeps_no_copy_until_the_next_collection():
    """Commands collect rarely, and a run saves every two minutes."""
    tree = {"state": [{"weight": torch.zeros(2**20)}]}
    gc.disable()
    tracemalloc.start()
    try:
        save_state(Path("state.safetensors"), "state", 1, tree)
        assert tracemalloc.get_traced_memory()[0] < 2**20
    finally:
        tracemalloc.stop()
        gc.enable()
