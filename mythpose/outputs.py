"""What the network's outputs mean. Kept apart from torch, so that an exported model runs without it."""

STRIDES = (8, 16, 32)
# The values of one joint. The embedding follows them, if the model has KAL.
XY, PRESENT, COVERED, EMBEDDING = slice(0, 2), 2, 3, 4
EMBEDDING_HALF = 2  # the first half groups by figure, the second by limb
MARGIN = 1.0  # m of Eq. 23


def padded_side(side: float) -> int:
    return -int(-side // STRIDES[-1]) * STRIDES[-1]
