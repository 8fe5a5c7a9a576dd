"""The dataset folder: how it is built, changed safely and read."""
