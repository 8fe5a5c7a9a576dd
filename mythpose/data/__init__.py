"""Training batches and their targets."""
