"""A ragdoll's double in MuJoCo, and its states in the terms of the rest of Poise."""

from __future__ import annotations

from typing import Any, NamedTuple

import mujoco
import numpy as np

from ...control.joint_policy.servos import PERIOD_S, PERIOD_STEPS, Servos, hinge_axes
from ...dynamics.rigid_body import Model, State
from ...dynamics.self_collision import Pairs
from ...maths import rotations as rot
from ...maths.rotations import IDENTITY, UP, Array
from ...ragdoll import Capsule

_GIVE_RAD = 0.01
"""How far past its limit a hinge stops, for the stretch of a ligament."""
_BODY_FRICTION = 0.6
_PADS_M = 0.015
"""How far a foot's pads stand out from its capsule, which alone meets the other leg."""
_CAP_ON_EACH_AXIS = 0.9
"""Of a joint's torque cap, which PyBullet's servos share between the three."""
_STATE = mujoco.mjtState
CONTROLS = int(_STATE.mjSTATE_CTRL | _STATE.mjSTATE_MOCAP_POS | _STATE.mjSTATE_MOCAP_QUAT)
"""What `Double.controls` holds."""
_XYZW, _WXYZ = [1, 2, 3, 0], [3, 0, 1, 2]


class Physics(NamedTuple):
    """What differs from one double to the next, so that a policy relies on none of it."""

    friction: float = 1.0
    stiffness: float = 1.0
    damping: float = 1.0
    contact_s: float = 0.009
    """A policy that has learned on softer ground than about 12 ms falls in PyBullet."""

    @classmethod
    def drawn(cls, random: np.random.Generator) -> Physics:
        return cls(*random.uniform((0.7, 0.88, 0.8, 0.0085), (1.2, 1.12, 1.2, 0.012)))


class Double:
    """A *row* is MuJoCo's state: the time, the positions and the velocities."""

    def __init__(self, model: Model, servos: Servos, overlapping: Pairs = frozenset()) -> None:
        self._model, self._servos, self._overlapping = model, servos, overlapping
        self._placed = np.arange(4) < 4 - servos.hinged[:, None]
        """Which of a quaternion's four numbers each joint has. A hinge has its angle there."""
        self._velocities = 1 + 7 + self._placed.sum()
        self.row_size = self._velocities + 3 + 3 * model.count

    def build(self, physics: Physics, steps: int = PERIOD_STEPS) -> Any:
        """An `MjModel` that takes so many steps for a period. Fewer need softer contacts."""
        spec, model = mujoco.MjSpec(), self._model
        spec.compiler.degree, spec.compiler.balanceinertia = False, True
        option = spec.option
        option.timestep, option.gravity = PERIOD_S / steps, (0, 0, -model.gravity_m_s2)
        option.solver, option.iterations, option.tolerance = mujoco.mjtSolver.mjSOL_PGS, 20, 1e-4
        option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC  # Round, as PyBullet's friction is.
        contact = physics.contact_s * PERIOD_STEPS / steps, 1
        spec.default.pair.solref = spec.default.joint.solref_limit = contact
        spec.default.geom.contype = spec.default.geom.conaffinity = 0  # Only listed pairs meet.
        built: list[Any] = []
        for index, body in enumerate(model.spec.bodies):
            own = (built[body.parent] if index else spec.worldbody).add_body(
                pos=body.joint_in_parent_m,
                quat=rot.to_quaternion(model.neutrals[index - 1] if index else IDENTITY)[_WXYZ],
                mass=body.mass_kg,
                ipos=body.centre_m,
                inertia=body.inertia_kg_m2,
                explicitinertial=True,
            )
            built.append(own)
            friction = physics.friction * (1 if index in model.paws else _BODY_FRICTION)
            plane = 1 + model.feet.index(index) if index in model.feet else 0
            for order, shape in enumerate(body.shapes):
                _add_shape(own, shape, name := f"{index}.{order}")
                pair = spec.add_pair(geomname1=f"ground {plane}", geomname2=name)
                pair.friction[:2] = friction
            if index:
                self._add_joint(spec, own, index - 1, physics)
        for plane in range(3):
            spec.worldbody.add_body(mocap=True).add_geom(
                name=f"ground {plane}", type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1)
            )
        built[0].add_freejoint(name="root")
        for axis in np.eye(6)[:3]:
            spec.add_actuator(target="root", trntype=mujoco.mjtTrn.mjTRN_JOINT, gear=axis)
        for left in (model.shins[0], model.feet[0]):
            for right in (model.shins[1], model.feet[1]):
                if not {(left, right), (right, left)} & self._overlapping:
                    pair = spec.add_pair(geomname1=f"{left}.0", geomname2=f"{right}.0")
                    pair.margin = _PADS_M * model.size * len({left, right} & {*model.feet})
        return spec.compile()

    def controls(self, targets_rad: Array, pushes_n: Array, ground: tuple[Array, Array]) -> Array:
        """From the servos' targets on each step, and a force on the pelvis throughout.

        `ground` has the points and normals of the planes under the body and under each foot.
        """
        (count, steps, *_), (points_m, normals) = targets_rad.shape, ground
        turns = np.concatenate([1 + normals[..., 2:], rot.cross(UP, normals)], axis=-1)
        held = np.hstack([pushes_n, points_m.reshape(count, -1), turns.reshape(count, -1)])
        held = np.broadcast_to(held[:, None], (count, steps, held.shape[1]))
        return np.concatenate([targets_rad.reshape(count, steps, -1), held], axis=-1)

    def rows_of(self, states: State) -> Array:
        model, hinged, (turns, spins, com_m, com_m_s, _) = self._model, self._servos.hinged, states
        angles, rates = self._servos.angles_rad(turns), self._servos.spins_rad_s(states)
        places = rot.to_quaternion(rot.from_vector(angles))[..., _WXYZ]
        places[:, hinged, :3] = angles[:, hinged]
        axes = hinge_axes(angles[:, hinged])[1]
        rates[:, hinged] = np.linalg.solve(axes, rates[:, hinged, :, None])[..., 0]
        return np.hstack(
            [
                np.zeros((len(turns), 1)),
                com_m + model.offsets(turns)[0][:, 0],
                rot.to_quaternion(turns[:, 0])[:, _WXYZ],
                places[:, self._placed],
                com_m_s + model.offsets(rot.skew(spins) @ turns)[0][:, 0],
                rot.rotate(rot.inverse(turns[:, 0]), spins[:, 0]),
                rates.reshape(len(turns), -1),
            ]
        )

    def states_of(self, rows: Array) -> State:
        model, hinged, count = self._model, self._servos.hinged, len(rows)
        positions, velocities = rows[:, 1 : self._velocities], rows[:, self._velocities :]
        places = np.zeros((count, *self._placed.shape))
        places[:, self._placed] = positions[:, 7:]
        own = velocities[:, 3:].reshape(count, -1, 3).copy()
        rates = own[:, 1:]  # A view, without the pelvis's spin.
        local = rot.from_quaternion(places[..., _XYZW])
        local[:, hinged], axes = hinge_axes(places[:, hinged, :3])
        rates[:, hinged] = rot.rotate(axes, rates[:, hinged])
        turns = np.empty((count, model.count, 3, 3))
        turns[:, 0], local = (
            rot.from_quaternion(positions[:, 3:7][:, _XYZW]),
            model.neutrals @ local,
        )
        for joint, parent in enumerate(model.parents):
            turns[:, joint + 1] = turns[:, parent] @ local[:, joint]
        spins = model.subtree.T @ rot.rotate(turns, own)
        com_m = positions[:, :3] - model.offsets(turns)[0][:, 0]
        com_m_s = velocities[:, :3] - model.offsets(rot.skew(spins) @ turns)[0][:, 0]
        return State(turns, spins, com_m, com_m_s)

    def _add_joint(self, spec: Any, body: Any, joint: int, physics: Physics) -> None:
        """With its servos. A ball joint has no stops, since MuJoCo's are round."""
        model, servos, is_hinged = self._model, self._servos, self._servos.hinged[joint]
        stiffness = physics.stiffness * servos.stiffness_nm_rad[joint]
        damping = physics.damping * servos.damping_nms_rad[joint]
        most_nm = _CAP_ON_EACH_AXIS * model.max_torques_nm[joint] + 1e-6
        if not is_hinged:
            turning = body.add_joint(name=f"{joint}", type=mujoco.mjtJoint.mjJNT_BALL)
        for axis in range(3):
            if is_hinged:
                limits = model.lower_rad[joint, axis], model.upper_rad[joint, axis]
                turning = body.add_joint(name=f"{joint}.{axis}", axis=IDENTITY[axis])
                turning.range = np.add(limits, (-_GIVE_RAD, _GIVE_RAD))
            turning.armature = physics.damping * servos.armature_kg_m2(spec.option.timestep)[joint]
            servo = spec.add_actuator(
                target=turning.name,
                trntype=mujoco.mjtTrn.mjTRN_JOINT,
                gear=np.eye(6)[0 if is_hinged else axis],
                forcerange=(-most_nm, most_nm),
            )
            servo.set_to_position(kp=stiffness, kv=damping)


def _add_shape(body: Any, shape: Capsule, name: str) -> None:
    geom = body.add_geom(name=name, size=(shape.radius_m, 0, 0))
    if shape.start_m == shape.end_m:
        geom.pos = shape.start_m
    else:
        geom.type, geom.fromto = mujoco.mjtGeom.mjGEOM_CAPSULE, (*shape.start_m, *shape.end_m)
