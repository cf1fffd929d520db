"""Geometry on the floor. A point is a complex number: x + y·i."""

import numpy as np

from .rotations import Array


def flat(points_m: Array) -> Array:
    """Drops the height."""
    return points_m[..., 0] + 1j * points_m[..., 1]


def raised(points: Array, height: float) -> Array:
    """Points of the plane as points of space, at this height."""
    return np.stack([points.real, points.imag, np.full(points.shape, height)], axis=-1)


def dot(a: complex, b: complex) -> float:
    return a.real * b.real + a.imag * b.imag


def clamp(vector: complex, longest: float) -> complex:
    size = abs(vector)
    return vector if size <= longest else vector * (longest / size)


def nearest_on_segment(point: complex, start: complex, end: complex) -> complex:
    span = end - start
    share = dot(point - start, span) / (dot(span, span) + 1e-12)
    return start + span * min(max(share, 0.0), 1.0)


def hull(points: list[complex]) -> list[complex]:
    """The convex hull, anticlockwise."""
    ordered = sorted([(point.real, point.imag) for point in points])
    outline: list[tuple[float, float]] = []
    for sweep in (ordered, ordered[::-1]):
        side: list[tuple[float, float]] = []
        for point in sweep:
            x, y = point
            while len(side) > 1:
                (x0, y0), (x1, y1) = side[-2:]
                if (x1 - x0) * (y - y1) - (y1 - y0) * (x - x1) > 0:
                    break
                side.pop()
            side.append(point)
        outline += side[:-1]
    return [complex(x, y) for x, y in outline or ordered]


def nearest_in_hull(point: complex, outline: list[complex]) -> complex:
    sides = zip(outline, outline[1:] + outline[:1], strict=True)
    facing = [(a, b) for a, b in sides if ((b - a).conjugate() * (point - a)).imag <= 0]
    if not facing:
        return point
    return min((nearest_on_segment(point, a, b) for a, b in facing), key=lambda at: abs(at - point))


def evenly(points: Array, spacing_m: float) -> Array:
    along_m = np.concatenate([[0], np.cumsum(np.abs(np.diff(points)))])
    count = min(max(round(along_m[-1] / spacing_m), 3), 1_000_000) + 1
    return np.interp(np.linspace(0, along_m[-1], count), along_m, points)
