"""A rig as it is being posed: where its bones are, and the channel values that put them there."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...physics_core.maths.rotations import Array, between, inverse, length, rotate
from ..animation.pose_sampling import inverted, rotation_part
from ..animation.rotation_channels import rotation_channel, to_matrices, to_values
from ..rigs.reader import Source

OBJECT = -1
"""The armature object's place among bone indices: the parent of every root bone."""
NEGLIGIBLE_M = 5e-4
_NEGLIGIBLE_RAD = 1e-4
_SHORTEST_LEVER_M = 0.03
_SHEAR_PASSES = 30
_EVERY_AXIS = np.ones(3)

Values = dict[tuple[int, str], Array]
"""For each bone (or `OBJECT`) and property that changes, shape (frames, components)."""


class PosedRig:
    """World matrices of the source, `old`, and of the take, `new`, filled in from the root."""

    def __init__(self, source: Source) -> None:
        self.source, self.poses, self.bones = source, source.poses, source.poses.bones
        self.new = {OBJECT: self.poses.world_from_object.copy()}
        self.values: Values = {}

    def line(self, bone: int) -> list[int]:
        """The bone and those that really carry it, which the skeleton may have changed."""
        line = [bone]
        while (bone := self.bones[bone].parent) != OBJECT:
            line.append(bone)
        return line

    def old(self, bone: int) -> Array:
        world = self.poses.world_from_object
        return world if bone == OBJECT else world @ self.poses.object_from_bone[:, bone]

    def origin(self, bone: int) -> Array:
        return self.new[bone][:, :3, 3]

    def channel(self, bone: int, name: str) -> Array:
        return self.values.get((bone, name), self.poses.channels[name][:, bone].astype(float))

    def follow_parent(self, bone: int) -> None:
        info, old = self.bones[bone], self.old(bone)
        carried = self.new[info.parent] @ inverted(self.old(info.parent)) @ old
        if not info.inherits_rotation:
            carried[:, :3, :3] = old[:, :3, :3]
        self.new[bone] = carried

    def reach(self, bone: int) -> None:
        """Fills in a bone that is not posed yet, and those above it."""
        for each in reversed(self.line(bone)):
            if each not in self.new:
                self.follow_parent(each)

    def turn(self, bone: int, world_from_target: Array) -> None:
        mode = self.bones[bone].rotation_mode
        name = rotation_channel(mode)
        original = self.channel(bone, name)
        local, axes = to_matrices(original, mode), self.new[bone][:, :3, :3]
        scale = self.channel(bone, "scale")
        scale = np.where(np.abs(scale) < 1e-6, 1e-6, scale)
        signs = np.sign(scale)
        signs[:, 0] *= np.sign(np.linalg.det(axes))  # `rotation_part` undoes a mirror along X.
        # One pass is exact unless a parent is scaled unevenly.
        for _ in range(_SHEAR_PASSES):
            change = inverse(rotation_part(axes)) @ world_from_target
            if np.abs(change - np.eye(3)).max() < 1e-6:
                break
            change *= signs[:, :, None] * signs[:, None, :]
            local = local @ change
            axes = axes / scale[:, None, :] @ change * scale[:, None, :]
        self.new[bone][:, :3, :3] = axes
        self.values[bone, name] = to_values(local, mode, original[0])

    def put(self, bone: int, world_from_target: Array, place: Array) -> None:
        """Turns a bone, and moves it if it can move. A channel that is right already is let be."""
        now = rotation_part(self.new[bone])
        if np.abs(now - world_from_target).max() > _NEGLIGIBLE_RAD:
            self.turn(bone, world_from_target)
        gap = place - self.origin(bone)
        is_off = length(gap).max() * self.source.metres_per_unit > NEGLIGIBLE_M / 10
        if is_off and not self.bones[bone].connected:
            self.shift(bone, gap)

    def aim(self, line: list[int], place: Array) -> None:
        """Turns a bone above the line's first, such as a collarbone, to bring that near `place`."""
        unit_m, reached = self.source.metres_per_unit, self.origin(line[0])
        if length(place - reached).max() * unit_m < NEGLIGIBLE_M:
            return
        for above in range(len(line) - 1, 0, -1):
            pivot = self.origin(line[above])
            if length(reached - pivot).min() * unit_m > _SHORTEST_LEVER_M:
                swing = between(reached - pivot, place - pivot)
                self.turn(line[above], swing @ rotation_part(self.new[line[above]]))
                for bone in line[above - 1 :: -1]:
                    self.follow_parent(bone)
                return

    def shift(self, bone: int, in_world: Array) -> None:
        """Moves a bone, or the object, and whatever it carries."""
        change = rotate(inverted(self._world_from_location(bone, self.new.__getitem__)), in_world)
        self.values[bone, "location"] = self.channel(bone, "location") + change
        carried = {bone}
        for other in sorted(self.new):
            if other == bone or (other != OBJECT and self.bones[other].parent in carried):
                carried.add(other)
                self.new[other][:, :3, 3] += in_world

    def movers(self, line: list[int], axes: Array) -> list[int]:
        """The owners of a location that moves along these world axes, from the pelvis up."""
        found = []
        for bone in (*(b for b in line if not self.bones[b].connected), OBJECT):
            location = self.channel(bone, "location")
            travel = rotate(self._world_from_location(bone, self.old), location - location[0])
            if length(travel * axes).max() * self.source.metres_per_unit > NEGLIGIBLE_M:
                found.append(bone)
        return found

    def carrier(self, line: list[int], axes: Array = _EVERY_AXIS) -> int:
        """The first of the `movers`, or else the first bone that can be moved."""
        return [*self.movers(line, axes), *(b for b in line if not self.bones[b].connected)][0]

    def _world_from_location(self, bone: int, world_from: Callable[[int], Array]) -> Array:
        if bone == OBJECT:
            world_from_parent = self.old(OBJECT) @ inverted(self.poses.parent_from_object)
            return world_from_parent[:, :3, :3]
        info = self.bones[bone]
        return world_from(info.parent)[:, :3, :3] @ np.array(info.parent_from_location)
