"""MythPose: the network, its training, and prediction."""
