"""Thangka-like paintings with exact labels. Points are complex numbers, x + yj, with y downwards."""
