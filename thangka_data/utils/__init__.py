"""Files, worker processes, run folders and stored state."""
