"""The losses, and the assignment of limbs to anchors."""
