"""The floor and the colliders in an engine of their own, where rays look for the ground."""

from __future__ import annotations

import operator
from contextlib import closing

import numpy as np

from ..maths.rotations import UP, Array
from ..scene.prepared import PreparedScenery
from ..scene.sensors import Surface
from .bullet import FLOOR_FRICTION, Engine

_SLACK_M = 0.15
_MOST_RAYS = 1000
_FLOOR = -1
"""The endless floor, among the indices of fixtures."""


class Survey:
    def __init__(self, setting: PreparedScenery, time_s: float = 0.0) -> None:
        self._engine, self.setting = Engine((0.0, 0.0, 0.0)), setting
        self._fixtures = setting.fixtures
        self._poses = [fixture.track.at(time_s) for fixture in self._fixtures]
        self._movers = [i for i, each in enumerate(self._fixtures) if each.track.moves_by(time_s)]
        self._loaded: list[dict[int, int]] = [{} for _ in self._fixtures]
        """Per fixture and piece, the engine's body."""
        self._owners: dict[int, int] = {}
        """Each of those bodies' fixture."""
        self._covered: list[list[float]] = []
        """The boxes last asked for: their low corners, then their high corners negated."""
        self._frictions = np.array([f.collider.friction for f in self._fixtures] + [FLOOR_FRICTION])
        self._are_belts = np.array([fixture.is_belt for fixture in self._fixtures] + [True])
        if setting.floor_m is not None:
            self._engine.add_floor(setting.floor_m)

    def close(self) -> None:
        self._engine.disconnect()

    @property
    def moves(self) -> bool:
        return bool(self._movers)

    def _cover(self, low_m: Array, high_m: Array) -> None:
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
            middle, half = pose.local_box_m(np.stack([high_m + low_m, high_m - low_m]) / 2)
            for piece in pieces.within(middle - half, middle + half):
                if piece not in self._loaded[index]:
                    self._load(index, piece)

    def move(self, time_s: float) -> None:
        for index in self._movers:
            self._poses[index] = pose = self._fixtures[index].track.at(time_s)
            self._engine.place(list(self._loaded[index].values()), pose)

    def probe(self, points_m: Array, depth_m: float, belt_m_s: Array | None = None) -> Surface:
        """A `Probe`. The endless floor and any other belts run at `belt_m_s`."""
        ends_m = points_m - depth_m * UP
        self._cover(ends_m.min(axis=0), points_m.max(axis=0))
        hits = self._engine.rayTestBatch(points_m.tolist(), ends_m.tolist())
        table = np.array([(self._owners.get(hit[0], _FLOOR), hit[2], *hit[4]) for hit in hits])
        owners, found = table[:, 0].astype(int), table[:, 1] < 1
        heights_m = np.where(found, points_m[:, 2] - depth_m * table[:, 1], -np.inf)
        normals = np.where(found[:, None], table[:, 2:], UP)
        velocities, turning = np.zeros((2, *points_m.shape))
        for index in self._movers:
            on, pose = owners == index, self._poses[index]
            velocities[on] = pose.velocities_m_s(points_m[on] - depth_m * table[on, 1:2] * UP)
            turning[on] = pose.spin_rad_s
        if belt_m_s is not None:
            velocities[found & self._are_belts[owners]] += belt_m_s
        return Surface(heights_m, normals, velocities, turning, self._frictions[owners])

    def cast(self, starts_m: Array, ends_m: Array) -> tuple[Array, Array]:
        """A `Cast`."""
        corners_m = np.concatenate([starts_m, ends_m])
        self._cover(corners_m.min(axis=0), corners_m.max(axis=0))
        hits = self._engine.rayTestBatch(starts_m.tolist(), ends_m.tolist())
        table = np.array([(hit[2], *hit[4]) for hit in hits])
        return table[:, 0], table[:, 1:]

    def _load(self, index: int, piece: int) -> None:
        engine = self._engine
        vertices_m, indices = self._fixtures[index].pieces.piece(piece)
        shape = engine.createCollisionShape(
            engine.GEOM_MESH, vertices=vertices_m.tolist(), indices=indices.tolist()
        )
        body = engine.createMultiBody(0, shape, useMaximalCoordinates=index not in self._movers)
        self._loaded[index][piece], self._owners[body] = body, index
        engine.place([body], self._poses[index])


def cast_once(setting: PreparedScenery, starts_m: Array, ends_m: Array) -> tuple[Array, Array]:
    """A `Cast` of any number of rays, at the scenery as it starts."""
    with closing(Survey(setting)) as survey:
        batches = (
            slice(first, first + _MOST_RAYS) for first in range(0, len(starts_m), _MOST_RAYS)
        )
        clear, normals = zip(
            *(survey.cast(starts_m[each], ends_m[each]) for each in batches), strict=True
        )
    return np.concatenate(clear), np.concatenate(normals)
