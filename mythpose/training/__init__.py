"""Training MythPose."""
