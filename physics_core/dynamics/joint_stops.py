"""Hard stops a little beyond the joints' limits, for loads that the ligaments cannot hold.

A stop bounds its joint's speed toward it, so that the coming step ends no further than the stop.
It only pushes, and only about the axis that is at its limit. `engine.welds` enforces it.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..kernel import twinned
from ..maths import rotations as rot
from ..maths.rotations import Array
from ..maths.swing_twist import swing_twist
from .rigid_body import Model, State

_STOP_RAD = math.radians(2.5)
_NEAR_RAD, _NEAR_IF_WARY_RAD = math.radians(0.5), math.radians(4)
"""A stop is given to the engine for a step that would end this near it."""
_RETURN_S = 0.012
"""A joint that is past its stop comes back with this time constant."""
_FASTEST_RETURN_RAD_S = 4.0
_PROBE_RAD = 1e-4
_PROBES = rot.from_vector(_PROBE_RAD * rot.IDENTITY)
_SOON_S = 0.05


class Stop(NamedTuple):
    """What bounds one joint's spin for one step, about three axes of its child."""

    joint: int
    heading_rad: float
    """The axes are the child's own, turned this far about its Z."""
    outward: list[float]
    """Per axis, the sign of a spin toward the stop; or 0 where the joint is free."""
    fastest_rad_s: list[float]
    """Per axis, the most that it may spin outward."""


class JointStops:
    def __init__(self, model: Model) -> None:
        self._model = model

    def watch(self, state: State, within_s: float) -> tuple[float, bool]:
        """How far the worst joint is past its stop [rad]; whether any is at one, or soon."""
        pose, settings = (state.rotations, state.spins_rad_s), (_STOP_RAD - _NEAR_RAD, within_s)
        now_rad, soon_rad = _furthest_past_stop(self._model, *pose, settings)[0].tolist()
        return max(now_rad - _NEAR_RAD, 0.0), now_rad > 0 or soon_rad > _NEAR_RAD

    def in_reach(self, state: State, step_s: float, *, wary: bool = False) -> list[Stop]:
        """Those that the coming step may meet. `wary` is for a step in which a blow is expected."""
        room_rad, nearing, rows = self.room(state, step_s)
        near_rad = _NEAR_IF_WARY_RAD if wary else _NEAR_RAD
        near = room_rad - step_s * np.maximum(nearing, 0) < near_rad
        returning = np.maximum(room_rad / max(_RETURN_S, step_s), -_FASTEST_RETURN_RAD_S)
        spare_rad_s = np.where(room_rad > 0, room_rad / step_s, returning) - nearing
        stops = []
        for joint in np.flatnonzero(near.reshape(-1, 3).any(axis=1)).tolist():
            own, body = slice(3 * joint, 3 * joint + 3), joint + 1
            turn, spins = state.rotations[body], state.spins_rad_s
            slopes = rows[own, 3 * body + 3 : 3 * body + 6] @ turn
            spin = (spins[body] - spins[self._model.parents[joint]]) @ turn
            stops.append(_stop(joint, near[own], slopes, spin, spare_rad_s[own]))
        return stops

    def room(self, state: State, soon_s: float = _SOON_S) -> list[Array]:
        """For each of the joints' angles, toward whichever stop it would reach first.

        How far off that is [rad], how fast it nears [rad/s], and the row of all accelerations
        that nears it.
        """
        pose, settings = (state.rotations, state.spins_rad_s), (_STOP_RAD, _PROBE_RAD, soon_s)
        return _room_to_stops(self._model, *pose, _PROBES, settings)


def _stop(joint: int, near: Array, slopes: Array, spin: Array, spare_rad_s: Array) -> Stop:
    """For a joint whose `near` angles may each near its stop by so much faster than it does now.

    `slopes` has the gradient of each angle toward its stop; it and `spin` are in the child's axes.
    The swings' gradients lie across the child, and turn with its twist. Twist is about its Z.
    """
    x, y = (slopes[0, 0], slopes[0, 1]) if near[0] else (slopes[1, 1], -slopes[1, 0])
    heading_rad = math.atan2(y, x)
    cosine, sine = math.cos(heading_rad), math.sin(heading_rad)
    axes = np.array([[cosine, sine, 0], [-sine, cosine, 0], [0, 0, 1]])
    along = rot.dot(axes, slopes)
    outward = np.sign(along) * near
    fastest_rad_s = outward * (axes @ spin) + spare_rad_s / (np.abs(along) + 1e-9)
    return Stop(joint, heading_rad, outward.tolist(), fastest_rad_s.tolist())


@twinned(lambda *_: ((2,),))
def _furthest_past_stop(
    model: Model, turn: Array, spins: Array, settings: tuple[float, float]
) -> list[Array]:
    joints, (margin_rad, after_s) = _joints(model, turn, spins), settings
    beyond = [_beyond(model, *joints, margin_rad, seconds) for seconds in (0, after_s)]
    return [np.abs(beyond).max(axis=(1, 2), initial=0)]


@twinned(lambda model, *_: ((model.width - 6,), (model.width - 6,), (model.width - 6, model.width)))
def _room_to_stops(
    model: Model, turn: Array, spins: Array, probes: Array, settings: tuple[float, float, float]
) -> list[Array]:
    margin_rad, probe_rad, soon_s = settings
    local, spins = _joints(model, turn, spins)
    angles, lower, upper = (
        swing_twist(local),
        model.lower_rad - margin_rad,
        model.upper_rad + margin_rad,
    )
    slopes = rot.inverse(swing_twist(local[:, None] @ probes) - angles[:, None]) / probe_rad
    rates = rot.rotate(slopes, spins)
    outward = np.copysign(1.0, 2 * (angles + soon_s * rates) - lower - upper)
    room_rad = np.where(outward > 0, upper - angles, angles - lower)
    axes = outward[..., None] * slopes @ rot.inverse(turn[1:])
    rows = axes @ (model.rows[1:] - model.rows[model.parents])
    return [room_rad.ravel(), (outward * rates).ravel(), rows.reshape(-1, model.width)]


def _joints(model: Model, turn: Array, spins: Array) -> tuple[Array, Array]:
    """neutral_from_body, and the joints' spins in their children's axes."""
    own_spins = ((model.across_joints @ spins)[:, None] @ turn[1:])[:, 0]
    return rot.inverse(model.neutrals) @ model.local_rotations(turn), own_spins


def _beyond(model: Model, local: Array, spins: Array, margin_rad: float, after_s: float) -> Array:
    angles = swing_twist(local + local @ rot.skew(spins * after_s))
    return angles - np.clip(angles, model.lower_rad - margin_rad, model.upper_rad + margin_rad)
