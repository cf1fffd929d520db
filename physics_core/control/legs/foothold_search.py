"""The foothold search: where a whole foot fits on the ground, and what it must step over."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...maths import plane
from ...maths.rotations import Array
from ...scene.sensors import Probe, Surface
from .dimensions import Physique
from .sensing import slope_of

# Heights are in leg lengths.
_HIGHEST, _LOWEST, _VOID = 0.45, 0.65, 1.5
_OVERHANGING = 0.025
"""A point of the sole that is this far over the ground bears nothing."""
_SHIFTS = np.arange(-5, 6)
"""In eighths of a foot's length."""
_ALONG = np.arange(-5, 15)
_WINDOWS = (5 + _SHIFTS)[:, None] + np.arange(10)
"""For each shift: the points under the foot, and one beyond its toes."""
_SHIFT_COST, _WAVERING_COST, _VOID_COST = 0.3, 6.0, 100
"""Beside a cost of 1 for each point that overhangs."""
_ON_THE_WAY = np.linspace(0, 1, 5)
_LOOK_AHEAD_LEGS, _LOOK_FROM_LEGS, _BEFORE_FEET, _BEHIND_FEET = 0.6, 0.6, 0.5, 0.4


class Foothold(NamedTuple):
    ankle_m: complex
    height_m: float
    slope: complex
    """The ground's rise per metre, and the way up it."""


def seen_foothold(
    sight: Probe, body: Physique, blind: Foothold, facing: complex, intended: Foothold | None
) -> Foothold:
    """The nearest place, a little before or beyond this one, where the sole is on one tread.

    It keeps to the tread that was `intended`, if it can.
    """
    spacing_m, top_m = body.foot_m / 8, blind.height_m + _HIGHEST * body.leg_m
    along_m = body.heel_m + spacing_m * _ALONG
    found = _look(sight, blind.ankle_m + facing * along_m, top_m, (_HIGHEST + _LOWEST) * body.leg_m)
    slope = slope_of(found.normals[len(_ALONG) // 2])
    rise = plane.dot(slope, facing)
    levels_m = (np.maximum(found.heights_m, top_m - 2 * body.leg_m) - rise * along_m)[_WINDOWS]
    tops_m = levels_m.max(axis=1)
    costs = (levels_m < tops_m[:, None] - _OVERHANGING * body.leg_m).sum(axis=1)
    voids = tops_m < top_m - _VOID * body.leg_m
    costs = costs + _SHIFT_COST * np.abs(_SHIFTS) + _VOID_COST * voids
    heights_m = tops_m + rise * (body.middle_m + spacing_m * _SHIFTS)
    if intended:
        wavering = np.abs(heights_m - intended.height_m) > 3 * _OVERHANGING * body.leg_m
        costs += _WAVERING_COST * wavering
    if costs[best := int(costs.argmin())] >= _VOID_COST:  # there is nothing to land on
        return blind
    ankle_m = blind.ankle_m + facing * spacing_m * int(_SHIFTS[best])
    return Foothold(ankle_m, float(heights_m[best]), slope)


def obstacle_m(sight: Probe, body: Physique, sole: Foothold, to_m: complex) -> float:
    """How far the ground that a swinging sole is about to pass rises over that sole's plane."""
    left_m = abs(to_m - sole.ankle_m)
    way = (to_m - sole.ankle_m) / (left_m + 1e-9)
    far_m = min(left_m, _LOOK_AHEAD_LEGS * body.leg_m) + _BEFORE_FEET * body.foot_m
    along_m = _ON_THE_WAY * (far_m + _BEHIND_FEET * body.foot_m) - _BEHIND_FEET * body.foot_m
    top_m = sole.height_m + _LOOK_FROM_LEGS * body.leg_m
    found = _look(sight, sole.ankle_m + way * along_m, top_m, 2 * body.leg_m)
    rises_m = found.heights_m - sole.height_m - plane.dot(sole.slope, way) * along_m
    return max(float(rises_m.max()), 0.0)


def _look(sight: Probe, points_m: Array, top_m: float, depth_m: float) -> Surface:
    tops_m = np.full(len(points_m), top_m)
    return sight(np.stack([points_m.real, points_m.imag, tops_m], axis=1), depth_m)
