"""The scenery that bodies collide with: for each, a patch of the triangles around it.

A body catches on every edge of a PyBullet mesh, even in a flat floor, unless the triangles on
both sides of the edge are in one shape and face the body. So a patch is one shape, across all the
still objects of one material, and is made anew when its body leaves it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ..maths import rotations as rot
from ..maths.rotations import UP, Array
from ..scene.keyed_motion import Pose
from ..scene.prepared import Fixture, PreparedScenery
from .bullet import CHARACTERS, GROUND, GROUND_OF_PROPS, PROPS, Engine, Link, own_group

FLESH_BOUNCE = 0.3
"""The engine multiplies two bodies' bounces. Characters have this one, which their ground undoes.
Props meet a ground of their own, so that each keeps its own bounce."""
_SLACK_M = 0.25
_MOST_VERTICES, _MOST_TRIANGLES = 8192, 10_922
"""That PyBullet takes in one shape on macOS."""
_STEEP, _TALL_M, _SUNK_M = 0.6, 0.03, 0.01
"""A steep, tall triangle slips this far down its own plane. Otherwise what slides off the top of
a box would catch on the rim of its side."""


class RunningPatches:
    """And the endless floor."""

    def __init__(
        self, engine: Engine, setting: PreparedScenery, time_s: float, characters: int
    ) -> None:
        self._engine, self._began_s, self._time_s = engine, time_s, time_s
        alike: dict[object, list[Fixture]] = {}
        for index, fixture in enumerate(setting.fixtures):
            material = fixture.collider.friction, fixture.collider.bounce, fixture.is_belt
            alike.setdefault(index if fixture.track.moves_by(time_s) else material, []).append(
                fixture
            )
        self._groups = list(alike.values())
        self.of_characters = [self._add(own_group(who)) for who in range(characters)]
        self._of_props: dict[int, list[Patch]] = {}
        self.floors: list[int] = []
        """The characters': one each where they run as belts, and otherwise one for all."""
        if setting.floor_m is None:
            return
        for mask in map(own_group, range(characters)) if setting.has_belts else [CHARACTERS]:
            self.floors.append(engine.add_floor(setting.floor_m))
            engine.setCollisionFilterGroupMask(self.floors[-1], -1, GROUND, mask)
        if setting.solids:
            floor = engine.add_floor(setting.floor_m)
            engine.changeDynamics(floor, -1, restitution=1.0)
            engine.setCollisionFilterGroupMask(floor, -1, GROUND_OF_PROPS, PROPS)

    def of_prop(self, prop: int) -> list[Patch]:
        if prop not in self._of_props:
            self._of_props[prop] = self._add(0, prop)
        return self._of_props[prop]

    def cover(self, patches: list[Patch], middle_m: Array, half_m: Array) -> bool:
        """Gives these all that is in a box. Returns whether they have anything."""
        for patch in patches:
            patch.cover(np.stack([middle_m, half_m]), self._time_s)
        return any(patch.ids for patch in patches)

    def move(self, time_s: float) -> None:
        self._time_s = time_s
        for patches in (*self.of_characters, *self._of_props.values()):
            for patch in patches:
                patch.move(time_s)

    def run_belts(self, velocities_m_s: Sequence[Array]) -> None:
        for floor, velocity_m_s in zip(self.floors, velocities_m_s, strict=False):
            self._engine.resetBaseVelocity(floor, velocity_m_s, (0, 0, 0))
        for patches, velocity_m_s in zip(self.of_characters, velocities_m_s, strict=True):
            for patch in patches:
                patch.belt_m_s = velocity_m_s

    def name_at(self, body: int, point_m: Array) -> str | None:
        """Of the object that has this point of one of the characters' patches."""
        found = (patch for own in self.of_characters for patch in own if body in patch.ids)
        return next((patch.name_at(point_m, self._time_s) for patch in found), None)

    def _add(self, mask: int, prop: int | None = None) -> list[Patch]:
        return [Patch(self._engine, group, mask, prop, self._began_s) for group in self._groups]


class Patch:
    """Of one fixture that moves, in its frame; or of several that are still, in the first's."""

    def __init__(
        self, engine: Engine, fixtures: list[Fixture], mask: int, prop: int | None, began_s: float
    ) -> None:
        """It meets the groups in `mask`, or else just the prop."""
        self._engine, self._fixtures, self._mask, self._prop = engine, fixtures, mask, prop
        self.belt_m_s = np.zeros(3)
        """How fast its surface runs, if it is a belt."""
        self._track = fixtures[0].track
        self._moves = self._track.moves_by(began_s)
        self._covered_m: Array | None = None
        self._triangles = [np.zeros(0, int)] * len(fixtures)
        """Each fixture's that it has."""
        self.ids: list[int] = []

    def cover(self, box_m: Array, time_s: float) -> None:
        pose = self._track.at(time_s)
        own_m, covered_m = pose.local_box_m(box_m), self._covered_m
        if covered_m is not None and all(abs(own_m[0] - covered_m[0]) + own_m[1] <= covered_m[1]):
            return
        own_m[1] += _SLACK_M
        self._covered_m, poses = own_m, list(self._poses(pose, time_s))
        wanted = [
            fixture.pieces.triangles_in(*each.local_box_m(own_m))
            for fixture, each in zip(self._fixtures, poses, strict=True)
        ]
        pairs = zip(wanted, self._triangles, strict=True)
        if all(np.isin(new, old).all() for new, old in pairs if len(new)) and any(map(len, wanted)):
            return
        self._triangles = wanted
        corners_m = [
            fixture.pieces.corners_m(triangles) @ each.rotation.T + each.position_m
            for fixture, triangles, each in zip(self._fixtures, wanted, poses, strict=True)
        ]
        for body in self.ids:
            self._engine.removeBody(body)
        smooth_m = _smoothed(np.concatenate(corners_m), UP @ pose.rotation)
        self.ids = [self._build(*mesh) for mesh in _meshes(smooth_m)]
        self._engine.place(self.ids, pose)

    def move(self, time_s: float) -> None:
        is_belt = self._fixtures[0].is_belt
        if self.ids and (self._moves or is_belt):
            pose = self._track.at(time_s)
            if is_belt:
                pose = pose._replace(velocity_m_s=pose.velocity_m_s + self.belt_m_s)
            self._engine.place(self.ids, pose)

    def name_at(self, point_m: Array, time_s: float) -> str:
        def distance_m(fixture: Fixture, triangles: Array) -> float:
            pose, corners_m = fixture.track.at(time_s), fixture.pieces.corners_m(triangles)
            offsets_m = corners_m - (point_m - pose.position_m) @ pose.rotation
            outside_m = np.clip(0, offsets_m.min(axis=1), offsets_m.max(axis=1))
            off_plane_m = np.abs(rot.dot(_normals(corners_m), offsets_m[:, 0]))
            return float((rot.length(outside_m) + off_plane_m).min(initial=np.inf))

        distances_m = list(map(distance_m, self._fixtures, self._triangles))
        return self._fixtures[int(np.argmin(distances_m))].collider.name

    def _poses(self, frame: Pose, time_s: float) -> Iterator[Pose]:
        """Each fixture's, in the patch's frame."""
        for fixture in self._fixtures:
            pose = fixture.track.at(time_s)
            position_m = (pose.position_m - frame.position_m) @ frame.rotation
            yield pose._replace(rotation=frame.rotation.T @ pose.rotation, position_m=position_m)

    def _build(self, vertices_m: Array, indices: Array) -> int:
        engine, collider = self._engine, self._fixtures[0].collider
        shape = engine.createCollisionShape(
            engine.GEOM_MESH,
            vertices=vertices_m.tolist(),
            indices=indices.tolist(),
            flags=engine.GEOM_CONCAVE_INTERNAL_EDGE,
        )
        # In maximal coordinates it would ignore that flag, and friction would not see it move.
        body: int = engine.createMultiBody(0, shape)
        bounce = collider.bounce / FLESH_BOUNCE if self._prop is None else 1.0
        engine.changeDynamics(body, -1, lateralFriction=collider.friction, restitution=bounce)
        engine.setCollisionFilterGroupMask(body, -1, GROUND, self._mask)
        if self._prop is not None:
            engine.let_collide(Link(body, -1), Link(self._prop, -1), True)
        return body


def _normals(corners_m: Array) -> Array:
    return rot.unit(rot.cross(corners_m[:, 1] - corners_m[:, 0], corners_m[:, 2] - corners_m[:, 0]))


def _smoothed(corners_m: Array, up: Array) -> Array:
    """With floors facing up, whichever way they were modelled, and sides sunk under their rims."""
    normals = _normals(corners_m)
    rising = normals @ up
    is_side = np.abs(rising) < _STEEP
    sinks = is_side & (np.ptp(corners_m @ up, axis=1) > _TALL_M)
    downhill = rot.unit(normals * rising[:, None] - up)
    corners_m = corners_m + (_SUNK_M * sinks[:, None] * downhill)[:, None]
    return np.where((~is_side & (rising < 0))[:, None, None], corners_m[:, ::-1], corners_m)


def _meshes(corners_m: Array) -> Iterator[tuple[Array, Array]]:
    """Vertices and flat indices, in as few shapes as the engine will take."""
    if 0 < len(corners_m) <= _MOST_TRIANGLES:
        points = corners_m.reshape(-1, 3)
        _, firsts, indices = np.unique(points.view("V24").ravel(), True, True)
        if len(firsts) <= _MOST_VERTICES:
            yield points[firsts], indices
            return
    if len(corners_m):
        for half in np.array_split(corners_m, 2):
            yield from _meshes(half)
