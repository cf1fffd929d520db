"""Plays a source at a take's own pace, for the bones that are not simulated."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ...physics_core.maths import rotations as rot
from ...physics_core.maths.rotations import Array
from ..animation.playback import Playback, alone
from ..animation.pose_sampling import Poses, sample, staged
from ..animation.rotation_channels import rotation_channel, to_matrices, to_values
from ..rigs.reader import Source
from .action import new_take_action
from .posing import changed_channels

_SAME_FRAME = 1e-4


def retime(armature: Any, playback: Playback, source: Source, times_s: Array) -> Source:
    """The source with the poses that it has at these times, one for each of its frames.

    The channels are blended here, since Blender's own in-betweens of an Euler angle that wraps
    are wild. Blender then evaluates them, so constraints and a moving parent keep the scene's time.
    """
    poses = source.rig_poses
    at = np.clip(times_s * source.clip.rate_hz, 0, len(poses.frames) - 1)
    at = np.where(np.abs(at - at.round()) < _SAME_FRAME, at.round(), at)
    owners = [*(armature.pose.bones[info.name] for info in poses.bones), armature]
    channels = {name: values.copy(order="C") for name, values in poses.channels.items()}
    for index, owner in enumerate(owners):
        for name in ("location", rotation_channel(owner.rotation_mode), "scale"):
            values = poses.channels[name][:, index]
            if np.ptp(values, axis=0).any():
                mode = owner.rotation_mode if name.startswith("rotation") else None
                channels[name][:, index] = _blended(values, at, mode)
    changed = changed_channels(poses, replace(poses, channels=channels))
    if not changed:
        return source

    # Until the first hit the pace is the source's own, so those frames are known.
    first = int((at != np.arange(len(at))).argmax())
    action = new_take_action(armature, playback, source, changed)
    try:
        with staged(armature, alone(armature, action)) as stage:
            late = sample(stage, poses.frames[first:].tolist(), {info.name for info in poses.bones})
    finally:
        bpy.data.actions.remove(action)
    paced = _ending_with(replace(poses, channels=channels), late)
    if source.controls:
        return replace(source, poses=source.controls.joint_poses(paced), control_poses=paced)
    return replace(source, poses=paced)


def _ending_with(poses: Poses, late: Poses) -> Poses:
    """The poses, with their last frames replaced."""

    def joined(whole: Array, end: Array) -> Array:
        return np.concatenate([whole[: -len(end)], end])

    return replace(
        poses,
        world_from_object=joined(poses.world_from_object, late.world_from_object),
        parent_from_object=joined(poses.parent_from_object, late.parent_from_object),
        object_from_bone=joined(poses.object_from_bone, late.object_from_bone),
        channels={name: joined(poses.channels[name], end) for name, end in late.channels.items()},
    )


def _blended(values: Array, at: Array, rotation_mode: str | None) -> Array:
    """A channel at fractional sample numbers."""
    before = np.minimum(at.astype(int), len(values) - 2)
    share = (at - before)[:, None]
    if rotation_mode is None:
        return values[before] + share * (values[before + 1] - values[before])
    turns = to_matrices(values, rotation_mode)
    steps = rot.to_vector(rot.inverse(turns[before]) @ turns[before + 1])
    return to_values(turns[before] @ rot.from_vector(share * steps), rotation_mode, values[0])
