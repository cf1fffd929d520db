"""A PyBullet client. The only module that imports the engine."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ..maths import rotations as rot
from ..ragdoll import Vector
from ..scene.keyed_motion import Pose
from ..shot import PHYSICS_HZ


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
CHARACTERS, GROUND, PROPS, GROUND_OF_PROPS = 1, 2, 4, 8
"""Collision groups. The first two are Bullet's defaults for what moves and what does not."""
ERROR_REDUCTION = 0.2
"""The share of a constraint's error that the engine removes in each step."""
_ITERATIONS, _SUBSTEP_ITERATIONS = 40, 24
"""Stops, pins and bodies that meet get single steps. Plain contact with the ground needs fewer."""
_IDLE_CLIENTS: list[int] = []
_MOST_IDLE_CLIENTS, _NO_CLIENT = 2, -1


class Link(NamedTuple):
    """A rigid body in the engine."""

    multibody: int
    number: int
    """-1 for the multibody's base."""


def own_group(character: int) -> int:
    """A further collision group, for the ground that only this character meets."""
    return 16 << character % 26


class Engine:
    """One client. Its other attributes are PyBullet's, with the functions bound to that client."""

    def __init__(self, gravity_m_s2: Vector) -> None:
        self._client = _IDLE_CLIENTS.pop() if _IDLE_CLIENTS else pb.connect(pb.DIRECT)
        self._timing = (0.0, 0)
        self.pace(1 / PHYSICS_HZ, 1)
        self.setGravity(*gravity_m_s2)
        # Or every body would be given meshes and textures, for a camera that is never used.
        self.configureDebugVisualizer(pb.COV_ENABLE_TINY_RENDERER, False)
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

    def place(self, bodies: list[int], pose: Pose) -> None:
        turn = rot.to_quaternion(pose.rotation).tolist()
        for body in bodies:
            self.resetBasePositionAndOrientation(body, pose.position_m, turn)
            self.resetBaseVelocity(body, pose.velocity_m_s, pose.spin_rad_s)

    def contacts(self, own: list[int]) -> Iterator[tuple[Any, ...]]:
        """Of these multibodies with any others, as `getContactPoints` gives them."""
        for body in own:
            yield from (each for each in self.getContactPoints(body) if each[2] not in own)

    def let_collide(self, one: Link, other: Link, collide: bool) -> None:
        """Overrules the groups for two links."""
        self.setCollisionFilterPair(one[0], other[0], one[1], other[1], int(collide))

    def pace(self, seconds: float, substeps: int) -> None:
        """Of the steps to come. Set it first: a motor's limit is its force times this time."""
        if (seconds, substeps) != self._timing:
            self._timing = seconds, substeps
            self.setPhysicsEngineParameter(
                fixedTimeStep=seconds,
                numSubSteps=substeps,
                numSolverIterations=_ITERATIONS if substeps == 1 else _SUBSTEP_ITERATIONS,
            )
