"""A PD muscle and a ligament at every joint."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from . import rotations as rot
from .dynamics import Dynamics, Model, State, add_per_axis
from .joint_limits import from_swing_twist, swing_twist
from .rotations import Array
from .shot import PHYSICS_HZ, MuscleStyle

JOINT_FRICTION_S = 9.0
"""A limp joint's damping over the inertia it moves [1/s]."""
_LIGAMENT_DAMPING_S = 0.02
_YIELDING = 0.2
_STAGE_RAD = 1.2


class Gains(NamedTuple):
    """Per joint."""

    stiffness_nm_rad: Array
    damping_nms_rad: Array

    @classmethod
    def of(cls, style: MuscleStyle, inertias_kg_m2: Array) -> Gains:
        """The gains that give joints moving these inertias the style's response."""
        damping = 2 * style.damping_ratio * style.stiffness**0.5
        return cls(style.stiffness * inertias_kg_m2, damping * inertias_kg_m2)


class Pull(NamedTuple):
    """What the joints' springs do over the coming step, to first order.

    Their torques are `torques_nm - yielding_kg_m2 · (the joint's acceleration)`. Solving for the
    two together is what keeps a stiff muscle stable on a light body.
    """

    torques_nm: Array
    """On each joint's child, in world axes, shape (joints, 3)."""
    yielding_kg_m2: Array
    """Shape (joints,)."""

    def stiffened(self, dynamics: Dynamics) -> Array:
        """The mass matrix with `yielding_kg_m2` added."""
        across, mass = dynamics.model.across_joints, dynamics.mass.copy()
        add_per_axis(mass, (across.T * self.yielding_kg_m2) @ across)
        return mass


class Wiring(NamedTuple):
    """For servos that do not each sense and turn their own joint."""

    sensed: Array
    """Each servo's turning from the bodies', shape (joints, bodies)."""
    routed: Array
    """The joints' torques from the servos'."""


class Errors(NamedTuple):
    """Target less actual, in world axes."""

    bodies_rad: Array
    bodies_rad_s: Array
    joints_rad: Array
    joints_rad_s: Array

    @classmethod
    def between(cls, model: Model, state: State, target: State) -> Errors:
        drift = target.rotations @ rot.inverse(state.rotations)
        chords = rot.to_chord(
            np.concatenate([drift, rot.inverse(drift[model.parents]) @ drift[1:]])
        )
        lag = target.spins_rad_s - state.spins_rad_s
        return cls(chords[: model.count], lag, chords[model.count :], model.across_joints @ lag)

    def slackened(self, model: Model, state: State, authority: Array) -> Errors:
        """With the damping of joints that have no authority turned toward rest, not the clip."""
        resting = -model.across_joints @ state.spins_rad_s
        blend = resting + authority[:, None] * (self.joints_rad_s - resting)
        return self._replace(joints_rad_s=blend)


class Muscles:
    """Pulls each joint toward a target, and back inside its limits."""

    def __init__(self, model: Model) -> None:
        self._model = model
        joints = model.spec.bodies[1:]
        self._neutral = rot.from_vector(np.array([body.neutral_rad for body in joints]))
        self._lower = np.array([body.lower_rad for body in joints])
        self._upper = np.array([body.upper_rad for body in joints])
        lightest = model.inertias_kg_m2.min(axis=1)
        self.stiffest_nm_rad = 0.7 * PHYSICS_HZ**2 * lightest[1:]
        """Beyond this, a spring under load would ring faster than the physics steps."""

    def angles_rad(self, parent_from_body: Array) -> Array:
        """Swing and twist, within the limits. A straight path in these never meets a limit."""
        angles = swing_twist(rot.inverse(self._neutral) @ parent_from_body)
        return np.minimum(np.maximum(angles, self._lower), self._upper)

    def toward(self, state: State, angles_rad: Array) -> Errors:
        """From a still pose of the joints alone. One that is far off is made for in stages."""
        model = self._model
        now = self.angles_rad(model.local_rotations(state.rotations))
        local = self._neutral @ from_swing_twist(now + rot.capped(angles_rad - now, _STAGE_RAD))
        wanted = state.rotations[model.parents] @ local
        joints_rad = rot.to_chord(wanted @ rot.inverse(state.rotations[1:]))
        lag = -state.spins_rad_s
        return Errors(0 * lag, lag, joints_rad, model.across_joints @ lag)

    def yielding(self, bodies: tuple[int, ...]) -> Array:
        """Each joint's share of its strength: an arm gives way to what holds or blocks it."""
        model = self._model
        caught = [model.regions[body] for body in bodies]
        return np.where(model.in_arm & np.isin(model.regions[1:], caught), _YIELDING, 1.0)

    def springs(self, errors: Errors, gains: Gains, step_s: float) -> Pull:
        """The muscles without the ligaments."""
        stiffness = gains.stiffness_nm_rad
        damping = gains.damping_nms_rad + step_s * stiffness
        torques = stiffness[:, None] * errors.joints_rad + damping[:, None] * errors.joints_rad_s
        return Pull(torques, step_s * damping)

    def pull(self, state: State, errors: Errors, gains: Gains, step_s: float) -> Pull:
        model, stiffness = self._model, gains.stiffness_nm_rad
        damping = gains.damping_nms_rad + step_s * stiffness
        torques = stiffness[:, None] * errors.joints_rad + damping[:, None] * errors.joints_rad_s

        neutral = state.rotations[model.parents] @ self._neutral
        angles = swing_twist(rot.inverse(neutral) @ state.rotations[1:])
        back = np.minimum(np.maximum(angles, self._lower), self._upper) - angles
        if back.any():
            neutral[..., 2] = state.rotations[1:, :, 2]  # swings are about these, twist about this
            turning = rot.rotate(neutral, back)
            excess = rot.length(turning) + 1e-12
            returning = rot.dot(turning, model.across_joints @ state.spins_rad_s) / excess
            ligament = self.stiffest_nm_rad / (step_s * PHYSICS_HZ) ** 2 * (excess > 1e-9)
            tension = ligament * (excess - (_LIGAMENT_DAMPING_S + step_s) * returning)
            torques += turning * (np.maximum(tension, 0) / excess)[:, None]
            damping = damping + ligament * (_LIGAMENT_DAMPING_S + step_s)
        return Pull(torques, step_s * damping)


class Actuator:
    """Turns a `Pull` into joint torques that are stable, and stiff under load.

    PyBullet's stable PD predicts the coming step as if nothing touched the body, so a loaded
    joint gives way. This one takes the load from the step before: whatever changed the spins
    beyond its own torques.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._before: tuple[Array, Array] | None = None

    def wired_torques_nm(self, dynamics: Dynamics, pull: Pull, wiring: Wiring) -> Array:
        model, spins = self._model, dynamics.state.spins_rad_s
        acting = model.across_joints.T @ wiring.routed
        load = (acting @ pull.torques_nm).ravel()
        if self._before is not None:
            spins_before, torques_before = self._before
            load += dynamics.mass @ (spins - spins_before).ravel() * PHYSICS_HZ
            load -= (model.across_joints.T @ torques_before).ravel()
        mass = dynamics.mass.copy()
        add_per_axis(mass, (acting * pull.yielding_kg_m2) @ wiring.sensed)
        turning = np.linalg.solve(mass, load).reshape(-1, 3)
        torques = pull.torques_nm - pull.yielding_kg_m2[:, None] * (wiring.sensed @ turning)
        torques = rot.capped(wiring.routed @ torques, model.max_torques_nm)
        self._before = spins, torques
        return torques

    def torques_nm(self, dynamics: Dynamics, pull: Pull, feed_forward_nm: Array) -> Array:
        """For one physics step: on each joint's child, in world axes, within the caps."""
        model, spins = self._model, dynamics.state.spins_rad_s
        torques: Array = pull.torques_nm + feed_forward_nm
        if self._before is None:
            load = -(model.across_joints.T @ feed_forward_nm).ravel()
        else:
            spins_before, torques_before = self._before
            load = dynamics.mass @ (spins - spins_before).ravel() * PHYSICS_HZ
            load -= (model.across_joints.T @ torques_before).ravel()
        load += (model.across_joints.T @ torques).ravel()
        turning = np.linalg.solve(pull.stiffened(dynamics), load).reshape(-1, 3)
        torques -= pull.yielding_kg_m2[:, None] * (model.across_joints @ turning)
        torques = rot.capped(torques, model.max_torques_nm)
        self._before = spins, torques
        return torques
