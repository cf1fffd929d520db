"""The PyBullet world. The only module that imports the engine."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import TracebackType

import numpy as np

from . import rotations as rot
from .dynamics import Model, State
from .ragdoll import Body, Capsule, as_vector
from .rotations import UP, Array
from .shot import GRAVITY_M_S2


@contextmanager
def _without_stderr() -> Iterator[None]:
    """Hides the build date that PyBullet prints from C when it is imported."""
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("w") as null:
            os.dup2(null.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


with _without_stderr():
    import pybullet as pb

PHYSICS_HZ = 240
FLOOR_FRICTION = 1.0
_BODY_FRICTION = 0.6
_TOES_SHARE = 0.05
_TOE_DROOP_RAD, _TOE_LIFT_RAD = 0.4, 1.4
"""Toes lift as the foot points down, so that they meet the floor with their pads."""
_SLACK_TOE_M = 0.004
_MOVING, _STATIC = 1, 2
"""Bullet's default collision groups."""
_NO_TURN = (0.0, 0.0, 0.0, 1.0)
_ZERO = (0.0, 0.0, 0.0)


def _with_toes(bodies: tuple[Body, ...]) -> list[Body]:
    """Adds a hinged link after each foot, too light to matter to the equations of motion.

    Without toes, a body on the balls of its feet would have to balance on a line.
    """
    links: list[Body] = []
    for body in bodies:
        names = [link.name for link in links]
        parent = names.index(bodies[body.parent].name) if body.parent >= 0 else -1
        links.append(replace(body, parent=parent))
        if body.toes_m > 0:
            pads = body.shapes[-2:]
            hinge = np.mean([pad.start_m for pad in pads], axis=0)
            tips = [as_vector(pad.start_m - hinge + (0, body.toes_m, 0)) for pad in pads]
            toes = replace(
                body,
                name=f"toes of {body.name}",
                parent=len(links) - 1,
                joint_in_parent_m=as_vector(hinge),
                mass_kg=_TOES_SHARE * body.mass_kg,
                centre_m=_ZERO,
                inertia_kg_m2=as_vector(_TOES_SHARE * np.array(body.inertia_kg_m2)),
                shapes=tuple(Capsule(tip, tip, pads[0].radius_m) for tip in tips),
            )
            links[-1:] = replace(links[-1], mass_kg=body.mass_kg - toes.mass_kg), toes
    return links


class World:
    """One ragdoll over a floor at height 0. It starts in a state; then only forces move it."""

    def __init__(self, model: Model, state: State, *, gravity_m_s2: float = GRAVITY_M_S2) -> None:
        self._model = model
        self._client = client = pb.connect(pb.DIRECT)
        self._steps = 0
        self._ignored: frozenset[tuple[int, int]] = frozenset()
        pb.setGravity(0, 0, -gravity_m_s2, physicsClientId=client)
        pb.setPhysicsEngineParameter(
            collisionFilterMode=0,  # both bodies' masks must agree
            deterministicOverlappingPairs=1,
            numSolverIterations=40,
            solverResidualThreshold=1e-7,
            physicsClientId=client,
        )
        plane = pb.createCollisionShape(pb.GEOM_PLANE, physicsClientId=client)
        floor = pb.createMultiBody(0, plane, physicsClientId=client)
        pb.changeDynamics(floor, -1, lateralFriction=FLOOR_FRICTION, physicsClientId=client)
        self._bodies = _with_toes(model.spec.bodies)
        names = [body.name for body in self._bodies]
        self._links = [names.index(name) - 1 for name in model.spec.names]
        self._joints = self._links[1:]
        self._toes = [self._links[foot] + 1 for foot in model.feet]
        self._slack_toe_nm = _SLACK_TOE_M * model.mass_kg * model.size
        self._ragdoll = self._build()
        self._place(state)

    def __enter__(self) -> World:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        pb.disconnect(physicsClientId=self._client)

    def state(self) -> State:
        ragdoll, client = self._ragdoll, self._client
        position, turn = pb.getBasePositionAndOrientation(ragdoll, physicsClientId=client)
        velocity, spin = pb.getBaseVelocity(ragdoll, physicsClientId=client)
        values = [*position, *velocity, *turn, *spin]
        for link in pb.getLinkStates(ragdoll, self._joints, 1, 1, physicsClientId=client):
            values += link[0] + link[6] + link[1] + link[7]
        rows = np.array(values).reshape(-1, 13)
        com = self._model.masses_kg @ rows[:, :6] / self._model.mass_kg
        toes = np.array([joint[:2] for joint in pb.getJointStates(ragdoll, self._toes, client)])
        return State(rot.from_quaternion(rows[:, 6:10]), rows[:, 10:], com[:3], com[3:], toes)

    def push(self, body: int, force_n: Array, at_m: Array, torque_nm: Array | None = None) -> None:
        """An outside force at a world point, for the next `step`."""
        target = self._ragdoll, self._links[body]
        pb.applyExternalForce(*target, force_n, at_m, pb.WORLD_FRAME, self._client)
        if torque_nm is not None:
            pb.applyExternalTorque(*target, torque_nm, pb.WORLD_FRAME, self._client)

    def step(self, state: State, torques_nm: Array, toes_nm: tuple[float, ...], steps: int) -> None:
        """Holds the joint torques (world axes) for this many physics steps. `state` is current."""
        client = self._client
        if steps != self._steps:
            self._steps = steps
            pb.setPhysicsEngineParameter(
                fixedTimeStep=steps / PHYSICS_HZ, numSubSteps=steps, physicsClientId=client
            )
        pb.setJointMotorControlMultiDofArray(
            self._ragdoll,
            self._joints,
            pb.TORQUE_CONTROL,
            forces=(torques_nm[:, None] @ state.rotations[1:])[:, 0].tolist(),
            physicsClientId=client,
        )
        ups = state.rotations[self._model.feet, 2].tolist()
        # A motor that would lower the toes gives exactly its force limit while the floor stops it.
        # PyBullet grants each substep the impulse of the whole step, hence the division.
        pb.setJointMotorControlArray(
            self._ragdoll,
            self._toes,
            pb.POSITION_CONTROL,
            [min(max(-math.atan2(y, z) - _TOE_DROOP_RAD, 0), _TOE_LIFT_RAD) for _, y, z in ups],
            forces=[max(torque, self._slack_toe_nm) / steps for torque in toes_nm],
            physicsClientId=client,
        )
        pb.stepSimulation(physicsClientId=client)

    def ignore_collisions(self, pairs: frozenset[tuple[int, int]]) -> None:
        """Lets these pairs of bodies overlap, and no others but parent and child."""
        if pairs == self._ignored:
            return
        ragdoll = self._ragdoll
        for a, b in sorted(pairs ^ self._ignored):
            collide = int((a, b) not in pairs)
            pb.setCollisionFilterPair(
                ragdoll, ragdoll, self._links[a], self._links[b], collide, self._client
            )
        self._ignored = pairs

    def _build(self) -> int:
        client = self._client
        pelvis, *links = bodies = self._bodies
        count = len(links)
        # PyBullet numbers links depth first, as these already are.
        ragdoll: int = pb.createMultiBody(
            baseMass=pelvis.mass_kg,
            baseCollisionShapeIndex=self._shape(pelvis),
            baseInertialFramePosition=pelvis.centre_m,
            linkMasses=[link.mass_kg for link in links],
            linkCollisionShapeIndices=[self._shape(link) for link in links],
            linkVisualShapeIndices=[-1] * count,
            linkPositions=[link.joint_in_parent_m for link in links],
            linkOrientations=[_NO_TURN] * count,
            linkInertialFramePositions=[link.centre_m for link in links],
            linkInertialFrameOrientations=[_NO_TURN] * count,
            linkParentIndices=[link.parent for link in links],
            linkJointTypes=[
                pb.JOINT_REVOLUTE if i in self._toes else pb.JOINT_SPHERICAL for i in range(count)
            ],
            linkJointAxis=[(1, 0, 0)] * count,
            flags=pb.URDF_USE_SELF_COLLISION,
            physicsClientId=client,
        )
        for i, body in enumerate(bodies):
            pb.changeDynamics(
                ragdoll,
                i - 1,
                localInertiaDiagonal=body.inertia_kg_m2,
                lateralFriction=1.0 if body.name.startswith(("foot", "toes")) else _BODY_FRICTION,
                physicsClientId=client,
            )
        # A call that names damping applies wholly to the base, so it stands alone.
        pb.changeDynamics(ragdoll, -1, linearDamping=0, angularDamping=0, physicsClientId=client)
        for joint in self._joints:  # the default motors would lock every joint
            pb.setJointMotorControlMultiDof(
                ragdoll, joint, pb.POSITION_CONTROL, _NO_TURN, force=_ZERO, physicsClientId=client
            )
        for toes in self._toes:
            pb.setCollisionFilterGroupMask(ragdoll, toes, _MOVING, _STATIC, client)
        return ragdoll

    def _shape(self, body: Body) -> int:
        starts = np.array([shape.start_m for shape in body.shapes])
        spans = np.array([shape.end_m for shape in body.shapes]) - starts
        lengths = rot.length(spans)
        shape: int = pb.createCollisionShapeArray(
            [pb.GEOM_CAPSULE if length > 0 else pb.GEOM_SPHERE for length in lengths],
            radii=[shape.radius_m for shape in body.shapes],
            lengths=lengths.tolist(),
            collisionFramePositions=(starts + spans / 2).tolist(),
            collisionFrameOrientations=rot.to_quaternion(rot.between(UP, spans)).tolist(),
            physicsClientId=self._client,
        )
        return shape

    def _place(self, state: State) -> None:
        model, ragdoll, client = self._model, self._ragdoll, self._client
        turn, spins = state.rotations, state.spins_rad_s
        position = state.com_m + model.offsets(turn)[1][0]
        velocity = state.com_m_s + model.offsets(rot.skew(spins) @ turn)[1][0]
        pb.resetBasePositionAndOrientation(ragdoll, position, rot.to_quaternion(turn[0]), client)
        pb.resetBaseVelocity(ragdoll, velocity, spins[0], client)
        for joint, (angle, rate) in zip(self._toes, state.toes, strict=True):
            pb.resetJointState(ragdoll, joint, angle, rate, client)
        pb.resetJointStatesMultiDof(
            ragdoll,
            self._joints,
            rot.to_quaternion(rot.inverse(turn[model.parents]) @ turn[1:]).tolist(),
            rot.rotate(rot.inverse(turn[1:]), model.across_joints @ spins).tolist(),
            physicsClientId=client,
        )
