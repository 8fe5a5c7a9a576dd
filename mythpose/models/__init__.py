"""MythPose. Shapes: B images, C channels, H × W cells, A anchors over all levels, P parts, K joint slots."""
