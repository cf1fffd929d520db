"""Gives a walker a source that holds one pose.

SIMBICON follows no clip, but the bones that are not simulated play the source. The fingers, toes
and root motion of an unrelated action would spoil a walk, so one calm pose of it is held instead.
The ragdoll is still fitted to the whole action, which shows the hinges and the soles best.
"""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ..physics_core import plane
from ..physics_core.axes import map_bones
from ..physics_core.scale import leg_length
from ..physics_core.skeleton import SIDES
from . import standing
from .baking import new_take_action
from .limits import require_readable
from .memory import Workload, require_memory
from .playback import AT_REST, Playback, alone, source_playback
from .reading import Source, read_frames, read_rig
from .sampling import Poses
from .settings import MAX_FRAME, Settings

_SQUARE_RAD = math.radians(30)
_AT_HOME_LEGS = 0.5


def read_character(
    armature: Any, settings: Settings, metres_per_unit: float | None = None
) -> Source:
    """The source that a bake sits on: the motion itself, or for a walker one pose of it."""
    if settings.controller != "simbicon":
        return read_rig(armature, settings, metres_per_unit)
    first, last = walk_frames(settings)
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
    if not standing.stands(acted.clip, acted.roles).any():
        rest = _resting(armature, playback, acted, frames)
        if standing.stands(rest.clip, rest.roles)[0]:
            notice = "The character never stands in its action, so it walks from its rest pose."
            return replace(rest, notices=(*rest.notices, notice))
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


def _holding(
    armature: Any, playback: Playback, acted: Source, frames: range, live: Iterable[str]
) -> Source:
    clip, roles, poses = acted.clip, acted.roles, acted.rig_poses
    bone_map = map_bones(acted.skeleton, clip, roles)
    calmest = standing.calmest_sample(clip, roles, bone_map)
    # Before the action's own first frame there may be a T-pose, somewhere else.
    start = max(frames[0], acted.frames[0])
    opening = read_frames(armature, playback, acted, range(start, start + 1))

    picks = np.full(len(poses.bones) + 1, calmest)
    for side, sample in zip(SIDES, standing.flattest_samples(clip, roles, bone_map), strict=True):
        picks[_columns(acted, _below(acted, roles[f"foot.{side}"]))] = sample
    pose = {name: values[picks, np.arange(len(picks))] for name, values in poses.channels.items()}
    roots = [*_columns(acted, acted.skeleton.ancestors(roles["pelvis"])), -1]
    for name, values in pose.items():
        values[roots] = opening.rig_poses.channels[name][0, roots]
    channels = {name: np.broadcast_to(v, (len(frames), *v.shape)) for name, v in pose.items()}
    if playing := _columns(acted, (b for region in live for b in _bones_of(acted, region))):
        played = read_frames(armature, playback, acted, frames).rig_poses
        channels = {name: values.copy(order="C") for name, values in channels.items()}
        for name, values in channels.items():
            values[:, playing] = played.channels[name][:, playing]
    held = _evaluated(armature, playback, acted, frames, channels, int(poses.frames[calmest]))

    # The roots have moved the pose, so its height is taken from where it was in the action.
    at = min(start - acted.frames[0], len(poses.frames) - 1)
    hips_m, held_hips_m = (standing.pair_m(c, roles, "thigh")[..., 2] for c in (clip, held.clip))
    up_m = (
        hips_m[calmest].mean() + standing.rise_m(clip, roles, calmest, at) - held_hips_m[0].mean()
    )
    placed = standing.moved(held.clip, roles, *_stance(armature, opening), up_m)
    return replace(held, clip=placed, acted=clip)


def _resting(armature: Any, playback: Playback, acted: Source, frames: range) -> Source:
    channels = {}
    for name, values in acted.rig_poses.channels.items():
        pose = values[0].copy()
        pose[:-1] = AT_REST[name]
        channels[name] = np.broadcast_to(pose, (len(frames), *pose.shape))
    return _evaluated(armature, playback, acted, frames, channels, acted.frames[0])


def _evaluated(
    armature: Any,
    playback: Playback,
    acted: Source,
    frames: range,
    channels: dict[str, Any],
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
    hips = complex(plane.flat(standing.pair_m(clip, roles, "thigh")[0]).mean())
    heads = [(*armature.data.bones[names[roles[f"thigh.{s}"]]].head_local, 1) for s in SIDES]
    rest = plane.flat((heads @ opening.poses.world_from_object[0].T)[:, :3])
    rest, right = rest * opening.metres_per_unit, standing.rightward(clip, roles)
    square = complex(rest[1] - rest[0])
    at_home = abs(hips - rest.mean()) < _AT_HOME_LEGS * leg_length(clip, roles)
    nearly = abs(cmath.phase(right * square.conjugate())) < _SQUARE_RAD
    on_its_side = abs(right) < 0.5
    return hips, square if square and (on_its_side or (at_home and nearly)) else right


def _bones_of(source: Source, region: str) -> Iterator[int]:
    """Those that play on when a region is left as animated."""
    roles, above = source.roles, source.skeleton.ancestors
    part, _, side = region.partition(".")
    if part == "spine":
        pelvis = roles["pelvis"]
        yield from {roles["chest"], *above(roles["chest"])} - {pelvis, *above(pelvis)}
    elif part != "leg":
        end = roles[f"upper_arm.{side}" if side else "head"]
        yield from {end, *above(end)} - {roles["chest"], *above(roles["chest"])}
        yield from _below(source, end)


def _below(source: Source, top: int) -> Iterator[int]:
    for child in source.skeleton.children(top):
        yield child
        yield from _below(source, child)


def _columns(source: Source, bones: Iterable[int]) -> list[int]:
    """The places of the skeleton's bones among those that an action keys."""
    names = {source.skeleton.names[bone] for bone in bones}
    return [at for at, info in enumerate(source.rig_poses.bones) if info.name in names]
