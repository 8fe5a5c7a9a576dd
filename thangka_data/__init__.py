"""Annotations of Thangka paintings: formats, checks, datasets and augmentation. No torch code."""
