"""Hard stops a little beyond the joints' limits, for loads that the ligaments cannot hold.

PyBullet's ball joints have no usable limits, only a motor that drives all three axes. So the
motor is on just for a step in which a joint would pass its stop, and is asked for the joint's own
velocity less the part that leads outward.
"""

from __future__ import annotations

import math

import numpy as np

from ..kernel import twinned
from ..maths import rotations as rot
from ..maths.rotations import Array
from ..maths.swing_twist import swing_twist
from .rigid_body import Model, State

_STOP_RAD = math.radians(2.5)
_RETURN_S = 0.012
"""A joint that is past its stop comes back with this time constant."""
_FASTEST_RETURN_RAD_S = 4.0
_STRENGTH_M2_S2 = 40.0
"""The most torque that a stop gives, per kg of the whole body."""
_PROBE_RAD = 1e-4
_PROBES = rot.from_vector(_PROBE_RAD * rot.IDENTITY)
_SOON_S = 0.05


class JointStops:
    def __init__(self, model: Model) -> None:
        self._model = model

    def overshoots_rad(self, state: State, after_s: float) -> list[float]:
        """How far the worst joint is past its stop; and will be this soon at its present speed."""
        pose = state.rotations, state.spins_rad_s
        (worst,) = _furthest_past_stop(self._model, *pose, (_STOP_RAD, after_s))
        return worst.tolist()

    def brakes(self, state: State, step_s: float) -> tuple[Array, Array]:
        """For `Puppet.brake`: each joint's turn in the coming step, and the torque to spend."""
        settings = _STOP_RAD, _PROBE_RAD, step_s, max(_RETURN_S, step_s), _FASTEST_RETURN_RAD_S
        pose = state.rotations, state.spins_rad_s
        spins, stopped = _braked_spins(self._model, *pose, _PROBES, settings)
        return spins * step_s, stopped * (_STRENGTH_M2_S2 * self._model.mass_kg)

    def room(self, state: State) -> list[Array]:
        """For each of the joints' angles, toward whichever stop it would reach first.

        How far off that is [rad], how fast it nears [rad/s], and the row of all accelerations
        that nears it.
        """
        pose, settings = (state.rotations, state.spins_rad_s), (_STOP_RAD, _PROBE_RAD, _SOON_S)
        return _room_to_stops(self._model, *pose, _PROBES, settings)


@twinned(lambda model, *_: ((model.count - 1, 3), (model.count - 1,)))
def _braked_spins(
    model: Model, turn: Array, spins: Array, probes: Array, settings: tuple[float, ...]
) -> list[Array]:
    """The joints' spins less what leads past a stop, and 1 for each joint that had any such."""
    margin_rad, probe_rad, step_s, return_s, fastest_rad_s = settings
    local, spins = _joints(model, turn, spins)
    beyond = _beyond(model, local, spins, margin_rad, step_s)
    stopped = beyond.any(axis=1)
    for joint in np.flatnonzero(stopped):
        passing = np.flatnonzero(beyond[joint])
        angles = swing_twist(local[joint])
        slopes = (swing_twist(local[joint] @ probes) - angles).T[passing] / probe_rad
        outward = np.sign(beyond[joint, passing])
        limits = np.where(
            outward > 0, model.upper_rad[joint, passing], model.lower_rad[joint, passing]
        )
        room = outward * (limits - angles[passing]) + margin_rad
        allowed = np.maximum(room / return_s, -fastest_rad_s)
        excess = outward * np.maximum(outward * (slopes @ spins[joint]) - allowed, 0)
        spins[joint] -= slopes.T @ np.linalg.solve(
            slopes @ slopes.T + 1e-3 * np.eye(len(passing)), excess
        )
    return [spins, stopped.astype(float)]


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
