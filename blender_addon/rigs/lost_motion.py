"""Finds motion that a rig was given but does not play, which would make a still or wrong take."""

from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import Any

import numpy as np

from ...physics_core.errors import InputError, require
from ..animation.evaluation_scene import followed_by
from ..animation.fcurves import active_action, curves_of
from ..animation.playback import AT_REST, Playback, live_strips
from ..animation.rotation_channels import rotation_channel
from ..scene.solids import listed
from .reader import Source, motion_range

_STILL_M = 1e-5
_MODES = {
    "rotation_quaternion": "Quaternion",
    "rotation_euler": "Euler",
    "rotation_axis_angle": "Axis Angle",
}


def require_playable(armature: Any, playback: Playback) -> None:
    """Linked data may be a placeholder for what is missing, and cannot be changed from here."""
    strips = live_strips(armature) if playback.use_nla else []
    blocks = [playback.action, *(strip.action for strip in strips)]
    for mover in _movers(armature):
        blocks += [mover, mover.data, None if mover == armature else active_action(mover)]
        blocks.append(mover.override_library and mover.override_library.reference)
    for block in blocks:
        if block and block.is_missing and block.library:
            raise InputError(
                f'"{block.name}" is missing from the library '
                f'"{PureWindowsPath(block.library.filepath).name}"; put that file back, or find it '
                "with Relocate in the Outliner's Blender File view."
            )
    require(
        armature.data.pose_position == "POSE" or armature.data.library is None,
        f'The linked armature of "{armature.name}" is in Rest Position, where no action plays; '
        "switch it to Pose Position in its own file.",
    )


def require_running_drivers(armature: Any, source: Source) -> None:
    """Blender skips a Python driver that it does not trust, and leaves its channel as it was."""
    idle = tuple(bone.path_from_id() for bone in _idle_bones(armature, source))
    for mover in _movers(armature):
        for curve in mover.animation_data.drivers if mover.animation_data else ():
            path, driver = curve.data_path, curve.driver
            moves = path.rpartition(".")[2] in AT_REST or "constraints[" in path or path[-1] == "]"
            blocked = not (curve.mute or driver.is_valid or driver.is_simple_expression)
            require(
                not (moves and blocked) or (mover == armature and path.startswith(idle)),
                f'The Python driver on {path} of "{mover.name}" is blocked or fails, so its motion '
                "is missing; let it run in Blender, and for the command line bake it to keys.",
            )


def motion_notices(armature: Any, playback: Playback, source: Source, leads: bool) -> Iterator[str]:
    """Raises if most of the motion is lost. Only the one that `leads` chose the range."""
    yield from _unplayed_rotations(armature, playback, source)
    keyed, (first, last) = motion_range(armature, playback), source.frames
    if not leads or keyed is None or (keyed[0] <= first and last <= keyed[1]):
        return
    (start, end), shown = source.timeline.range(keyed), source.clock.frames
    frames, joints_m = source.poses.frames, source.clip.positions_m
    beyond = joints_m[frames <= keyed[0]], joints_m[frames >= keyed[1]]
    if any(len(part) and np.ptp(part, axis=0).max() > _STILL_M for part in beyond):
        return  # A modifier, a driver or a parent carries it on.
    require(
        first < keyed[1] and last > keyed[0],
        f"The range {shown[0]}:{shown[1]} is outside the clip's frames {start}:{end}; "
        "choose frames inside them.",
    )
    yield f"The clip has only frames {start}:{end}, so outside them the source holds its pose."


def _unplayed_rotations(armature: Any, playback: Playback, source: Source) -> Iterator[str]:
    """Keys of one rotation mode do nothing to a bone that is in another."""
    strips = live_strips(armature) if playback.use_nla else []
    curves = [c for s in strips for c in curves_of(s.action, _slot_of(s))]
    curves += curves_of(playback.action, playback.slot)
    keyed = {curve.data_path for curve in curves if len(curve.keyframe_points) > 1}
    idle, playing, unplayed = set(_idle_bones(armature, source)), 0, {}
    for bone in (bone for bone in armature.pose.bones if bone not in idle):
        channels = [name for name in _MODES if bone.path_from_id(name) in keyed]
        if rotation_channel(bone.rotation_mode) in channels:
            playing += 1
        elif channels:
            unplayed[bone] = _MODES[channels[0]]
    if unplayed:
        mode = next(iter(unplayed.values()))
        sentence = (
            f"The {mode} keys of {listed(unplayed)} do nothing, because those bones are in another "
            f"rotation mode; set their Rotation Mode to {mode}."
        )
        require(len(unplayed) < playing, sentence)
        yield sentence


def _slot_of(strip: Any) -> str:
    slot = getattr(strip, "action_slot", None)
    return slot.identifier if slot else ""


def _movers(armature: Any) -> set[Any]:
    """The armature, and the objects that it or its bones follow."""
    constraints = (c for bone in armature.pose.bones for c in bone.constraints if c.enabled)
    targets = {getattr(constraint, "target", None) for constraint in constraints} - {None}
    return {mover for target in {armature, *targets} for mover in followed_by(target)}


def _idle_bones(armature: Any, source: Source) -> list[Any]:
    """The bones that cannot move the body, such as a face's."""
    bones, skeleton = armature.pose.bones, source.skeleton
    moving = {skeleton.names[bone] for bone in source.roles.values()}
    moving |= {getattr(c, "subtarget", "") for bone in bones for c in bone.constraints}
    lines = ((bones[name], *bones[name].parent_recursive) for name in moving if name in bones)
    moving = {bone.name for line in lines for bone in line}
    return [bone for bone in bones if bone.name not in moving]
