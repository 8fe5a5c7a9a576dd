"""Making a run's checkpoint small enough to bundle."""

from mythpose.models.checkpoints import load_checkpoint, save_checkpoint


def save_for_bundling(checkpoint, out, **replaced):
    """`replaced` may state what it has `seen`, and its usual number of `looks`."""
    model, stored = load_checkpoint(checkpoint)
    for weight in model.parameters():  # half the file; the running variances need their range
        weight.data = weight.data.half()
    training = {name: value for name, value in stored["training"].items() if name != "origin"}  # it holds paths
    save_checkpoint(out, model, stored["imgsz"], **{"training": training, "seen": stored["seen"]} | replaced)
