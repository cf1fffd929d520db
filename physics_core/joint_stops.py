"""Hard stops a little beyond the joints' limits, for loads that the ligaments cannot hold.

PyBullet's ball joints have no usable limits, only a motor that drives all three axes. So the
motor is on just for a step in which a joint would pass its stop, and is asked for the joint's own
velocity less the part that leads outward.
"""

from __future__ import annotations

import math

import numpy as np

from . import rotations as rot
from .dynamics import Model, State
from .joint_limits import swing_twist
from .rotations import Array

_STOP_RAD = math.radians(2.5)
_RETURN_S = 0.012
"""A joint that is past its stop comes back with this time constant."""
_FASTEST_RETURN_RAD_S = 4.0
_STRENGTH_M2_S2 = 40.0
"""The most torque that a stop gives, per kg of the whole body."""
_PROBE_RAD = 1e-4
_PROBES = rot.from_vector(_PROBE_RAD * rot.IDENTITY)
_PROBES_AND_NONE = np.array([*_PROBES, rot.IDENTITY])


class JointStops:
    def __init__(self, model: Model) -> None:
        joints = model.spec.bodies[1:]
        self._model = model
        self._back = rot.from_vector(-np.array([body.neutral_rad for body in joints]))
        self._lower = np.array([body.lower_rad for body in joints]) - _STOP_RAD
        self._upper = np.array([body.upper_rad for body in joints]) + _STOP_RAD

    def near(self, state: State, within_s: float) -> bool:
        """Whether a joint, at its present speed, will be past a stop this soon."""
        return bool(self._beyond(*self._joints(state), within_s).any())

    def overshoot_rad(self, state: State) -> float:
        """How far the worst joint is past its stop."""
        angles = swing_twist(self._back @ self._model.local_rotations(state.rotations))
        return max(float(np.maximum(angles - self._upper, self._lower - angles).max()), 0.0)

    def brakes(self, state: State, step_s: float) -> tuple[Array, Array]:
        """For `Puppet.brake`: each joint's turn in the coming step, and the torque to spend."""
        local, spins = self._joints(state)
        beyond = self._beyond(local, spins, step_s)
        stopped = beyond.any(axis=1)
        for joint in np.flatnonzero(stopped):
            passing = np.flatnonzero(beyond[joint])
            angles = swing_twist(local[joint])
            slopes = (swing_twist(local[joint] @ _PROBES) - angles).T[passing] / _PROBE_RAD
            outward = np.sign(beyond[joint, passing])
            stops = np.where(outward > 0, self._upper[joint, passing], self._lower[joint, passing])
            room = outward * (stops - angles[passing])
            allowed = np.maximum(room / max(_RETURN_S, step_s), -_FASTEST_RETURN_RAD_S)
            excess = outward * np.maximum(outward * (slopes @ spins[joint]) - allowed, 0)
            spins[joint] -= slopes.T @ np.linalg.solve(
                slopes @ slopes.T + 1e-3 * np.eye(len(passing)), excess
            )
        return spins * step_s, stopped * (_STRENGTH_M2_S2 * self._model.mass_kg)

    def room(self, state: State) -> tuple[Array, Array, Array]:
        """For each of a joint's three angles, toward whichever stop it would reach first.

        How far off that is [rad], how fast it nears [rad/s], and the world axis that nears it.
        """
        local, spins = self._joints(state)
        angles = swing_twist(local[:, None] @ _PROBES_AND_NONE)
        slopes = rot.inverse(angles[:, :3] - angles[:, 3:]) / _PROBE_RAD
        rates, angles = rot.rotate(slopes, spins), angles[:, 3]
        outward = np.copysign(1.0, 2 * (angles + 0.05 * rates) - self._lower - self._upper)
        room_rad = np.where(outward > 0, self._upper - angles, angles - self._lower)
        axes = outward[..., None] * slopes @ rot.inverse(state.rotations[1:])
        return room_rad, outward * rates, axes

    def _joints(self, state: State) -> tuple[Array, Array]:
        """neutral_from_body, and the joints' spins in their children's axes."""
        model, turn = self._model, state.rotations
        spins = ((model.across_joints @ state.spins_rad_s)[:, None] @ turn[1:])[:, 0]
        return self._back @ model.local_rotations(turn), spins

    def _beyond(self, local: Array, spins: Array, after_s: float) -> Array:
        angles = swing_twist(local + local @ rot.skew(spins * after_s))
        return angles - np.minimum(np.maximum(angles, self._lower), self._upper)
