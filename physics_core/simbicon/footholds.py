"""What a walker sees of the ground: where a whole foot fits, and what it must step over."""

from __future__ import annotations

import numpy as np

from .. import plane
from ..rotations import Array
from ..senses import Probe, Surface
from .physique import Physique
from .sensing import slope_of
from .stride import Foothold

# Heights are in leg lengths.
_HIGHEST, _LOWEST = 0.45, 0.65
_EDGE, _SHIFT_COST = 0.05, 0.004
_SHIFTS = np.array([0, 1, -1, 2, -2, 3, -3])
"""In quarters of a foot's length."""
_ALONG = np.arange(-4, 9)
_WINDOWS = (3 + _SHIFTS)[:, None] + np.arange(7)
"""For each shift: the points under the foot, and one more at either end."""
_ON_THE_WAY = np.linspace(0, 1, 5)


def seen_foothold(sight: Probe, body: Physique, blind: Foothold, facing: complex) -> Foothold:
    """The nearest place, a little before or beyond this one, where the sole is on one tread."""
    spacing_m, top_m = body.foot_m / 4, blind.height_m + _HIGHEST * body.leg_m
    points_m = blind.ankle_m + facing * (body.heel_m + spacing_m * _ALONG)
    found = _look(sight, points_m, top_m, (_HIGHEST + _LOWEST) * body.leg_m)
    windows_m = np.maximum(found.heights_m, top_m - 2 * body.leg_m)[_WINDOWS]
    uneven = np.abs(np.diff(windows_m, 2)).max(axis=1) / body.leg_m
    best = int((np.minimum(uneven, _EDGE) + _SHIFT_COST * np.abs(_SHIFTS)).argmin())
    highest = _WINDOWS[best, 1 + windows_m[best, 1:5].argmax()]
    if not np.isfinite(found.heights_m[highest]):
        return blind
    slope = slope_of(found.normals[highest])
    ankle_m = complex(blind.ankle_m + facing * spacing_m * _SHIFTS[best])
    rise_m = plane.dot(slope, ankle_m + facing * body.middle_m - points_m[highest])
    return Foothold(ankle_m, float(found.heights_m[highest] + rise_m), slope)


def obstacle_m(sight: Probe, body: Physique, sole: Foothold, to_m: complex) -> float:
    """How far the ground that a swinging sole is about to pass rises over that sole's plane."""
    left_m = abs(to_m - sole.ankle_m)
    way = (to_m - sole.ankle_m) / (left_m + 1e-9)
    far_m = min(left_m, 0.6 * body.leg_m) + 0.5 * body.foot_m
    along_m = _ON_THE_WAY * (far_m + 0.4 * body.foot_m) - 0.4 * body.foot_m
    top_m = sole.height_m + 0.6 * body.leg_m
    found = _look(sight, sole.ankle_m + way * along_m, top_m, 2 * body.leg_m)
    rises_m = found.heights_m - sole.height_m - plane.dot(sole.slope, way) * along_m
    return max(float(rises_m.max()), 0.0)


def _look(sight: Probe, points_m: Array, top_m: float, depth_m: float) -> Surface:
    tops_m = np.full(len(points_m), top_m)
    return sight(np.stack([points_m.real, points_m.imag, tops_m], axis=1), depth_m)
