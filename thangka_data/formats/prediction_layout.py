"""What `predict` writes beside its Labelme files."""

QUEUE, FIGURES, RESULTS = "review.csv", "figures.csv", "coco-results.json"
POSE, HEAT = ".pose.jpg", ".gradcam.jpg"


def is_by_product(name: str) -> bool:
    """Such a file is neither a painting nor its labels."""
    return name == RESULTS or name.endswith((POSE, HEAT))
