"""Finds the channel values that put a rig's bones where a take's bodies are.

Everything is solved as a change to the sampled source, so rest poses, scales and the bones in
between need no model of their own.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np

from ...physics_core.bone_map import BoneMap
from ...physics_core.capture.scale import leg_length
from ...physics_core.fitting import hocks
from ...physics_core.maths.rotations import UP, Array, from_vector, inverse, length
from ...physics_core.roles.attachments import leaders
from ...physics_core.skeleton import Clip
from ..animation.pose_sampling import Poses, inverted, rotation_part
from ..rigs.reader import Source, clip_of
from .posed_rig import NEGLIGIBLE_M, OBJECT, PosedRig, Values
from .toes import Toe, find_toes

_PLACED_BODIES = ("pelvis", "thigh", "shin", "foot")
_JOINT_HEIGHT_M = 0.1
"""A joint of a body on the ground is lower than a standing ankle by less than this."""
_WITH_THE_ROOT_M = 0.01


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
    root: tuple[int, Array] | None = None,
    followers: dict[int, int] | None = None,
) -> Posing:
    """Each mapped bone takes its body's rotation; the pelvis and legs take its position too.

    So do the trunk and the arms, as far as `exact` says on each frame, from 0 to 1. The other
    bones play `retimed`, if given. If it `fell`, a root that travels does not drop with the hips.
    Toe bones are raised to at least `toes_rad`. `root` is a top bone, with its world matrices.
    A source of too few frames to show its `followers` is given them.
    """
    original, rig = PosedRig(source), PosedRig(retimed or source)
    targets = bone_map.to_bones(_with_hocks(rig, bone_map, bodies))
    lines = {bone: rig.line(bone) for bone in bone_map.bones}
    followers = leaders_in(source, bone_map.bones) if followers is None else dict(followers)
    pelvis = source.roles["pelvis"]
    pelvis_line = set(lines[pelvis])
    misses_m = {}
    # The pelvis goes first, as it may move a root that carries everything else.
    for bone in sorted(set().union(*lines.values()), key=lambda b: (b not in pelvis_line, b)):
        rig.follow_parent(bone)
        if bone in followers:
            leader = bone_map.bones.index(followers[bone])
            place = targets.positions_m[:, leader] / source.metres_per_unit
            _follow(rig, bone, followers.pop(bone), targets.rotations[:, leader], place)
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
        elif gap_m > NEGLIGIBLE_M:
            if free := [b for b in own if not rig.bones[b].connected]:
                rig.shift(free[0], gap)
            else:
                misses_m[bone] = gap_m
    if toes_rad is not None:
        _raise_toes(rig, find_toes(source, bone_map), bodies, toes_rad)
    _bring_along(rig, followers)
    if root:
        _move_root(rig, *root)
    return _posing(rig, source, bone_map.bones, misses_m)


def pose_as(source: Source, clip: Clip, bones: Collection[int]) -> Posing:
    """These bones go where a clip of the whole skeleton has them, and the others go along."""
    rig, pelvis = PosedRig(source), source.roles["pelvis"]
    pelvis_line, places = rig.line(pelvis), clip.positions_m / source.metres_per_unit
    for bone in sorted(bones, key=lambda b: (b not in pelvis_line, b)):
        rig.reach(bone)
        rig.put(bone, clip.rotations[:, bone], places[:, bone])
        if bone == pelvis and rig.bones[bone].connected:
            rig.shift(rig.carrier(pelvis_line), places[:, bone] - rig.origin(bone))
    followers = leaders_in(source, source.roles.values())
    _bring_along(rig, {bone: to for bone, to in followers.items() if bone not in rig.new})
    return _posing(rig, source, list(bones), {})


def posed_as_its_clip(source: Source) -> Source:
    """With poses that agree with its clip, which a repair has changed."""
    poses, posing = source.poses, pose_as(source, source.clip, range(len(source.poses.bones)))
    channels = {name: values.copy(order="C") for name, values in poses.channels.items()}
    for (bone, name), values in posing.values.items():
        channels[name][:, bone] = values
    matrices = np.stack([posing.object_from_bone[b] for b in range(len(poses.bones))], axis=1)
    return replace(source, poses=replace(poses, channels=channels, object_from_bone=matrices))


def _posing(
    rig: PosedRig, source: Source, bones: Collection[int], misses_m: dict[int, float]
) -> Posing:
    if source.controls:
        for name in source.controls.always_posed:
            rig.reach(source.skeleton.names.index(name))
    posed = rig.new.keys() - {OBJECT} if source.controls else bones
    object_from_world = inverted(rig.new[OBJECT])
    values = changed_channels(source.poses, rig.poses) | rig.values
    joints_m = np.stack([rig.origin(bone) for bone in bones], 1) * source.metres_per_unit
    object_from_bone = {bone: object_from_world @ rig.new[bone] for bone in posed}
    return Posing(values, object_from_bone, misses_m, joints_m)


def _with_hocks(rig: PosedRig, bone_map: BoneMap, bodies: Clip) -> Clip:
    """The take, on legs whose third bones bend as the source's do."""
    source = rig.source
    if not hocks.has_hocks(source.skeleton, bone_map, bone_map.to_bodies(source.clip.glanced())):
        return bodies
    played = bone_map.to_bodies(clip_of(rig.poses, bodies.rate_hz, source.metres_per_unit))
    return hocks.with_ankles_at(bone_map, bodies, hocks.ankles_in_shins_m(bone_map, played))


def leaders_in(source: Source, bodies: Collection[int]) -> dict[int, int]:
    """Each bone that keeps its place on another without being its child, and that leader."""
    if len(source.roles) < 2:  # It is no character.
        return {}
    matrices = source.poses.object_from_bone[:: -(-len(source.poses.frames) // 60)].astype(float)
    own = Clip(1.0, rotation_part(matrices), matrices[..., :3, 3])
    parents = [info.parent for info in source.poses.bones]
    return leaders(parents, own, bodies, source.roles["pelvis"], leg_length(own, source.roles))


def _bring_along(rig: PosedRig, followers: dict[int, int]) -> None:
    for bone, leader in followers.items():
        rig.reach(bone)
        _follow(rig, bone, leader, rotation_part(rig.new[leader]), rig.origin(leader))


def _follow(rig: PosedRig, bone: int, leader: int, world_from_leader: Array, place: Array) -> None:
    """Keeps a bone where the source has it on its leader, which is now turned and placed so."""
    own, led = rig.old(bone), rig.old(leader)
    turn = world_from_leader @ inverse(rotation_part(led))
    rig.put(bone, turn @ rotation_part(own), place + (turn @ (own - led)[:, :3, 3:])[..., 0])


def _move_root(rig: PosedRig, root: int, world_from_root: Array) -> None:
    """What it carries stays where it is, apart from helpers that only mark the root itself."""
    near = _WITH_THE_ROOT_M / rig.source.metres_per_unit
    marks, children = [root], list[int]()
    for bone, info in enumerate(rig.bones):
        if info.parent in marks:
            rig.reach(bone)
            at_root = length((rig.old(bone) - rig.old(root))[:, :3, 3]).max() < near
            (marks if at_root and bone != rig.source.roles["pelvis"] else children).append(bone)
    before = {bone: matrices.copy() for bone, matrices in rig.new.items()}
    rig.put(root, world_from_root[:, :3, :3], world_from_root[:, :3, 3])
    moved = rig.new[root] @ inverted(before[root])
    for bone in (*marks[1:], *children):
        rig.new[bone] = moved @ before[bone]
    for bone in children:
        rig.put(bone, rotation_part(before[bone]), before[bone][:, :3, 3])
    rig.new |= {bone: matrices for bone, matrices in before.items() if bone not in marks}


def changed_channels(old: Poses, new: Poses) -> Values:
    """The values of `new` that differ from those of `old`."""
    return {
        (OBJECT if owner == len(old.bones) else int(owner), name): values[:, owner]
        for name, values in new.channels.items()
        if values is not old.channels[name]
        for owner in np.flatnonzero(np.abs(values - old.channels[name]).max(axis=(0, 2)) > 1e-6)
    }


def _raise_toes(rig: PosedRig, toes: Iterable[Toe], bodies: Clip, toes_rad: Array) -> None:
    for toe in toes:
        rig.reach(toe.bone)
        foot, own = bodies.rotations[:, toe.foot_body], rotation_part(rig.new[toe.bone])
        lack_rad = toe.lacking_rad(inverse(foot) @ own, toes_rad[:, toe.side])
        if lack_rad.any():
            rig.turn(toe.bone, from_vector(lack_rad[:, None] * foot[:, :, 0]) @ own)


def _carry_upright(rig: PosedRig, original: PosedRig, line: list[int], gap: Array) -> None:
    """Past the source's end its root has no path of its own, and so goes along with the body."""
    if (added := original.source.added_frames) and (travellers := original.movers(line, 1 - UP)):
        onward = (gap - gap[-added - 1]) * (1 - UP)
        onward[:-added] = 0
        rig.shift(travellers[-1], onward)
        gap = gap - onward
    rig.shift(original.carrier(line), gap)


def _carry_fallen(
    rig: PosedRig, original: PosedRig, line: list[int], gap: Array, bone_map: BoneMap, bodies: Clip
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
