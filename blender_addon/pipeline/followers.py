"""Armatures that are keyed like a part of a character, as a face's may be, and so stay with it."""

from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np

from ...physics_core.maths import rotations as rot
from ...physics_core.skeleton import Clip, is_humanoid
from ..animation.evaluation_scene import followed_by
from ..animation.playback import alone, source_playback
from ..baking.action import bake, live_constraints
from ..baking.posing import pose_as
from ..rigs.reader import Source, read_follower, read_frames

_GLANCE_FRAMES, _SAME_M, _SAME_RAD = 8, 0.01, 0.05


def followers_of(armature: Any, source: Source) -> Iterator[Any]:
    """Those whose top bone is on one of its own throughout, and which have no legs."""
    if source.held_frame is not None or not is_humanoid(source.roles):
        return
    first, last = source.frames
    frames = range(first, last + 1, -(-(last - first) // _GLANCE_FRAMES))
    legs = {source.roles["foot.L"], source.roles["foot.R"]}
    for other in bpy.context.scene.objects:
        if other.type != "ARMATURE" or armature in followed_by(other) or not other.data.bones:
            continue
        playback = source_playback(other, None)
        if not playback.action or other.library or any(map(live_constraints, other.pose.bones)):
            continue
        own = read_follower(other, playback, source, frames)
        led = read_frames(armature, source_playback(armature, None), source, frames)
        matches = _matches(own.clip, led.clip)
        if len(matches) > 1 and legs.isdisjoint(matches.values()):
            yield other


def bake_follower(follower: Any, armature: Any, take: Any, source: Source) -> Any:
    """A new action, in which its bones are on those of the character's take."""
    first, last = map(round, take.frame_range)
    frames, playback = range(first, last + 1), source_playback(follower, None)
    own = read_follower(follower, playback, source, frames)
    before, after = (
        read_frames(armature, played, source, frames).clip
        for played in (source_playback(armature, None), alone(armature, take))
    )
    matches = _matches(own.clip, before)
    bones, leaders = list(matches), list(matches.values())
    rotations, positions_m = own.clip.rotations.copy(), own.clip.positions_m.copy()
    turns = after.rotations[:, leaders] @ rot.inverse(before.rotations[:, leaders])
    rotations[:, bones] = turns @ rotations[:, bones]
    offsets_m = rot.rotate(turns, positions_m[:, bones] - before.positions_m[:, leaders])
    positions_m[:, bones] = after.positions_m[:, leaders] + offsets_m
    return bake(follower, playback, own, pose_as(own, Clip(1.0, rotations, positions_m), bones))


def _matches(own: Clip, other: Clip) -> dict[int, int]:
    """Each bone that stays on one of the other's, and turns with it."""
    own, other, found = own.glanced(), other.glanced(), {}
    for bone in range(own.positions_m.shape[1]):
        gaps_m = rot.length(other.positions_m - own.positions_m[:, bone, None]).max(axis=0)
        seen = rot.inverse(other.rotations) @ own.rotations[:, bone, None]
        misses = np.maximum(gaps_m / _SAME_M, np.ptp(seen, axis=0).max(axis=(1, 2)) / _SAME_RAD)
        if misses.min() < 1:
            found[bone] = int(misses.argmin())
    return found
