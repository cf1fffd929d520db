"""Gives a walker a source that holds one pose.

SIMBICON follows no clip, but the bones that are not simulated play the source. The fingers, toes
and root motion of an unrelated action would spoil a walk, so one calm pose of it is held instead.
The ragdoll is still fitted to the action's motion, which shows how the joints hinge.
"""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...physics_core.capture.scale import leg_length
from ...physics_core.controllers import kind_of
from ...physics_core.fitting.body_frames import map_bones
from ...physics_core.maths import plane
from ...physics_core.maths.rotations import Array
from ...physics_core.skeleton import SIDES, Clip, Roles
from ..animation.playback import AT_REST, Playback, alone, source_playback
from ..animation.pose_sampling import Poses
from ..animation.timeline import Timeline
from ..baking.action import new_take_action
from ..baking.posed_rig import OBJECT
from ..host.limits import require_readable
from ..host.memory import Workload, require_memory
from ..rigs import stand_pose
from ..rigs.reader import Source, read_frames, read_rig
from ..rigs.regions import columns_of, region_bones
from ..settings import MAX_FRAME, Settings

_SQUARE_RAD = math.radians(30)
_AT_HOME_LEGS = 0.5

Channels = dict[str, Array]
"""Like `Poses.channels`, or one frame of them."""


class _Stand(NamedTuple):
    pose: Channels
    frame: int
    """The frame of the action on which to hold what is no transform, such as an IK switch."""
    hips_m: float
    """Their height, when the pose stands on the floor that the walk starts on."""
    fitting: Clip
    is_sure: bool
    """Whether it stands tall on two flat feet, and so shows its soles and its floor."""
    notices: tuple[str, ...] = ()


def read_character(
    armature: Any,
    settings: Settings,
    metres_per_unit: float | None = None,
    key_frames: tuple[int, int] | None = None,
) -> Source:
    """The source that a bake sits on: the motion itself, or for a walker one pose of it."""
    if kind_of(settings.controller).plays_clip:
        return read_rig(armature, settings, metres_per_unit, key_frames)
    first, last = key_frames or Timeline.of_scene().key_range(walk_frames(settings))
    frames = range(first, last + 1)
    require_readable(len(frames), len(armature.data.bones))
    acted = read_rig(armature, replace(settings, frames=None), metres_per_unit)
    duration_s, bones = len(frames) / acted.clip.rate_hz, len(acted.rig_poses.bones)
    workload = Workload(len(frames), bones, 0, duration_s, 1 + len(settings.others))
    require_memory("The bake", workload.need_bytes)

    playback, live = source_playback(armature, settings.action), settings.animated
    if live and acted.controls:
        notice = "A control rig's regions that are left as animated hold one pose in a walk."
        acted, live = replace(acted, notices=(*acted.notices, notice)), ()
    return _holding(armature, playback, acted, frames, live)


def walk_frames(settings: Settings) -> tuple[int, int]:
    """The range if there is one; or else so many seconds from the scene's start; or the scene's."""
    scene, seconds = bpy.context.scene, settings.walk.seconds
    if settings.frames is not None:
        return settings.frames
    first, last = scene.frame_start, scene.frame_end
    if seconds is not None:
        last = first + round(min(seconds * scene.render.fps / scene.render.fps_base, MAX_FRAME))
    return first, max(last, first + 1)


def held_on(armature: Any, playback: Playback, held: Source, frames: range) -> Source:
    """A walker's source on later frames, where it keeps its last pose."""
    assert held.held_frame is not None
    pose = {name: values[-1] for name, values in held.rig_poses.channels.items()}
    channels = _repeated(pose, len(frames))
    return _evaluated(armature, playback, held, frames, channels, held.held_frame)


def _holding(
    armature: Any, playback: Playback, acted: Source, frames: range, live: Iterable[str]
) -> Source:
    # Before the action's own first frame there may be a T-pose, somewhere else.
    start = max(frames[0], acted.frames[0])
    opening = read_frames(armature, playback, acted, range(start, start + 1))
    stand = _stand_in_action(acted, opening)
    if not stand.is_sure:
        stand = _stand_at_rest(armature, playback, acted, stand) or stand

    channels = _repeated(stand.pose, len(frames))
    if playing := columns_of(acted, (b for region in live for b in region_bones(acted, region))):
        played = read_frames(armature, playback, acted, frames).rig_poses
        channels = _with_columns(channels, played.channels, playing)
    held = _evaluated(armature, playback, acted, frames, channels, stand.frame)
    up_m = stand.hips_m - _hips_m(held.clip, acted.roles, 0)
    placed = stand_pose.moved(held.clip, acted.roles, *_stance(armature, opening), up_m)
    return replace(held, clip=placed, acted=stand.fitting, notices=(*held.notices, *stand.notices))


def _stand_in_action(acted: Source, opening: Source) -> _Stand:
    """The pose to stand in: the action's calmest, with flat toes and the roots as they start."""
    roles, poses = acted.roles, acted.rig_poses
    fitting = stand_pose.on_its_feet(acted.clip, roles)
    clip, bone_map = acted.clip, map_bones(acted.skeleton, fitting, roles)
    calmest = stand_pose.calmest_sample(clip, roles, bone_map)
    picks = np.full(len(poses.bones) + 1, calmest)
    for side, sample in zip(SIDES, stand_pose.flattest_samples(clip, roles, bone_map), strict=True):
        picks[columns_of(acted, acted.skeleton.descendants(roles[f"foot.{side}"]))] = sample
    pose = {name: values[picks, np.arange(len(picks))] for name, values in poses.channels.items()}
    roots = [*columns_of(acted, acted.skeleton.ancestors(roles["pelvis"])), OBJECT]
    for name, values in pose.items():
        values[roots] = opening.rig_poses.channels[name][0, roots]
    start = min(opening.frames[0] - acted.frames[0], len(poses.frames) - 1)
    hips_m = _hips_m(clip, roles, calmest) + stand_pose.rise_m(clip, roles, calmest, start)
    is_sure = stand_pose.is_at_ease(clip, roles, bone_map, calmest)
    return _Stand(pose, int(poses.frames[calmest]), hips_m, fitting, is_sure)


def _stand_at_rest(armature: Any, playback: Playback, acted: Source, best: _Stand) -> _Stand | None:
    """The rest pose with the action's arms, if that shows the soles and the floor better.

    A skin is modelled standing on its floor. A bare skeleton's rest pose is only a last resort.
    """
    roles, never = acted.roles, not stand_pose.stands(acted.clip, acted.roles).any()
    if acted.skin is None and not never:
        return None
    arms = columns_of(acted, (b for side in SIDES for b in region_bones(acted, f"arm.{side}")))
    pose = {name: np.tile(AT_REST[name], (len(v), 1)) for name, v in best.pose.items()}
    for name, values in pose.items():
        values[[*arms, OBJECT]] = best.pose[name][[*arms, OBJECT]]
    frames = range(acted.frames[0], acted.frames[1] + 1)
    channels = _with_columns(_repeated(pose, len(frames)), acted.rig_poses.channels, arms)
    rest = _evaluated(armature, playback, acted, frames, channels, best.frame).clip
    if not stand_pose.stands(rest, roles)[0]:
        return None
    hips_m = _hips_m(rest, roles, 0)
    elsewhere = not never and abs(best.hips_m - hips_m) > leg_length(rest, roles)
    notices = ("The character never stands in its action, so it walks from its rest pose.",)
    return _Stand(
        pose, best.frame, best.hips_m if elsewhere else hips_m, rest, True, notices * never
    )


def _hips_m(clip: Clip, roles: Roles, sample: int) -> float:
    return float(stand_pose.pair_m(clip, roles, "thigh")[sample, :, 2].mean())


def _repeated(pose: Channels, count: int) -> Channels:
    return {name: np.broadcast_to(values, (count, *values.shape)) for name, values in pose.items()}


def _with_columns(channels: Channels, others: Channels, columns: list[int]) -> Channels:
    mixed = {name: values.copy(order="C") for name, values in channels.items()}
    for name, values in mixed.items():
        values[:, columns] = others[name][:, columns]
    return mixed


def _evaluated(
    armature: Any,
    playback: Playback,
    acted: Source,
    frames: range,
    channels: Channels,
    held_frame: int,
) -> Source:
    """Blender plays these channels, so that constraints and a moving parent keep their effect."""
    wanted: Poses = replace(acted.rig_poses, frames=np.array(frames), channels=channels)
    draft = replace(acted, poses=wanted, control_poses=None, held_frame=held_frame)
    action = new_take_action(armature, playback, draft, {})
    try:
        held = read_frames(armature, alone(armature, action), acted, frames)
    finally:
        bpy.data.actions.remove(action)
    return replace(held, held_frame=held_frame)


def _stance(armature: Any, opening: Source) -> tuple[complex, complex]:
    """Where the hips are, and which way is right.

    A pose on the rig's own spot that is only a little askew, like many idles, counts as square.
    """
    clip, roles, names = opening.clip, opening.roles, opening.skeleton.names
    hips = complex(plane.flat(stand_pose.pair_m(clip, roles, "thigh")[0]).mean())
    heads = [(*armature.data.bones[names[roles[f"thigh.{s}"]]].head_local, 1) for s in SIDES]
    rest = plane.flat((heads @ opening.poses.world_from_object[0].T)[:, :3])
    rest, right = rest * opening.metres_per_unit, stand_pose.rightward(clip, roles)
    square = complex(rest[1] - rest[0])
    at_home = abs(hips - rest.mean()) < _AT_HOME_LEGS * leg_length(clip, roles)
    nearly = abs(cmath.phase(right * square.conjugate())) < _SQUARE_RAD
    on_its_side = abs(right) < 0.5
    return hips, square if square and (on_its_side or (at_home and nearly)) else right
