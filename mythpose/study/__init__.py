"""Comparing ways to train: arms × folds × seeds."""
