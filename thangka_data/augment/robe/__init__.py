"""Robe occlusion: where robes go, their textures, and painting them."""
