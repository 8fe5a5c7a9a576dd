"""The curves that garments are drawn with. Points are complex numbers, x + yj, in pixels."""

import numpy as np
import shapely

_CIRCLE = np.exp(2j * np.pi * np.arange(12) / 12)


def to_xy(points: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(points, complex)[..., None].view(float)


def to_points(xy: np.ndarray) -> np.ndarray:
    return xy[..., 0] + 1j * xy[..., 1]


def direction(vectors: np.ndarray) -> np.ndarray:
    """Of length 1, also for a vector of length 0."""
    return (vectors + 1e-9) / np.abs(vectors + 1e-9)


def ovals(centres: np.ndarray, across: float | np.ndarray, down: float | np.ndarray) -> np.ndarray:
    """Points round each centre, at these radii."""
    return (centres + across * _CIRCLE.real[:, None] + 1j * down * _CIRCLE.imag[:, None]).ravel()


def hull(*points: np.ndarray) -> shapely.Polygon:
    return shapely.convex_hull(shapely.linestrings(to_xy(np.concatenate(points))))


def outline(polygon: shapely.Polygon | shapely.LinearRing) -> np.ndarray:
    """Of a shape without holes. It ends where it starts."""
    return shapely.get_coordinates(polygon).view(complex)[:, 0]


def rings(area: shapely.Geometry) -> list[np.ndarray]:
    """The outlines of its parts and of their holes."""
    return [outline(ring) for ring in shapely.get_parts(area.boundary)]


def distances(line: np.ndarray) -> np.ndarray:
    """Of each point from the first, along the line."""
    return np.concatenate([[0], np.abs(line[1:] - line[:-1]).cumsum()])


def along(line: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The points at these shares of the line's length."""
    lengths = distances(line)
    return np.interp(shares * lengths[-1], lengths, line)


def normals(lines: np.ndarray) -> np.ndarray:
    """To the right of each of (..., P) points, as seen on screen by one who walks the line."""
    padded = np.concatenate([lines[..., :1], lines, lines[..., -1:]], -1)
    return 1j * direction(padded[..., 2:] - padded[..., :-2])


def ribbons(lines: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The outlines between (..., P) lines and their shifted copies."""
    return np.concatenate([lines, (lines + offsets)[..., ::-1]], -1)
