"""The floor and the colliders in an engine: loaded as bodies come near, moved, and probed."""

from __future__ import annotations

import operator

import numpy as np

from . import rotations as rot
from .rotations import UP, Array
from .senses import Surface
from .setting import Setting
from .tracks import Pose
from .world import CHARACTERS, FLOOR_FRICTION, GROUND, GROUND_OF_PROPS, PROPS, Engine

FLESH_BOUNCE = 0.3
"""The engine multiplies two bodies' bounces. Characters have this one, which their ground undoes.
Props meet a second copy of the ground, so that each keeps its own."""
_SLACK_M = 0.15
FLOOR = -1
"""The endless floor, among the indices of fixtures."""


class LiveScenery:
    def __init__(self, engine: Engine, setting: Setting, time_s: float) -> None:
        self._engine, self._fixtures = engine, setting.fixtures
        self._groups = [(GROUND, CHARACTERS)] + [(GROUND_OF_PROPS, PROPS)] * bool(setting.solids)
        self._poses = [fixture.track.at(time_s) for fixture in self._fixtures]
        self._movers = [i for i, fixture in enumerate(self._fixtures) if fixture.track.moves]
        self._loaded: list[dict[int, list[int]]] = [{} for _ in self._fixtures]
        """Per fixture and piece, the engine's bodies."""
        self.owners: dict[int, int] = {}
        """Each of those bodies' fixture."""
        self._covered: list[list[float]] = []
        """The boxes last asked for: their low corners, then their high corners negated."""
        self._frictions = np.array([f.collider.friction for f in self._fixtures] + [FLOOR_FRICTION])
        if setting.floor_m is not None:
            for groups in self._groups:
                self._enter(engine.add_floor(setting.floor_m), FLOOR, groups, 0.0)

    @property
    def moves(self) -> bool:
        return bool(self._movers)

    def cover(self, low_m: Array, high_m: Array) -> None:
        """Makes sure that the engine has all that is in this box."""
        corners = [*low_m.tolist(), *(-high_m).tolist()]
        known = any(all(map(operator.le, box, corners)) for box in self._covered)
        if known and not self._movers:
            return
        low_m, high_m = low_m - _SLACK_M, high_m + _SLACK_M
        if not known:
            self._covered = [[x - _SLACK_M for x in corners], *self._covered[:15]]
        for index in self._movers if known else range(len(self._fixtures)):
            pose, pieces = self._poses[index], self._fixtures[index].pieces
            middle = ((low_m + high_m) / 2 - pose.position_m) @ pose.rotation
            half = (high_m - low_m) / 2 @ np.abs(pose.rotation)
            for piece in pieces.within(middle - half, middle + half):
                if piece not in self._loaded[index]:
                    self._load(index, piece)

    def move(self, time_s: float) -> None:
        for index in self._movers:
            self._poses[index] = pose = self._fixtures[index].track.at(time_s)
            self._place([body for pair in self._loaded[index].values() for body in pair], pose)

    def probe(self, points_m: Array, depth_m: float) -> Surface:
        ends_m = points_m - depth_m * UP
        self.cover(ends_m.min(axis=0), points_m.max(axis=0))
        hits = self._engine.rayTestBatch(
            points_m.tolist(), ends_m.tolist(), collisionFilterMask=GROUND
        )
        table = np.array([(self.owners.get(hit[0], FLOOR), hit[2], *hit[4]) for hit in hits])
        owners, found = table[:, 0].astype(int), table[:, 1] < 1
        heights_m = np.where(found, points_m[:, 2] - depth_m * table[:, 1], -np.inf)
        normals = np.where(found[:, None], table[:, 2:], UP)
        velocities, turning = np.zeros((2, *points_m.shape))
        for index in self._movers:
            on, pose = owners == index, self._poses[index]
            velocities[on] = pose.velocities_m_s(points_m[on] - depth_m * table[on, 1:2] * UP)
            turning[on] = pose.spin_rad_s
        return Surface(heights_m, normals, velocities, turning, self._frictions[owners])

    def _load(self, index: int, piece: int) -> None:
        engine, (collider, pieces, _) = self._engine, self._fixtures[index]
        vertices_m, indices = pieces.piece(piece)
        shape = engine.createCollisionShape(
            engine.GEOM_MESH, vertices=vertices_m.tolist(), indices=indices.tolist()
        )
        self._loaded[index][piece] = bodies = []
        for groups in self._groups:
            # Only an articulated body's velocity reaches the friction of what stands on it.
            body = engine.createMultiBody(0, shape, useMaximalCoordinates=index not in self._movers)
            engine.changeDynamics(body, -1, lateralFriction=collider.friction)
            self._enter(body, index, groups, collider.bounce)
            bodies.append(body)
        self._place(bodies, self._poses[index])

    def _enter(self, body: int, owner: int, groups: tuple[int, int], bounce: float) -> None:
        self.owners[body] = owner
        restitution = bounce / FLESH_BOUNCE if groups[0] == GROUND else 1.0
        self._engine.changeDynamics(body, -1, restitution=restitution)
        self._engine.setCollisionFilterGroupMask(body, -1, *groups)

    def _place(self, bodies: list[int], pose: Pose) -> None:
        turn = rot.to_quaternion(pose.rotation).tolist()
        for body in bodies:
            self._engine.resetBasePositionAndOrientation(body, pose.position_m, turn)
            self._engine.resetBaseVelocity(body, pose.velocity_m_s, pose.spin_rad_s)


class Survey(LiveScenery):
    """The scenery in an engine of its own, to be probed before a run."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(Engine((0.0, 0.0, 0.0)), setting, 0.0)
        self.setting = setting

    def close(self) -> None:
        self._engine.disconnect()
