"""Augmentation. Each effect draws a small record from a seed, then applies it with a pure function."""
