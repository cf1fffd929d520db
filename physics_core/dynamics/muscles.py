"""A PD muscle and a ligament at every joint."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..kernel import twinned
from ..maths import rotations as rot
from ..maths.rotations import Array
from ..maths.swing_twist import from_swing_twist, swing_twist
from ..shot import PHYSICS_HZ, MuscleStyle
from .rigid_body import Dynamics, Model, State, add_per_axis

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
        now, wanted = (state.rotations, state.spins_rad_s), (target.rotations, target.spins_rad_s)
        return cls(*_pose_errors(model, *now, *wanted))

    def slackened(self, model: Model, state: State, authority: Array) -> Errors:
        """With the damping of joints that have no authority turned toward rest, not the clip."""
        resting = -model.across_joints @ state.spins_rad_s
        blend = resting + authority[:, None] * (self.joints_rad_s - resting)
        return self._replace(joints_rad_s=blend)


class Muscles:
    """Pulls each joint toward a target, and back inside its limits."""

    def __init__(self, model: Model) -> None:
        self._model = model
        lightest = model.inertias_kg_m2.min(axis=1)
        self.stiffest_nm_rad = 0.7 * PHYSICS_HZ**2 * lightest[1:]
        """Beyond this, a spring under load would ring faster than the physics steps."""

    def angles_rad(self, parent_from_body: Array) -> Array:
        """Swing and twist, within the limits. A straight path in these never meets a limit."""
        return _within_limits(self._model, parent_from_body)

    def toward(self, state: State, angles_rad: Array) -> Errors:
        """From a still pose of the joints alone. One that is far off is made for in stages."""
        pose = state.rotations, state.spins_rad_s
        return Errors(*_errors_toward(self._model, *pose, angles_rad, (_STAGE_RAD,)))

    def yielding(self, bodies: tuple[int, ...]) -> Array:
        """Each joint's share of its strength: an arm gives way to what holds or blocks it."""
        model = self._model
        caught = [model.regions[body] for body in bodies]
        return np.where(model.in_arm & np.isin(model.regions[1:], caught), _YIELDING, 1.0)

    def pull(
        self, state: State, errors: Errors, gains: Gains, step_s: float, *, ligaments: bool = True
    ) -> Pull:
        ligaments_nm_rad = self.stiffest_nm_rad * (ligaments / (step_s * PHYSICS_HZ) ** 2)
        pose, times_s = (state.rotations, state.spins_rad_s), (step_s, _LIGAMENT_DAMPING_S)
        return Pull(
            *_joint_springs(self._model, *pose, *errors[2:], *gains, ligaments_nm_rad, times_s)
        )


class Actuator:
    """Turns a `Pull` into joint torques that are stable, and stiff under load.

    PyBullet's stable PD predicts the coming step as if nothing touched the body, so a loaded
    joint gives way. This one takes the load from the step before: whatever changed the spins
    beyond its own torques.
    """

    def __init__(self, model: Model) -> None:
        self._model, self._plain = model, Wiring(model.across_joints, np.eye(model.count - 1))
        self._before: tuple[Array, Array] | None = None

    def torques_nm(
        self,
        dynamics: Dynamics,
        pull: Pull,
        feed_forward_nm: Array | None = None,
        wiring: Wiring | None = None,
    ) -> Array:
        """For one physics step: on each joint's child, in world axes, within the caps."""
        model, spins, torques = self._model, dynamics.state.spins_rad_s, pull.torques_nm
        load, torques_before = np.zeros(spins.size), feed_forward_nm
        if self._before is not None:
            spins_before, torques_before = self._before
            load = dynamics.mass @ (spins - spins_before).ravel() * PHYSICS_HZ
        if torques_before is not None:
            load -= (model.across_joints.T @ torques_before).ravel()
        if feed_forward_nm is not None:
            torques = torques + feed_forward_nm
        servos = torques, pull.yielding_kg_m2, *(wiring or self._plain), model.max_torques_nm
        (torques,) = _yielded_torques(model, dynamics.mass, load, *servos)
        self._before = spins, torques
        return torques


@twinned(lambda model, *_: ((model.count, 3),) * 2 + ((model.count - 1, 3),) * 2)
def _pose_errors(
    model: Model, turn: Array, spins: Array, target: Array, target_spins: Array
) -> list[Array]:
    drift, lag = target @ rot.inverse(turn), target_spins - spins
    chords = rot.to_chord(np.concatenate([drift, rot.inverse(drift[model.parents]) @ drift[1:]]))
    return [chords[: model.count], lag, chords[model.count :], model.across_joints @ lag]


def _within_limits(model: Model, parent_from_body: Array) -> Array:
    angles = swing_twist(rot.inverse(model.neutrals) @ parent_from_body)
    return np.minimum(np.maximum(angles, model.lower_rad), model.upper_rad)


@twinned(lambda model, *_: ((model.count, 3),) * 2 + ((model.count - 1, 3),) * 2)
def _errors_toward(
    model: Model, turn: Array, spins: Array, angles_rad: Array, stage_rad: tuple[float]
) -> list[Array]:
    now = _within_limits(model, model.local_rotations(turn))
    local = model.neutrals @ from_swing_twist(now + rot.capped(angles_rad - now, stage_rad[0]))
    joints_rad = rot.to_chord(turn[model.parents] @ local @ rot.inverse(turn[1:]))
    return [0 * spins, -spins, joints_rad, model.across_joints @ -spins]


@twinned(lambda model, *_: ((model.count - 1, 3), (model.count - 1,)))
def _joint_springs(
    model: Model,
    turn: Array,
    spins: Array,
    off_rad: Array,
    lag_rad_s: Array,
    stiffness: Array,
    damping: Array,
    ligaments: Array,
    times_s: tuple[float, float],
) -> list[Array]:
    """A `Pull`. `times_s` are the step's, and the ligaments' damping over their stiffness."""
    step_s, lasting_s = times_s[0], sum(times_s)
    damping = damping + step_s * stiffness
    torques = stiffness[:, None] * off_rad + damping[:, None] * lag_rad_s
    neutral = turn[model.parents] @ model.neutrals
    angles = swing_twist(rot.inverse(neutral) @ turn[1:])
    back = np.minimum(np.maximum(angles, model.lower_rad), model.upper_rad) - angles
    if back.any():
        # A swing's axes are carried along by the swing, so that its ligament does not twist.
        swinging, along = rot.rotate(neutral, back * (1 - rot.UP)), turn[1:, :, 2]
        halfway = neutral[..., 2] + along
        swinging -= halfway * (rot.dot(swinging, along) / (rot.dot(halfway, along) + 1e-9))[:, None]
        turning = swinging + back[:, 2:] * along
        excess = rot.length(turning) + 1e-12
        returning = rot.dot(turning, model.across_joints @ spins) / excess
        ligaments = ligaments * (excess > 1e-9)
        tension = np.maximum(ligaments * (excess - lasting_s * returning), 0)
        torques += turning * (tension / excess)[:, None]
        damping += ligaments * lasting_s
    return [torques, step_s * damping]


@twinned(lambda model, *_: ((model.count - 1, 3),))
def _yielded_torques(
    model: Model,
    mass: Array,
    load: Array,
    torques: Array,
    yielding: Array,
    sensed: Array,
    routed: Array,
    caps: Array,
) -> list[Array]:
    """The servos' torques, less what they yield to the accelerations from them and the load."""
    acting, mass = model.across_joints.T @ routed, mass.copy()
    add_per_axis(mass, (acting * yielding) @ sensed)
    turning = np.linalg.solve(mass, load + (acting @ torques).ravel()).reshape(-1, 3)
    return [rot.capped(routed @ (torques - yielding[:, None] * (sensed @ turning)), caps)]
