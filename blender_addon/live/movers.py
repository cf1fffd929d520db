"""The walls and props that a user may move by hand in live mode, and the keys for those moves."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Matrix

from ...physics_core.live.messages import Move
from ...physics_core.maths.rotations import Array
from ...physics_core.scene.followed_motion import Offset, offset_of, shift_and_turn
from ...physics_core.scenery import Motion
from ..animation.evaluation_scene import ancestors, may_change
from ..animation.object_sampling import rigid_part
from ..animation.playback import AT_REST, source_playback
from ..pipeline.character import Job

Channels = dict[str, tuple[float, ...]]


def by_uid() -> dict[int, Any]:
    """The scene's objects. Undo frees Blender's data, so live mode holds only these numbers."""
    return {each.session_uid: each for each in bpy.context.scene.objects}


def channels_of(owner: Any) -> Channels:
    return {name: tuple(getattr(owner, name)) for name in AT_REST}


def put_back(places: dict[int, Channels]) -> None:
    for uid, owner in by_uid().items():
        if uid in places and channels_of(owner) != places[uid]:
            for name, values in places[uid].items():
                setattr(owner, name, values)


def world_of(owner: Any) -> Matrix:
    """From its own channels, since what Blender last evaluated may be a live frame."""
    if owner.parent is None:
        return owner.matrix_basis.copy()
    return world_of(owner.parent) @ owner.matrix_parent_inverse @ owner.matrix_basis


class Mover(NamedTuple):
    start: Matrix
    """Its world matrix as the lap starts."""
    shapes: list[tuple[bool, int, Motion]]
    """Its prop or its colliders: whether a prop, the index, and the place in the shot."""

    @property
    def is_prop(self) -> bool:
        return self.shapes[0][0]


class Movers:
    """Those that nothing else moves."""

    def __init__(self, job: Job) -> None:
        self._unit_m, scenery, objects = job.source.metres_per_unit, job.shot.scenery, by_uid()
        shapes = defaultdict(list)
        for index, (uid, prop) in enumerate(zip(job.prop_uids, scenery.props, strict=True)):
            owner = objects[uid]
            is_led = owner.constraints or (owner.parent and may_change(owner.parent))
            if not is_led and source_playback(owner, None).action is None:
                shapes[uid].append((True, index, prop.motion))
        for index, collider in enumerate(scenery.colliders):
            owner = bpy.context.scene.objects.get(collider.name)
            if owner and not (may_change(owner) or collider.motion.moves):
                shapes[owner.session_uid].append((False, index, collider.motion))
        self.all = {uid: Mover(world_of(objects[uid]), own) for uid, own in shapes.items()}
        family = {each for uid in shapes for each in (objects[uid], *ancestors(objects[uid]))}
        self.places = {each.session_uid: channels_of(each) for each in family}
        """Theirs and their parents', as the lap starts."""

    def moved(self) -> dict[int, Offset]:
        """Those that are not where they started."""
        objects, offsets = by_uid(), {}
        for uid, mover in self.all.items():
            if (now := world_of(objects[uid])) != mover.start:
                both = np.array([mover.start, now], float)
                start, turned = rigid_part(both)
                shift_m = (both[1] - both[0])[:3, 3] * self._unit_m
                offsets[uid] = offset_of(shift_m, turned @ start.T)
        return offsets

    def moves(self, uid: int, offset: Offset) -> list[Move]:
        """An instance turns about its owner's origin, and not its own."""
        (start, shapes), (shift_m, turn) = self.all[uid], shift_and_turn(offset)
        origin_m = np.array(start.translation) * self._unit_m
        return [
            Move(is_prop, index, offset)
            if len(shapes) == 1
            else Move(is_prop, index, offset_of(shift_m + turn @ out_m - out_m, turn))
            for is_prop, index, motion in shapes
            for out_m in [motion.positions_m[0] - origin_m]
        ]

    def worlds(self, start: Matrix, offsets: list[Offset]) -> Array:
        """The world matrices of one that starts so."""
        matrices = np.tile(np.array(start, float), (len(offsets), 1, 1))
        for matrix, (shift_m, turn) in zip(matrices, map(shift_and_turn, offsets), strict=True):
            matrix[:3, :3] = turn @ matrix[:3, :3]
            matrix[:3, 3] += shift_m / self._unit_m
        return matrices
