"""Geometry on the floor. A point is a complex number: x + y·i."""

from __future__ import annotations

from .rotations import Array


def flat(points_m: Array) -> Array:
    """Drops the height."""
    return points_m[..., 0] + 1j * points_m[..., 1]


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
    ordered = sorted(points, key=lambda point: (point.real, point.imag))
    outline: list[complex] = []
    for sweep in (ordered, ordered[::-1]):
        side: list[complex] = []
        for point in sweep:
            while len(side) > 1 and dot(1j * (side[-1] - side[-2]), point - side[-1]) <= 0:
                side.pop()
            side.append(point)
        outline += side[:-1]
    return outline or ordered


def nearest_in_hull(point: complex, outline: list[complex]) -> complex:
    sides = zip(outline, outline[1:] + outline[:1], strict=True)
    facing = [(a, b) for a, b in sides if dot(1j * (b - a), point - a) <= 0]
    nearest = (nearest_on_segment(point, a, b) for a, b in facing)
    return min(nearest, key=lambda edge: abs(edge - point), default=point)
