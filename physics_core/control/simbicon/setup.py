"""A walker's set-up: its dimensions, route, gaits and gains, which no run changes."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...dynamics.muscles import Gains
from ...dynamics.rigid_body import Model
from ...engine.survey import Survey
from ...gait_files import preset_gait
from ...maths.rotations import Array
from ...reference.trajectory import prepare_reference
from ...shot import Shot, ticks_for
from ...walk import Walk
from ..common.part import Part
from ..legs.dimensions import Physique, first_place
from .foot_placement import FootPlacement
from .gait_cycle import Cycle
from .published_law import PaperServos
from .steering import Route
from .upper_body import UpperBody

_OWN_FROM, _OWN_FROM_SLOWEST = 0.55, 0.9
"""A run, or the paper's gait, takes over from the walk at these shares of its speeds."""
_HIGHEST_M, _DEEPEST_M = 100.0, 1000.0
_NO_GET_UPS = (
    "SIMBICON has no assist, which a get-up clip needs, so none is used; set Get Up to Automatic."
)


class WalkerPart(Part):
    """A part whose reference is only the stand that it starts in."""

    def __init__(self, shot: Shot, model: Model, character: int, ground: Survey | None) -> None:
        self.walking = Walking(shot, model, ground)
        stand = prepare_reference(Shot(shot.ragdoll, self.walking.stand, controller="pd"), model)
        reference = replace(stand, last_tick=ticks_for(shot.clip) - 1)
        super().__init__(shot, model, reference, character, notices=self.walking.notices)


class Walking:
    def __init__(self, shot: Shot, model: Model, ground: Survey | None) -> None:
        walk = shot.walk or Walk(preset_gait("walk"))
        self.body = body = Physique(model)
        self.blind, gait = walk.blind, walk.gait
        place_m, facing = first_place(shot, model)
        self.route = route = Route(walk, body, complex(*place_m[:2]), facing, shot.clip)
        if ground and walk.path_m is not None:
            place_m[2] = _ground_at_start_m(shot, ground, place_m, walk.path_m[0], body.leg_m)
        place_m[:2] = route.start_m.real, route.start_m.imag
        self.stand = body.standing(place_m, route.first.facing)
        """The clip that it starts in."""
        self.notices = (*route.notices, *[_NO_GET_UPS] * bool(shot.get_ups))
        gaits = {"own": gait, "walk": preset_gait("walk"), "run": preset_gait("run")}
        self.gears = {name: FootPlacement(Cycle(each, body), body) for name, each in gaits.items()}
        """A run, or the paper's gait, starts and stops in a walk. A hard push makes a walk run."""
        self.walks = gait.method == "pendulum" and not gait.flight
        own, slowest_m_s = self.gears["own"].cycle, _OWN_FROM_SLOWEST * gait.slowest_m_s
        from_m_s = min(_OWN_FROM * own.speed_m_s, slowest_m_s * body.speed_scale)
        self.own_from_m_s = 0 if self.walks else from_m_s
        self.upper_body = UpperBody(gait, body)
        self.passing = body.passing_pairs()
        inertias = model.moved_inertias_kg_m2(self.stand.rotations[0])
        gains = Gains.of(shot.muscles, inertias * np.where(model.in_leg, 0, 1))
        self.paper = PaperServos(own, body, gains) if gait.method == "paper" else None


def _ground_at_start_m(
    shot: Shot, ground: Survey, rig_m: Array, start_m: Array, leg_m: float
) -> float:
    """Under a path's first point, or over it if the path is drawn flat beneath a hill."""
    for above_m in (max(start_m[2], rig_m[2]) + leg_m / 2, start_m[2] + _HIGHEST_M):
        height_m = ground.probe(np.array([[*start_m[:2], above_m]]), _DEEPEST_M).heights_m[0]
        if np.isfinite(height_m):
            floor_m = shot.floor_m if shot.scenery.floor else None
            return float(height_m if floor_m is None else max(height_m, floor_m))
    # Nothing but the floor is there, which is lower than the rig if that stands on the set.
    on_set = ground.probe(rig_m[None] + (0, 0, leg_m / 2), _DEEPEST_M).heights_m[0] > -np.inf
    if on_set and shot.floor_m is None:
        return float(min(rig_m[2], *(each.bounds_m[0, 2] for each in ground.setting.fixtures)))
    return float(rig_m[2])
