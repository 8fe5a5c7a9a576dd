"""Robes, age and wear as albumentations transforms, and running any of its pipelines with true labels."""

from thangka.transforms.effects import Age, Robe, Wear
from thangka.transforms.pipeline import Pipeline

__all__ = ["Age", "Pipeline", "Robe", "Wear"]
