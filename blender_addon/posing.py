"""Finds the channel values that put a rig's bones where a take's bodies are.

Everything is solved as a change to the sampled source, so rest poses, scales and the bones in
between need no model of their own.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..physics_core.bone_map import BoneMap
from ..physics_core.rotations import Array, inverse, length, rotate
from ..physics_core.skeleton import Clip
from .channels import rotation_channel, to_matrices, to_values
from .reading import Source
from .sampling import rotation_part

OBJECT = -1
"""The armature object's place among bone indices: the parent of every root bone."""
_PLACED_BODIES = ("pelvis", "thigh", "shin", "foot")
_NEGLIGIBLE_M = 5e-4
_SHEAR_PASSES = 30


@dataclass(frozen=True)
class Posing:
    """A take in the rig's own terms."""

    values: dict[tuple[int, str], Array]
    """For each bone (or `OBJECT`) and property that changes, shape (frames, components)."""
    object_from_bone: dict[int, Array]
    """Where those values put each simulated bone, shape (frames, 4, 4)."""
    misses_m: dict[int, float]
    """How far, at worst, a bone stays from its body because no bone can translate it."""


def solve_pose(source: Source, bone_map: BoneMap, bodies: Clip) -> Posing:
    """Each mapped bone takes its body's rotation; the pelvis and legs take its position too."""
    targets = bone_map.to_bones(bodies)
    rig = _Rig(source)
    lines = {bone: [bone, *source.skeleton.ancestors(bone)] for bone in bone_map.bones}
    pelvis = source.roles["pelvis"]
    misses_m = {}
    # The pelvis goes first, as it may move a root that carries everything else.
    for bone in sorted(set().union(*lines.values()), key=lambda b: (b not in lines[pelvis], b)):
        rig.follow_parent(bone)
        if bone not in lines:
            continue
        body = bone_map.bones.index(bone)
        rig.turn(bone, targets.rotations[:, body])
        adrift = lines.keys().isdisjoint(lines[bone][1:])
        if not adrift and not bone_map.bodies[body].startswith(_PLACED_BODIES):
            continue
        gap = targets.positions_m[:, body] / source.metres_per_unit - rig.new[bone][:, :3, 3]
        gap_m = float(length(gap).max()) * source.metres_per_unit
        if bone == pelvis:
            rig.shift(rig.travel_carrier(lines[pelvis]), gap)
        elif gap_m > _NEGLIGIBLE_M:
            shared = {b for line in lines.values() if bone not in line for b in line}
            free = [b for b in lines[bone] if b not in shared and not rig.bones[b].connected]
            if free:
                rig.shift(free[0], gap)
            else:
                misses_m[bone] = gap_m
    object_from_world = np.linalg.pinv(rig.new[OBJECT])
    return Posing(rig.values, {bone: object_from_world @ rig.new[bone] for bone in lines}, misses_m)


class _Rig:
    """World matrices of the source, `old`, and of the take, `new`, filled in from the root."""

    def __init__(self, source: Source) -> None:
        self.source, self.poses, self.bones = source, source.poses, source.poses.bones
        self.new = {OBJECT: self.poses.world_from_object.copy()}
        self.values: dict[tuple[int, str], Array] = {}

    def old(self, bone: int) -> Array:
        world = self.poses.world_from_object
        return world if bone == OBJECT else world @ self.poses.object_from_bone[:, bone]

    def channel(self, bone: int, name: str) -> Array:
        return self.values.get((bone, name), self.poses.channels[name][:, bone].astype(float))

    def follow_parent(self, bone: int) -> None:
        info, old = self.bones[bone], self.old(bone)
        carried = self.new[info.parent] @ np.linalg.pinv(self.old(info.parent)) @ old
        if not info.inherits_rotation:
            carried[:, :3, :3] = old[:, :3, :3]
        self.new[bone] = carried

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

    def shift(self, bone: int, in_world: Array) -> None:
        """Moves a bone, or the object, and whatever it carries."""
        change = rotate(np.linalg.pinv(self._world_from_location(bone)), in_world)
        self.values[bone, "location"] = self.channel(bone, "location") + change
        for other, matrices in self.new.items():
            if bone in (OBJECT, other) or (
                other != OBJECT and bone in self.source.skeleton.ancestors(other)
            ):
                matrices[:, :3, 3] += in_world

    def travel_carrier(self, line: list[int]) -> int:
        """From the pelvis up, the first owner of a location that moves in the source."""
        free = [bone for bone in line if not self.bones[bone].connected]
        for bone in (*free, OBJECT):
            location = self.channel(bone, "location")
            travel = rotate(self._world_from_location(bone), location - location[0])
            if length(travel).max() * self.source.metres_per_unit > _NEGLIGIBLE_M:
                return bone
        return free[0]

    def _world_from_location(self, bone: int) -> Array:
        if bone == OBJECT:
            world_from_parent = self.old(OBJECT) @ np.linalg.pinv(self.poses.parent_from_object)
            return world_from_parent[:, :3, :3]
        info = self.bones[bone]
        return self.new[info.parent][:, :3, :3] @ np.array(info.parent_from_location)
