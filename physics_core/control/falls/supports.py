"""The contacts of a falling body: whatever it has just touched, on any body and any surface."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...dynamics.rigid_body import Dynamics
from ...maths import rotations as rot
from ...maths.rotations import Array
from ...scene.sensors import Touch
from ..whole_body.solver import Contacts, Tasks, sliding_cones

_REMEMBERED_S, _PARTED_M = 0.05, 0.015
"""A contact that chatters still counts, for so long and while it is no further off."""
_FRICTION = 0.6
_FIRMNESS = 2.0
"""The weight of not sinking into a surface, as a share of the body's mass."""
_STOPPING_PER_S = 30.0
NO_CONTACTS = Contacts(np.zeros(0, int), np.zeros((0, 3)), np.zeros(0))


class Support(NamedTuple):
    ball: int
    """The nearest of the touched body's."""
    offset_m: Array
    """From that ball's centre to the point touched."""
    normal: Array
    level_m: float
    """Of the ball's centre along the normal, when it touched."""
    touched_s: float


def supports_after(
    before: tuple[Support, ...], touches: tuple[Touch, ...], dynamics: Dynamics, time_s: float
) -> tuple[Support, ...]:
    model, centres_m = dynamics.model, dynamics.balls[:, 0]
    found = {
        each.ball: each
        for each in before
        if time_s - each.touched_s < _REMEMBERED_S
        and centres_m[each.ball] @ each.normal - each.level_m < _PARTED_M * model.size
    }
    if touches := tuple(touch for touch in touches if model.human[touch.body]):
        offsets_m = np.array([touch.point_m for touch in touches])[:, None] - centres_m
        others = model.ball_bodies != np.array([touch.body for touch in touches])[:, None]
        balls = np.where(others, np.inf, rot.length(offsets_m)).argmin(axis=1).tolist()
        for touch, ball, from_each_m in zip(touches, balls, offsets_m, strict=True):
            normal = np.array(touch.normal)
            level_m = float(centres_m[ball] @ normal)
            found[ball] = Support(ball, from_each_m[ball], normal, level_m, time_s)
    return tuple(found.values())


def bearing(
    supports: tuple[Support, ...], dynamics: Dynamics, ground_m_s: Array, readiness: Array
) -> tuple[Contacts, list[Tasks]]:
    """The contacts, and the stops that keep them out of the surfaces. `readiness` is per body."""
    if not supports:
        return NO_CONTACTS, []
    model = dynamics.model
    balls, offsets_m, normals, *_ = map(np.array, zip(*supports, strict=True))
    bodies, (centres_m, velocities_m_s, swung_m_s2) = (
        model.ball_bodies[balls],
        dynamics.balls[balls].swapaxes(0, 1),
    )
    velocities_m_s = velocities_m_s - ground_m_s
    velocities_m_s += rot.cross(dynamics.state.spins_rad_s[bodies], offsets_m)
    leaving_m_s = rot.dot(velocities_m_s, normals)
    cones = sliding_cones(normals, velocities_m_s - leaving_m_s[:, None] * normals, _FRICTION)
    rows = dynamics.ball_rows(np.eye(len(model.ball_bodies))[balls]).reshape(len(balls), 3, -1)
    stops = Tasks(
        -(normals[:, None] @ rows)[:, 0],
        rot.dot(swung_m_s2, normals) + _STOPPING_PER_S * leaving_m_s,
        np.full(len(balls), _FIRMNESS * model.mass_kg),
    )
    return Contacts(bodies, centres_m + offsets_m, readiness[bodies], cones), [stops]
