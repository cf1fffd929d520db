"""A PyBullet client, and a ragdoll alive in it. The only module that imports the engine."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from . import rotations as rot
from .dynamics import Model, State
from .kernel import twinned
from .ragdoll import Body, Capsule, Vector, as_vector
from .rotations import UP, Array
from .shot import GRAVITY_M_S2, PHYSICS_HZ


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

FLOOR_FRICTION = 1.0
_BODY_FRICTION = 0.6
_TOES_SHARE = 0.05
_TOE_DROOP_RAD, _TOE_LIFT_RAD = 0.4, 1.4
"""Toes lift as the foot points down, so that they meet the floor with their pads."""
_SLACK_TOE_M = 0.004
CHARACTERS, GROUND, PROPS, GROUND_OF_PROPS = 1, 2, 4, 8
"""Collision groups. The first two are Bullet's defaults for what moves and what does not."""
ERROR_REDUCTION = 0.2
"""The share of a constraint's error that the engine removes in each step."""
_ITERATIONS, _SUBSTEP_ITERATIONS = 40, 24
"""Stops, pins and bodies that meet get single steps. Plain contact with the ground needs fewer."""
_IDLE_CLIENTS: list[int] = []
_MOST_IDLE_CLIENTS, _NO_CLIENT = 2, -1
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
            # Light toes whip, and as small as the pads they would slip through a mesh.
            radius_m = 2 * pads[0].radius_m
            tips = [as_vector(pad.start_m - hinge + (0, body.toes_m, radius_m / 2)) for pad in pads]
            toes = replace(
                body,
                name=f"toes of {body.name}",
                parent=len(links) - 1,
                joint_in_parent_m=as_vector(hinge),
                mass_kg=_TOES_SHARE * body.mass_kg,
                centre_m=_ZERO,
                inertia_kg_m2=as_vector(_TOES_SHARE * np.array(body.inertia_kg_m2)),
                shapes=tuple(Capsule(tip, tip, radius_m) for tip in tips),
            )
            links[-1:] = replace(links[-1], mass_kg=body.mass_kg - toes.mass_kg), toes
    return links


@twinned(lambda model, _: ((model.count, 3, 3), (model.count, 3), (3,), (3,), (model.count, 2, 3)))
def _read_links(model: Model, values: list[float]) -> list[Array]:
    """From each link's position, velocity, quaternion and spin."""
    rows = np.array(values).reshape(-1, 13)
    com = model.masses_kg @ rows[:, :6] / model.mass_kg
    centres = rows[:, :6].reshape(-1, 2, 3)
    return [rot.from_quaternion(rows[:, 6:10]), rows[:, 10:], com[:3], com[3:], centres]


class Engine:
    """One client. Its other attributes are PyBullet's, with the functions bound to that client."""

    def __init__(self, gravity_m_s2: Vector) -> None:
        self._client = _IDLE_CLIENTS.pop() if _IDLE_CLIENTS else pb.connect(pb.DIRECT)
        self._timing = (0.0, 0)
        self.pace(1 / PHYSICS_HZ, 1)
        self.setGravity(*gravity_m_s2)
        self.setPhysicsEngineParameter(
            collisionFilterMode=0,  # both bodies' masks must agree
            deterministicOverlappingPairs=1,
            solverResidualThreshold=1e-7,
        )

    def __getattr__(self, name: str) -> Any:
        found = getattr(pb, name)
        bound = partial(found, physicsClientId=self._client) if callable(found) else found
        setattr(self, name, bound)
        return bound

    def disconnect(self) -> None:
        """Empties the client for the next engine, which is far quicker than making a new one."""
        client = self._client
        vars(self).clear()  # What is bound to the client must not reach its next owner.
        self._client = _NO_CLIENT
        if client != _NO_CLIENT and len(_IDLE_CLIENTS) < _MOST_IDLE_CLIENTS:
            pb.resetSimulation(physicsClientId=client)
            _IDLE_CLIENTS.append(client)
        elif client != _NO_CLIENT:
            pb.disconnect(client)

    def add_floor(self, height_m: float = 0.0) -> int:
        plane = self.createCollisionShape(pb.GEOM_PLANE)
        floor: int = self.createMultiBody(0, plane, basePosition=(0, 0, height_m))
        self.changeDynamics(floor, -1, lateralFriction=FLOOR_FRICTION)
        return floor

    def pace(self, seconds: float, substeps: int) -> None:
        """Of the steps to come. Set it first: a motor's limit is its force times this time."""
        if (seconds, substeps) != self._timing:
            self._timing = seconds, substeps
            self.setPhysicsEngineParameter(
                fixedTimeStep=seconds,
                numSubSteps=substeps,
                numSolverIterations=_ITERATIONS if substeps == 1 else _SUBSTEP_ITERATIONS,
            )


class Puppet:
    """A ragdoll in an engine. It starts in a state; then only forces move it."""

    def __init__(self, engine: Engine, model: Model, state: State) -> None:
        self.engine, self.model = engine, model
        self._ignored: frozenset[tuple[int, int]] = frozenset()
        self._braked: set[int] = set()
        self._bodies = _with_toes(model.spec.bodies)
        names = [body.name for body in self._bodies]
        self.links = [names.index(name) - 1 for name in model.spec.names]
        """Each body's link. Toes have the link after their foot's."""
        self.body_of_link = {link: body for body, link in enumerate(self.links)}
        self.body_of_link |= {self.links[foot] + 1: foot for foot in model.feet}
        self._joints = self.links[1:]
        self._toes = [self.links[foot] + 1 for foot in model.feet]
        self._slack_toe_nm = _SLACK_TOE_M * model.mass_kg * model.size
        self.id = self._build()
        self.place(state)

    def state(self) -> State:
        engine, model = self.engine, self.model
        position, turn = engine.getBasePositionAndOrientation(self.id)
        velocity, spin = engine.getBaseVelocity(self.id)
        values = [*position, *velocity, *turn, *spin]
        for link in engine.getLinkStates(self.id, self._joints, 1, 1):
            values += link[0] + link[6] + link[1] + link[7]
        turn, spins, com_m, com_m_s, self.centres = _read_links(model, values)
        """Each body's centre and its velocity, as of the last `state`."""
        hinges = engine.getJointStates(self.id, self._toes) if self._toes else ()
        toes = np.array([hinge[:2] for hinge in hinges]) if hinges else np.zeros((0, 2))
        return State(turn, spins, com_m, com_m_s, toes)

    def push(self, body: int, force_n: Array, at_m: Array, torque_nm: Array | None = None) -> None:
        """An outside force at a world point, for the next step."""
        self.engine.applyExternalForce(self.id, self.links[body], force_n, at_m, pb.WORLD_FRAME)
        if torque_nm is not None:
            self.engine.applyExternalTorque(self.id, self.links[body], torque_nm, pb.WORLD_FRAME)

    def drive(
        self, state: State, torques_nm: Array, toes_nm: tuple[float, ...], substeps: int
    ) -> None:
        """Joint torques (world axes) for the next step. `state` is current."""
        self.engine.setJointMotorControlMultiDofArray(
            self.id,
            self._joints,
            pb.TORQUE_CONTROL,
            forces=(torques_nm[:, None] @ state.rotations[1:])[:, 0].tolist(),
        )
        if not self._toes:
            return
        ups = [state.rotations[foot, 2].tolist() for foot in self.model.feet]
        # A motor that would lower the toes gives exactly its force limit while the floor stops it.
        # PyBullet grants each substep the impulse of the whole step, hence the division.
        self.engine.setJointMotorControlArray(
            self.id,
            self._toes,
            pb.POSITION_CONTROL,
            [min(max(-math.atan2(y, z) - _TOE_DROOP_RAD, 0), _TOE_LIFT_RAD) for _, y, z in ups],
            forces=[max(torque, self._slack_toe_nm) / substeps for torque in toes_nm],
        )

    def brake(self, state: State, turns_rad: Array, most_nm: Array) -> None:
        """Has the solver turn each joint by so much (child's axes) in the next single step.

        It uses at most the given torque about each axis, and leaves a joint with none alone.
        """
        braked = set(np.flatnonzero(most_nm).tolist())
        joints, self._braked = sorted(braked | self._braked), braked
        if not joints:
            return
        local = self.model.local_rotations(state.rotations)
        self.engine.setJointMotorControlMultiDofArray(
            self.id,
            [self._joints[joint] for joint in joints],
            pb.POSITION_CONTROL,
            rot.to_quaternion(local[joints] @ rot.from_vector(turns_rad[joints])).tolist(),
            forces=most_nm[joints, None].repeat(3, axis=1).tolist(),
            positionGains=[1 / ERROR_REDUCTION] * len(joints),
            velocityGains=[1.0] * len(joints),
        )

    def release(self, state: State) -> None:
        """Takes off any brakes."""
        if self._braked:
            self.brake(state, np.zeros((len(self._joints), 3)), np.zeros(len(self._joints)))

    def ignore_collisions(self, pairs: frozenset[tuple[int, int]]) -> None:
        """Lets these pairs of bodies overlap, and no others but parent and child."""
        if pairs == self._ignored:
            return
        for a, b in sorted(pairs ^ self._ignored):
            collide = int((a, b) not in pairs)
            self.engine.setCollisionFilterPair(
                self.id, self.id, self.links[a], self.links[b], collide
            )
        self._ignored = pairs

    def _build(self) -> int:
        engine = self.engine
        pelvis, *links = bodies = self._bodies
        count = len(links)
        # PyBullet numbers links depth first, as these already are.
        ragdoll: int = engine.createMultiBody(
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
        )
        for i, body in enumerate(bodies):
            engine.changeDynamics(
                ragdoll,
                i - 1,
                localInertiaDiagonal=body.inertia_kg_m2,
                lateralFriction=1.0
                if self.body_of_link[i - 1] in self.model.paws
                else _BODY_FRICTION,
            )
        # A call that names damping applies wholly to the base, so it stands alone.
        engine.changeDynamics(ragdoll, -1, linearDamping=0, angularDamping=0)
        for joint in self._joints:  # the default motors would lock every joint
            engine.setJointMotorControlMultiDof(
                ragdoll, joint, pb.POSITION_CONTROL, _NO_TURN, force=_ZERO
            )
        for toes in self._toes:
            engine.setCollisionFilterGroupMask(ragdoll, toes, CHARACTERS, GROUND)
        return ragdoll

    def _shape(self, body: Body) -> int:
        starts = np.array([shape.start_m for shape in body.shapes])
        spans = np.array([shape.end_m for shape in body.shapes]) - starts
        lengths = rot.length(spans)
        shape: int = self.engine.createCollisionShapeArray(
            [pb.GEOM_CAPSULE if length > 0 else pb.GEOM_SPHERE for length in lengths],
            radii=[shape.radius_m for shape in body.shapes],
            lengths=lengths.tolist(),
            collisionFramePositions=(starts + spans / 2).tolist(),
            collisionFrameOrientations=rot.to_quaternion(rot.between(UP, spans)).tolist(),
        )
        return shape

    def place(self, state: State) -> None:
        """Only to start from a state, or to go back to one and try a step again."""
        model, ragdoll, engine = self.model, self.id, self.engine
        turn, spins = state.rotations, state.spins_rad_s
        position = state.com_m + model.offsets(turn)[1][0]
        velocity = state.com_m_s + model.offsets(rot.skew(spins) @ turn)[1][0]
        engine.resetBasePositionAndOrientation(ragdoll, position, rot.to_quaternion(turn[0]))
        engine.resetBaseVelocity(ragdoll, velocity, spins[0])
        for joint, (angle, rate) in zip(self._toes, state.toes, strict=False):
            engine.resetJointState(ragdoll, joint, angle, rate)
        engine.resetJointStatesMultiDof(
            ragdoll,
            self._joints,
            rot.to_quaternion(model.local_rotations(turn)).tolist(),
            rot.rotate(rot.inverse(turn[1:]), model.across_joints @ spins).tolist(),
        )


class World(Puppet):
    """One ragdoll alone over a floor at height 0: a test bench for muscles and equations."""

    def __init__(self, model: Model, state: State, *, gravity_m_s2: float = GRAVITY_M_S2) -> None:
        engine = Engine((0.0, 0.0, -gravity_m_s2))
        engine.add_floor()
        super().__init__(engine, model, state)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.engine.disconnect()

    def step(self, state: State, torques_nm: Array, toes_nm: tuple[float, ...], steps: int) -> None:
        """Holds the joint torques (world axes) for this many physics steps."""
        self.engine.pace(steps / PHYSICS_HZ, steps)
        self.drive(state, torques_nm, toes_nm, steps)
        self.engine.stepSimulation()
