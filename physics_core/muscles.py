"""A PD muscle and a ligament at every joint."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from . import rotations as rot
from .dynamics import Dynamics, Model, State, per_axis
from .joint_limits import swing_twist
from .rotations import Array
from .shot import MuscleStyle
from .world import PHYSICS_HZ

_LIGAMENT_DAMPING_S = 0.02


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

    def added_mass(self, model: Model) -> Array:
        """`yielding_kg_m2` as an addition to the mass matrix."""
        return per_axis((model.across_joints.T * self.yielding_kg_m2) @ model.across_joints)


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

    def pull(self, state: State, target: State, gains: Gains, step_s: float) -> Pull:
        model = self._model
        parents = state.rotations[model.parents]
        # Carry the target's joints over to where their parents really are.
        carried = parents @ rot.inverse(target.rotations[model.parents])
        errors = rot.to_vector(carried @ target.rotations[1:] @ rot.inverse(state.rotations[1:]))
        lag = rot.rotate(carried, model.across_joints @ target.spins_rad_s)
        lag -= model.across_joints @ state.spins_rad_s
        damping = gains.damping_nms_rad + step_s * gains.stiffness_nm_rad
        torques = gains.stiffness_nm_rad[:, None] * errors + damping[:, None] * lag
        return Pull(torques, step_s * damping)

    def with_ligaments(self, pull: Pull, state: State, step_s: float) -> Pull:
        """Adds a stiff spring to each joint that is past a limit."""
        model = self._model
        neutral = state.rotations[model.parents] @ self._neutral
        angles = swing_twist(rot.inverse(neutral) @ state.rotations[1:])
        back = np.clip(angles, self._lower, self._upper) - angles
        if not back.any():
            return pull
        turning = rot.rotate(neutral, back * (1, 1, 0)) + state.rotations[1:, :, 2] * back[:, 2:]
        way = rot.unit(turning)
        returning = np.sum(way * (model.across_joints @ state.spins_rad_s), axis=1, keepdims=True)
        stiffness = self.stiffest_nm_rad / (step_s * PHYSICS_HZ) ** 2 * back.any(axis=1)
        damping = stiffness * (_LIGAMENT_DAMPING_S + step_s)
        torques = stiffness[:, None] * turning - damping[:, None] * returning * way
        return Pull(pull.torques_nm + torques, pull.yielding_kg_m2 + step_s * damping)


class Actuator:
    """Turns a `Pull` into joint torques that are stable, and stiff under load.

    PyBullet's stable PD predicts the coming step as if nothing touched the body, so a loaded
    joint gives way. This one takes the load from the step before: whatever changed the spins
    beyond its own torques.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._before: tuple[Array, Array] | None = None

    def torques_nm(self, dynamics: Dynamics, pull: Pull, feed_forward_nm: Array) -> Array:
        """For one physics step: on each joint's child, in world axes, within the caps."""
        model, spins = self._model, dynamics.state.spins_rad_s
        torques = pull.torques_nm + feed_forward_nm
        if self._before is None:
            load = -(model.across_joints.T @ feed_forward_nm).ravel()
        else:
            spins_before, torques_before = self._before
            load = dynamics.mass @ (spins - spins_before).ravel() * PHYSICS_HZ
            load -= (model.across_joints.T @ torques_before).ravel()
        load += (model.across_joints.T @ torques).ravel()
        turning = np.linalg.solve(dynamics.mass + pull.added_mass(model), load).reshape(-1, 3)
        torques -= pull.yielding_kg_m2[:, None] * (model.across_joints @ turning)
        torques = capped(torques, model.max_torques_nm)
        self._before = spins, torques
        return torques


def capped(vectors: Array, longest: Array | float) -> Array:
    """The vectors, each shortened to its limit if it exceeds it."""
    return vectors * np.minimum(1, longest / (rot.length(vectors) + 1e-12))[..., None]
