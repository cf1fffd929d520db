"""Keeps an in-place cycle on its spot: the ground runs under it like a belt, until it falls.

Alone on the floor, it travels, and the belt's run is taken out of the take, which is the same
motion. With anything else to meet, the belt is simulated.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np

from ..control.common.part import Part
from ..control.terrain.foothold_search import DEEPEST_STEP_M, HIGHEST_STEP_M
from ..engine.survey import Survey
from ..maths import rotations as rot
from ..maths.rotations import UP, Array
from ..scene.mesh_pieces import MeshPieces
from ..scene.prepared import Fixture, PreparedScenery

_STOPPING_S = 0.25
"""A fall is seen about this long before the body lands."""
_LEVEL_M, _DEEPEST_M = 0.03, 10.0
_PEDESTAL_M = 2.0
_EVERY_TICKS = 4


class Treadmill(NamedTuple):
    """Whether a character keeps its spot, and how."""

    in_place: bool = True
    """False for an in-place cycle that is to travel."""
    belt_m_s: Array = np.zeros(3)
    """How its ground runs, if that is simulated."""


def belt_pace(time_s: float, fell_at_s: float | None) -> float:
    """As a share of its full speed."""
    return 1.0 if fell_at_s is None else max(1 - (time_s - fell_at_s) / _STOPPING_S, 0.0)


def belt_run_s(times_s: Array, fell_at_s: float | None) -> Array:
    """The integral of `belt_pace`."""
    late_s = np.clip(times_s - (math.inf if fell_at_s is None else fell_at_s), 0, None)
    stopping_s = np.minimum(late_s, _STOPPING_S)
    return times_s - late_s + stopping_s - stopping_s**2 / (2 * _STOPPING_S)


def lay_belts(setting: PreparedScenery, parts: Sequence[Part], alone: bool) -> list[Treadmill]:
    """Decides which in-place cycles keep their spot, and readies the setting to run under them."""
    treadmills, levels_m = [Treadmill()] * len(parts), []
    for who, part in enumerate(parts):
        travel_m_s, shot = part.reference.travel_m_s, part.shot
        if not travel_m_s.any():
            continue
        ahead_m = _ground_ahead_m(part, setting)
        if not shot.in_place or shot.is_steered or not _is_level(ahead_m, part):
            treadmills[who] = Treadmill(in_place=False)
        elif not alone:
            treadmills[who], setting.has_belts = Treadmill(belt_m_s=-travel_m_s), True
            levels_m += ahead_m[:1].tolist()
    if levels_m:
        within_m = _LEVEL_M * parts[0].model.size
        split = (each for whole in setting.fixtures for each in _split(whole, levels_m, within_m))
        setting.fixtures = list(split)
    return treadmills


def _ground_ahead_m(part: Part, setting: PreparedScenery) -> Array:
    """The ground's heights along the way that a cycle would travel, up to any wall or drop."""
    if not setting.fixtures:
        return np.zeros(0)
    reference, size = part.reference, part.model.size
    starts_m = reference.com[: reference.last_tick + 1 : _EVERY_TICKS, 0] * (1 - UP)
    starts_m[:, 2] = reference.first_ground_m - setting.origin_m[2] + size
    with closing(Survey(setting)) as survey:
        found_m = survey.probe(starts_m, _DEEPEST_M).heights_m
        back_m = rot.unit(reference.travel_m_s) * _PEDESTAL_M * size
        (behind_m,) = survey.probe(starts_m[:1] - back_m, _DEEPEST_M).heights_m
    if not np.isfinite(found_m[0]):
        return np.zeros(0)
    rises_m = (found_m - found_m[0]) / size
    walkable = (rises_m < HIGHEST_STEP_M) & (rises_m > -DEEPEST_STEP_M)
    if behind_m < found_m[0] - _LEVEL_M * size:  # A pedestal's edge is no ground to follow.
        walkable &= np.diff(rises_m.clip(-1), prepend=0) > -_LEVEL_M
    return found_m[np.logical_and.accumulate(walkable)]


def _is_level(heights_m: Array, part: Part) -> bool:
    return not len(heights_m) or bool(np.ptp(heights_m) < _LEVEL_M * part.model.size)


def _split(fixture: Fixture, levels_m: list[float], within_m: float) -> Iterator[Fixture]:
    """The faces that lie at any of these heights, as a belt; and the rest, such as walls."""
    collider, pose = fixture.collider, fixture.track.at(0.0)
    corners_m = (collider.vertices_m @ pose.rotation.T + pose.position_m)[collider.triangles]
    normals = rot.unit(rot.cross(*np.diff(corners_m, axis=1).swapaxes(0, 1)))
    lying = np.abs(corners_m[..., 2:] - levels_m).max(axis=1).min(axis=1) < within_m
    lying &= np.abs(normals[:, 2]) > 0.9
    for is_belt, chosen in ((True, lying), (False, ~lying)):
        if chosen.any():
            pieces = MeshPieces(collider.vertices_m, collider.triangles[chosen])
            yield fixture._replace(pieces=pieces, is_belt=is_belt)
