"""Finds the channel values that put a rig's bones where a take's bodies are.

Everything is solved as a change to the sampled source, so rest poses, scales and the bones in
between need no model of their own.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from ...physics_core.bone_map import BoneMap
from ...physics_core.maths.rotations import UP, Array, between, from_vector, inverse, length, rotate
from ...physics_core.skeleton import Clip
from ..animation.pose_sampling import Poses, inverted, rotation_part
from ..animation.rotation_channels import rotation_channel, to_matrices, to_values
from ..rigs.reader import Source
from .toes import Toe, find_toes

OBJECT = -1
"""The armature object's place among bone indices: the parent of every root bone."""
_PLACED_BODIES = ("pelvis", "thigh", "shin", "foot")
_NEGLIGIBLE_M = 5e-4
_SHORTEST_LEVER_M = 0.03
_JOINT_HEIGHT_M = 0.1
"""A joint of a body on the ground is lower than a standing ankle by less than this."""
_SHEAR_PASSES = 30
_EVERY_AXIS = np.ones(3)

Values = dict[tuple[int, str], Array]
"""For each bone (or `OBJECT`) and property that changes, shape (frames, components)."""


@dataclass(frozen=True)
class Posing:
    """A take in the rig's own terms."""

    values: Values
    object_from_bone: dict[int, Array]
    """Where that puts each simulated bone, or a control rig's joints, shape (frames, 4, 4)."""
    misses_m: dict[int, float]
    """How far, at worst, a bone stays from its body because no bone can translate it."""
    joints_m: Array
    """Where the bodies' bones are in the world, shape (frames, bodies, 3)."""


def solve_pose(
    source: Source,
    bone_map: BoneMap,
    bodies: Clip,
    retimed: Source | None = None,
    exact: Array | None = None,
    fell: bool = False,
    toes_rad: Array | None = None,
) -> Posing:
    """Each mapped bone takes its body's rotation; the pelvis and legs take its position too.

    So do the trunk and the arms, as far as `exact` says on each frame, from 0 to 1. The other
    bones play `retimed`, if given. If it `fell`, a root that travels does not drop with the hips.
    Toe bones are raised to at least `toes_rad`.
    """
    targets = bone_map.to_bones(bodies)
    original, rig = _Rig(source), _Rig(retimed or source)
    lines = {bone: [bone, *source.skeleton.ancestors(bone)] for bone in bone_map.bones}
    pelvis = source.roles["pelvis"]
    pelvis_line = set(lines[pelvis])
    misses_m = {}
    # The pelvis goes first, as it may move a root that carries everything else.
    for bone in sorted(set().union(*lines.values()), key=lambda b: (b not in pelvis_line, b)):
        rig.follow_parent(bone)
        if bone not in lines:
            continue
        body = bone_map.bones.index(bone)
        adrift = lines.keys().isdisjoint(lines[bone][1:])
        always = adrift or bone_map.bodies[body].startswith(_PLACED_BODIES)
        shared = {b for line in lines.values() if bone not in line for b in line}
        own = [b for b in lines[bone] if b not in shared]
        place = targets.positions_m[:, body] / source.metres_per_unit
        if not always:
            share = 0.0 if exact is None else exact[:, None]
            place += (1 - share) * (rig.origin(bone) - place)
            rig.aim(own, place)
        rig.turn(bone, targets.rotations[:, body])
        gap = place - rig.origin(bone)
        gap_m = float(length(gap).max()) * source.metres_per_unit
        if bone == pelvis and fell:
            _carry_fallen(rig, original, lines[pelvis], gap, bone_map, bodies)
        elif bone == pelvis:
            _carry_upright(rig, original, lines[pelvis], gap)
        elif gap_m > _NEGLIGIBLE_M:
            if free := [b for b in own if not rig.bones[b].connected]:
                rig.shift(free[0], gap)
            else:
                misses_m[bone] = gap_m
    if toes_rad is not None:
        _raise_toes(rig, find_toes(source, bone_map), bodies, toes_rad)
    if source.controls:
        for name in source.controls.always_posed:
            rig.reach(source.skeleton.names.index(name))
    posed = rig.new.keys() - {OBJECT} if source.controls else lines
    object_from_world = inverted(rig.new[OBJECT])
    values = changed_channels(source.poses, rig.poses) | rig.values
    joints_m = np.stack([rig.origin(bone) for bone in bone_map.bones], 1) * source.metres_per_unit
    object_from_bone = {bone: object_from_world @ rig.new[bone] for bone in posed}
    return Posing(values, object_from_bone, misses_m, joints_m)


def changed_channels(old: Poses, new: Poses) -> Values:
    """The values of `new` that differ from those of `old`."""
    return {
        (OBJECT if owner == len(old.bones) else int(owner), name): values[:, owner]
        for name, values in new.channels.items()
        if values is not old.channels[name]
        for owner in np.flatnonzero(np.abs(values - old.channels[name]).max(axis=(0, 2)) > 1e-6)
    }


def _raise_toes(rig: _Rig, toes: Iterable[Toe], bodies: Clip, toes_rad: Array) -> None:
    for toe in toes:
        rig.reach(toe.bone)
        foot, own = bodies.rotations[:, toe.foot_body], rotation_part(rig.new[toe.bone])
        lack_rad = toe.lacking_rad(inverse(foot) @ own, toes_rad[:, toe.side])
        if lack_rad.any():
            rig.turn(toe.bone, from_vector(lack_rad[:, None] * foot[:, :, 0]) @ own)


def _carry_upright(rig: _Rig, original: _Rig, line: list[int], gap: Array) -> None:
    """Past the source's end its root has no path of its own, and so goes along with the body."""
    if (added := original.source.added_frames) and (travellers := original.movers(line, 1 - UP)):
        onward = (gap - gap[-added - 1]) * (1 - UP)
        onward[:-added] = 0
        rig.shift(travellers[-1], onward)
        gap = gap - onward
    rig.shift(original.carrier(line), gap)


def _carry_fallen(
    rig: _Rig, original: _Rig, line: list[int], gap: Array, bone_map: BoneMap, bodies: Clip
) -> None:
    """The root follows along the ground, and sinks only where the body goes below it."""
    if not (travellers := original.movers(line, 1 - UP)) or (root := travellers[-1]) == line[0]:
        rig.shift(original.carrier(line), gap)
        return
    source, unit_m = original.source, original.source.metres_per_unit
    lowest_m = source.clip.positions_m[:, list(bone_map.bones), 2].min(axis=1)
    clearance_m = (lowest_m - original.old(root)[:, 2, 3] * unit_m).min() - _JOINT_HEIGHT_M
    ground_m = rig.origin(root)[:, 2] * unit_m + clearance_m
    along = gap.copy()
    along[:, 2] = np.minimum(bodies.positions_m[..., 2].min(axis=1) - ground_m, 0) / unit_m
    rig.shift(root, along)
    rig.shift(original.carrier(line, UP), gap - along)


class _Rig:
    """World matrices of the source, `old`, and of the take, `new`, filled in from the root."""

    def __init__(self, source: Source) -> None:
        self.source, self.poses, self.bones = source, source.poses, source.poses.bones
        self.new = {OBJECT: self.poses.world_from_object.copy()}
        self.values: Values = {}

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
        for each in (*reversed(self.source.skeleton.ancestors(bone)), bone):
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

    def aim(self, line: list[int], place: Array) -> None:
        """Turns a bone above the line's first, such as a collarbone, to bring that near `place`."""
        unit_m, reached = self.source.metres_per_unit, self.origin(line[0])
        if length(place - reached).max() * unit_m < _NEGLIGIBLE_M:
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
            if length(travel * axes).max() * self.source.metres_per_unit > _NEGLIGIBLE_M:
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
