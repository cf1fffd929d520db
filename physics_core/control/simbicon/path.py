"""A line to walk along: its direction at each point, and how fast it can be taken there."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...maths import plane, signals
from ...maths.rotations import Array
from ...walk import Walk
from ..legs.dimensions import Physique

_SPACING_M, _PLANNED_TURNING_SHARE = 0.025, 0.9
_CORNER_M = 0.15
"""Corners are rounded over about this."""
_NEAR = (0, 1, -1, 2, 3, 4, 6, 9, 13)
"""The points, from the last nearest, among which the next is sought: more ahead than behind."""
_LEADING_OFF = 20
"""For a mark beside it, the path is left at most this many points early, to round the corner."""


class Limits(NamedTuple):
    """How hard a walker may turn and brake. The defaults are an adult's."""

    turning_rad_s: float = 1.3
    cornering_m_s2: float = 2.0
    braking_m_s2: float = 0.6
    creeping_m_s: float = 0.3
    """The speed at which any corner is taken, by cutting it."""
    arriving_s: float = 0.6

    @classmethod
    def of(cls, body: Physique) -> Limits:
        per_s, m_s2 = 1 / body.time_scale, body.speed_scale / body.time_scale
        scales = per_s, m_s2, m_s2, body.speed_scale, body.time_scale
        return cls(*(value * scale for value, scale in zip(cls(), scales, strict=True)))


class Path:
    def __init__(self, walk: Walk, start_m: complex, scale: float, limits: Limits) -> None:
        self.closed = walk.closed and walk.path_m is not None and walk.mark_m is None
        points, drawn_m = _points_m(walk, start_m, _SPACING_M * scale)
        self.spacing_m = max(float(abs(np.diff(points)).mean()), 1e-6)
        points = points[:-1] if self.closed else points
        self.points_m: list[complex] = points.tolist()
        count = len(points)
        laps = np.tile(points, 3) if self.closed else points
        own = slice(count, 2 * count) if self.closed else slice(None)
        ways = np.unwrap(np.angle(np.gradient(laps)))
        ways = signals.smooth(ways, _CORNER_M / _SPACING_M, keep_slope=False)
        self.ways_rad: list[float] = ways[own].tolist()

        curvatures = np.abs(np.gradient(ways)) / self.spacing_m + 1e-9
        fastest = _PLANNED_TURNING_SHARE * limits.turning_rad_s / curvatures
        fastest = np.minimum(fastest, np.sqrt(limits.cornering_m_s2 / curvatures))
        drawn = fastest[own][: max(round(drawn_m / self.spacing_m), 1)]
        self.tightest = int(drawn.argmin())
        self.tightest_m_s = float(drawn.min() if drawn_m else np.inf)
        """Of the turns that were drawn, and not that toward a mark."""
        self.first_way_rad = self.ways_rad[0]
        if walk.path_m is not None and not drawn_m:
            line = plane.evenly(plane.flat(walk.path_m), _SPACING_M * scale)
            self.first_way_rad = float(np.angle(line[1] - line[0]))
        fastest = np.maximum(fastest, limits.creeping_m_s)
        along_m = np.arange(len(laps)) * self.spacing_m
        if not self.closed:
            fastest = np.minimum(fastest, along_m[::-1] / limits.arriving_s)
        gained = 2 * limits.braking_m_s2 * along_m
        squared = np.minimum.accumulate((fastest**2 + gained)[::-1])[::-1] - gained
        self.fastest_m_s: list[float] = np.sqrt(np.maximum(squared[own], 0)).tolist()
        """So that it can still slow down for whatever comes later."""

    def beyond(self, point: int, distance_m: float) -> int:
        return self._index(point + round(distance_m / self.spacing_m))

    def nearest(self, last: int, at_m: complex) -> int:
        """Close to the last, so that a path may cross itself. Looking ahead cuts a corner."""
        near = (self._index(last + step) for step in _NEAR)
        return min(near, key=lambda index: abs(self.points_m[index] - at_m))

    def left_m(self, point: int, at_m: complex) -> float:
        """To its end."""
        along_m = np.inf if self.closed else (len(self.points_m) - 1 - point) * self.spacing_m
        return max(along_m, abs(self.points_m[-1] - at_m))

    def _index(self, point: int) -> int:
        count = len(self.points_m)
        return point % count if self.closed else min(max(point, 0), count - 1)


def _points_m(walk: Walk, start_m: complex, spacing_m: float) -> tuple[Array, float]:
    """Evenly spaced, from where it starts to where it stops; and how far they are as drawn."""
    points = np.array([start_m]) if walk.path_m is None else plane.flat(walk.path_m)
    points = plane.evenly(np.append(points, points[0]) if walk.closed else points, spacing_m)
    if walk.mark_m is None:
        return points, len(points) * spacing_m
    mark_m = complex(*walk.mark_m[:2])
    apart_m = np.abs(points - mark_m)
    # Where a circuit passes the mark twice, as at its start, it goes round first.
    nearest = np.flatnonzero(apart_m < apart_m.min() + spacing_m)[-1]
    leaving = max(nearest - min(int(apart_m[nearest] / spacing_m), _LEADING_OFF) - 1, 0)
    drawn_m = 0 if walk.path_m is None else max(leaving - _LEADING_OFF, 0) * spacing_m
    return plane.evenly(np.append(points[: leaving + 1], mark_m), spacing_m), drawn_m
