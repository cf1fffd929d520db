"""Repairs a source that was poorly captured, and says so."""

from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from ...physics_core.controllers import kind_of
from ...physics_core.maths.rotations import Array
from ...physics_core.repair import repaired
from ..animation.evaluation_scene import may_change
from ..rigs.reader import Source
from ..scene.solids import Solids
from ..settings import Settings

_UNDERFOOT_M, _KERB_M = 0.5, 0.03


def with_repairs(source: Source, settings: Settings, solids: Solids) -> Source:
    if not settings.repair:
        return source
    stands = kind_of(settings.controller).balances and not settings.pins
    stands &= not any(region.startswith("leg") for region in settings.animated)
    is_carried = np.ptp(source.poses.world_from_object[:, 2], axis=0).max() > 0
    is_uneven = any(_may_raise(each, source) for each in chain(solids.fixed, solids.rendered))
    is_level = stands and not (is_carried or is_uneven)
    clip, faults = repaired(source.skeleton, source.clip, source.roles, on_level_ground=is_level)
    if not faults:
        return source
    clock = source.clock
    notices = (each.sentence(lambda at: clock.frame(at / clip.rate_hz)) for each in faults)
    return replace(source, clip=clip, notices=(*source.notices, *notices), is_repaired=True)


def _may_raise(solid: Any, source: Source) -> bool:
    """Whether it could be a ramp, a lift or a wall that the clip was made for."""
    if may_change(solid) or solid.instance_collection:
        return True
    corners: Array = np.c_[solid.bound_box, np.ones(8)] @ np.array(solid.matrix_world)[:3].T
    low_m, high_m = (source.metres_per_unit * each(corners, axis=0) for each in (np.min, np.max))
    joints_m = source.clip.positions_m[:, list(source.roles.values())]
    beside = (low_m - _UNDERFOOT_M < joints_m) & (joints_m < high_m + _UNDERFOOT_M)
    return bool(beside.all(axis=2).any() and high_m[2] > joints_m[..., 2].min() + _KERB_M)
