"""A flight of stairs as a walker sees it: its edges, and the room for a foot on each tread.

A ledge is taken as a flight of one riser with level ground beyond, so that the last step lands at
its edge and the body leaves it walking, and not toppling.
"""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

import numpy as np

from ...maths import plane
from ...maths.rotations import Array
from ...scene.sensors import Probe
from ..legs.dimensions import Physique

# Lengths and times are an adult's.
_ALONG_M, _CLOSER = np.arange(-0.9, 2.2, 0.04), 9
_LANE_M, _HEADROOM_M, _DEPTH_M = 0.1, 1.25, 3.0
_RISERS_M, _DEEPEST_TREAD_M = (0.06, 0.27), 0.48
"""A flight has two risers or more, of a height in this range and no further apart."""
_LEDGE_M, _AT_EDGE_M, _OFF_LEDGE_M = 0.33, 0.15, 0.65
"""A ledge is at least so high, and is left from so near its edge, with so long a step."""
_BEHIND_M, _AHEAD_M = 0.5, 1.6
"""It matters while a riser is so near."""
_TOE_ROOM_M, _HEEL_ROOM_M, _INSIDE_EDGE_M = 0.045, 0.069, 0.02
_MOST_ASKEW_RAD = 0.7
_LONGEST_M, _LONGEST_FIRST_M, _SETTING_OFF_M, _SHORT_OF_EDGE_M = 0.52, 0.5, 0.42, 0.02
"""Of a step toward the flight, onto it and off it."""


class Stairs(NamedTuple):
    """Places along it are measured from `origin_m` in the direction `way`, square to its edges."""

    origin_m: complex
    way: complex
    risers_m: Array
    """The place of each. Tread i ends at riser i."""
    heights_m: Array
    """Of each tread, the first and the last being the landings."""
    nearest_m: Array
    furthest_m: Array
    """The places on each tread where the middle of a sole may be."""

    @property
    def going_m(self) -> float:
        """From one riser to the next."""
        return float(np.diff(self.risers_m).min(initial=np.inf))

    @property
    def is_ledge(self) -> bool:
        return len(self.risers_m) == 1

    def is_reached_by(self, path_m: Array) -> bool:
        return bool(self._place_m(path_m).max() > self.risers_m[0])

    def heights_at_m(self, points_m: Array) -> Array:
        return self.heights_m[self.risers_m.searchsorted(self._place_m(points_m))]

    def height_m(self, point_m: complex) -> float:
        return float(self.heights_m[self._tread(point_m)])

    def distance_m(self, point_m: complex) -> float:
        """To the first riser; 0 beyond it."""
        return max(float(self.risers_m[0] - self._place_m(point_m)), 0.0)

    def is_behind(self, sole_m: complex) -> bool:
        return self._tread(sole_m) == len(self.risers_m)

    def on_tread_m(self, sole_m: complex, tread_m: complex) -> complex:
        """The nearest place that is wholly on the same tread as another."""
        place_m, tread = float(self._place_m(sole_m)), self._tread(tread_m)
        wanted_m = min(max(place_m, self.nearest_m[tread]), self.furthest_m[tread])
        return complex(sole_m + (wanted_m - place_m) * self.way)

    def next_step_m(self, sole_m: complex, scale: float) -> float:
        """How far ahead of a sole the next lands: a tread, or an even step toward the first."""
        place_m, tread = float(self._place_m(sole_m)), self._tread(sole_m)
        left_m = float(self.furthest_m[0] - place_m) - _SHORT_OF_EDGE_M * scale
        if self.is_ledge and left_m < _AT_EDGE_M * scale:
            return _OFF_LEDGE_M * scale
        if tread == len(self.risers_m):
            return _SETTING_OFF_M * scale
        nearest_m = self.nearest_m[tread + 1]
        ahead_m = (
            nearest_m + min(self.furthest_m[tread + 1], nearest_m + self.going_m / 2)
        ) / 2 - place_m
        if tread or ahead_m < _LONGEST_FIRST_M * scale:
            return float(ahead_m)
        return left_m / math.ceil(left_m / (_LONGEST_M * scale))

    def _place_m(self, points_m: Array | complex) -> Array:
        return np.real((points_m - self.origin_m) * self.way.conjugate())

    def _tread(self, point_m: complex) -> int:
        return int(self.risers_m.searchsorted(self._place_m(point_m)))


def stairs_at(
    sight: Probe, body: Physique, at_m: complex, way: complex, ground_m: float
) -> Stairs | None:
    """The flight that a body is on or about to meet, going this way from ground so high."""
    scale = body.scale
    risers_m, heights_m = _flight(sight, at_m, way, ground_m, scale)
    if not ((risers_m > -_BEHIND_M * scale) & (risers_m < _AHEAD_M * scale)).any():
        return None
    # The same edges, seen from a little to the left, tell how askew they lie.
    left_m, _ = _flight(sight, at_m + 1j * way * _LANE_M * scale, way, ground_m, scale)
    askew_rad = 0.0
    if len(left_m):
        apart_m = left_m[np.abs(left_m[:, None] - risers_m).argmin(axis=0)] - risers_m
        askew_rad = -math.atan(np.median(apart_m) / (_LANE_M * scale))
    if abs(askew_rad) > _MOST_ASKEW_RAD:
        return None
    risers_m = risers_m * math.cos(askew_rad)
    half_m, climbs = body.ball_m - body.middle_m, np.diff(heights_m) > 0
    after_m = half_m + scale * np.where(climbs, _INSIDE_EDGE_M, _HEEL_ROOM_M)
    before_m = half_m + np.where(climbs, body.toes_m + _TOE_ROOM_M * scale, _INSIDE_EDGE_M * scale)
    furthest_m = np.append(risers_m - before_m, np.inf)
    # On a shallow tread it is the heel that has no room.
    nearest_m = np.minimum(np.append(-np.inf, risers_m + after_m), furthest_m)
    way *= cmath.rect(1, askew_rad)
    return Stairs(at_m, way, risers_m, heights_m, nearest_m, furthest_m)


def _flight(
    sight: Probe, at_m: complex, way: complex, ground_m: float, scale: float
) -> tuple[Array, Array]:
    """The first run of risers along a line, and the heights around them. Empty if there is none."""

    def heights_at_m(places_m: Array) -> Array:
        tops_m = plane.raised(at_m + way * places_m, ground_m + _HEADROOM_M * scale)
        return np.maximum(sight(tops_m, _DEPTH_M * scale).heights_m, ground_m - _DEPTH_M * scale)

    along_m = _ALONG_M * scale
    heights_m = heights_at_m(along_m)
    rises_m = np.diff(heights_m) / scale
    edges = np.flatnonzero(np.abs(rises_m) > _RISERS_M[0])
    sound = np.abs(rises_m[edges]) < _RISERS_M[1]
    follows = sound[1:] & sound[:-1] & (np.diff(_ALONG_M[edges]) < _DEEPEST_TREAD_M)
    follows &= rises_m[edges[1:]] * rises_m[edges[:-1]] > 0
    if follows.any():
        first = int(follows.argmax())
        edges = edges[first : first + 1 + int(np.append(follows[first:], False).argmin())]
        beyond_m = heights_m[edges + 1]
    elif len(edges := edges[rises_m[edges] < -_LEDGE_M][:1]):
        beyond_m = heights_m[edges]
    else:
        return np.zeros(0), np.zeros(0)
    # A big foot has only millimetres to spare, so each edge is looked at again.
    between_m = np.linspace(along_m[edges], along_m[edges + 1], _CLOSER + 2)[1:-1]
    closer_m = heights_at_m(between_m.ravel()).reshape(between_m.shape)
    before = (np.abs(closer_m - heights_m[edges]) < _RISERS_M[0] * scale / 2).sum(axis=0)
    risers_m = along_m[edges] + (before + 0.5) / (_CLOSER + 1) * (along_m[1] - along_m[0])
    return risers_m, np.append(heights_m[edges[0]], beyond_m)
