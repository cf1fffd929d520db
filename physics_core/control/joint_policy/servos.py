"""The PD servos that a joint policy aims, and the clip as their targets.

Each gives `stiffness × (target − angles) − damping × spin` about its axes, a law that MuJoCo's own
actuators have too.
"""

from __future__ import annotations

import numpy as np

from ...dynamics.rigid_body import Dynamics, Model, State
from ...maths import rotations as rot
from ...maths import signals
from ...maths.rotations import IDENTITY, UP, Array
from ...policy_spaces import acted_axes
from ...reference.trajectory import Target
from ...shot import PHYSICS_HZ, TICK_HZ
from ..common.part import Part

PERIOD_TICKS = 3
"""From one action to the next. The targets glide to each over that time."""
STEPS_PER_TICK = PHYSICS_HZ // TICK_HZ
PERIOD_STEPS = PERIOD_TICKS * STEPS_PER_TICK
PERIOD_S = PERIOD_TICKS / TICK_HZ
ACTION_RAD = 0.4
_STIFFNESS_RAD, _WAIST_STIFFNESS_RAD = 0.6, 0.35
"""The error at which a servo gives its joint's torque cap."""
_DAMPING_S, _LIGHT_DAMPING_S = 0.07, 0.03
"""Over the stiffness. The latter is for hands and feet: see `Servos.armature_kg_m2`."""
_IMPLICIT = 0.6
"""How much of the damping is solved for with the step. It is stable above a half."""
_BEARING_M = 0.07
"""A part of the clip that is nearer the floor than this is taken to bear some weight."""
_SMOOTHED_TICKS = 0.025 * TICK_HZ
_NEAR_GIMBAL_LOCK_RAD = 1.3


def hinge_axes(angles_rad: Array) -> tuple[Array, Array]:
    """The turn of hinges about X, Y and Z, and as columns their axes in the child."""
    x, y, z = np.moveaxis(rot.from_vector(angles_rad[..., None] * IDENTITY), -3, 0)
    outer = y @ z
    return x @ outer, np.stack([outer[..., 0, :], z[..., 1, :], z[..., 2, :]], axis=-1)


class Servos:
    def __init__(self, model: Model) -> None:
        self._model, parts = model, model.parts[1:]
        self.acted = acted_axes(model.spec)
        self.hinged = np.isin(parts, ("forearm", "hand", "shin", "foot"))
        """Joints whose angles are Euler's, about X, Y and Z. The others' are a rotation vector."""
        is_waist = np.isin(parts, ("spine", "chest"))
        full_rad = np.where(is_waist, _WAIST_STIFFNESS_RAD, _STIFFNESS_RAD)
        self.stiffness_nm_rad = np.maximum(model.max_torques_nm, 1e-3) / full_rad
        damping_s = np.where(np.isin(parts, ("hand", "foot")), _LIGHT_DAMPING_S, _DAMPING_S)
        self.damping_nms_rad = damping_s * model.size**0.5 * self.stiffness_nm_rad

    def armature_kg_m2(self, step_s: float) -> Array:
        """The inertia that each joint is given to keep its servo stable in steps of this length.

        PyBullet has none, so `Actuator` feigns it from the step before. Under load, that makes a
        joint's torque late by a step for each time that this exceeds its body's own inertia. A late
        spring gains energy, and a run would outpace its training, so there is as little as will do.
        """
        return step_s * (_IMPLICIT * self.damping_nms_rad + step_s / 4 * self.stiffness_nm_rad)

    def angles_rad(self, rotations: Array) -> Array:
        """From each joint's neutral pose, shape (..., joints, 3)."""
        turns = rot.inverse(self._model.neutrals) @ self._model.local_rotations(rotations)
        angles, own = rot.to_vector(turns), turns[..., self.hinged, :, :]
        angles[..., self.hinged, 0] = np.arctan2(-own[..., 1, 2], own[..., 2, 2])
        angles[..., self.hinged, 1] = np.arcsin(np.clip(own[..., 0, 2], -1, 1))
        angles[..., self.hinged, 2] = np.arctan2(-own[..., 0, 1], own[..., 0, 0])
        return angles

    def axes(self, angles_rad: Array) -> Array:
        """As rows, in the child. A hinged joint's leave the child's own as it twists or splays."""
        most_rad = np.outer(self.hinged, (0, _NEAR_GIMBAL_LOCK_RAD, np.pi))
        return hinge_axes(np.clip(angles_rad, -most_rad, most_rad))[1].swapaxes(-1, -2)

    def pull_rad(self, rotations: Array, targets_rad: Array) -> Array:
        """The torque of each joint's springs over their stiffness, in its child's axes."""
        angles_rad = self.angles_rad(rotations)
        return np.linalg.solve(self.axes(angles_rad), (targets_rad - angles_rad)[..., None])[..., 0]

    def spins_rad_s(self, state: State) -> Array:
        """Of each joint, in its child's axes."""
        across = self._model.across_joints @ state.spins_rad_s
        return np.einsum("...ab,...a->...b", state.rotations[..., 1:, :, :], across)


class ServedClip:
    """A part's reference on every tick, with the targets that would give it undisturbed."""

    def __init__(self, part: Part) -> None:
        model, reference = part.model, part.reference
        self.model, self.servos = model, Servos(model)
        targets, com = list(map(reference.at, range(reference.ticks))), reference.com
        spins = np.array([target.spins_rad_s for target in targets])
        self.states = State(reference.rotations, spins, com[:, 0], com[:, 1])
        self.angles_rad = self.servos.angles_rad(reference.rotations)
        self.spins_rad_s = self.servos.spins_rad_s(self.states)
        heights_m = reference.balls_m[..., 2] - model.ball_radii_m
        bearing = np.clip(1 - heights_m / (_BEARING_M * model.size), 0, 1)
        self.is_aloft = ~bearing.any(axis=1)

        shares = bearing**2 / np.maximum(np.square(bearing).sum(axis=1, keepdims=True), 0.5)
        torques_nm = np.array(list(map(self._needed_nm, targets, reference.balls_m, shares)))
        torques_nm = signals.smooth(torques_nm, _SMOOTHED_TICKS, keep_slope=False)
        torques_nm += self.servos.damping_nms_rad[:, None] * self.spins_rad_s
        torques_nm = rot.rotate(self.servos.axes(self.angles_rad), torques_nm)
        self._targets_rad = self.angles_rad + torques_nm / self.servos.stiffness_nm_rad[:, None]

    def within(self, ticks: Array) -> Array:
        """Past its end it holds."""
        return np.minimum(ticks, len(self.angles_rad) - 1)

    def state_on(self, ticks: Array) -> State:
        return State(*(values[self.within(ticks)] for values in self.states[:4]))

    def targets_rad(
        self, ticks: Array, before: Array, actions: Array, steps: int = PERIOD_STEPS
    ) -> Array:
        """For each step of the periods that start on these ticks, shape (n, steps, joints, 3)."""
        shares, later = np.arange(steps)[:, None] / steps, np.arange(PERIOD_TICKS + 1)
        keys = self._targets_rad[self.within(ticks[:, None] + later)]
        weights = np.maximum(1 - np.abs(PERIOD_TICKS * shares - later), 0)
        targets = (weights @ keys.reshape(*keys.shape[:2], -1)).reshape(len(ticks), steps, -1, 3)
        offsets = before[:, None] + (shares + 1 / steps) * (actions - before)[:, None]
        targets[:, :, self.servos.acted] += ACTION_RAD * offsets
        return targets

    def _needed_nm(self, target: Target, balls_m: Array, shares: Array) -> Array:
        """Roughly, if the balls bear these shares of the body. In each child's axes."""
        model = self.model
        support_n = model.mass_kg * (target.com[2] + model.gravity_m_s2 * UP)
        forces_n = shares[:, None] * support_n * (support_n[2] > 0)
        needed_nm = Dynamics(model, target.state).joint_torques_nm(
            target.accelerations, model.ball_bodies, balls_m * (1 - UP), forces_n
        )
        needed_nm = rot.capped(needed_nm, model.max_torques_nm)
        return rot.rotate(rot.inverse(target.rotations[1:]), needed_nm)
