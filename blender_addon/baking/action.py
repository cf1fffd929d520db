"""Writes a solved take as a new action, and checks that the rig really plays it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np

from ...physics_core.errors import InputError, require
from ...physics_core.maths.rotations import inverse, length, rotate
from ..animation.fcurves import curves_of, freeze_curves, new_action, slot_for, write_curves
from ..animation.playback import AT_REST, Playback, alone, cut_from_source, is_layered, mark_take
from ..animation.pose_sampling import rotation_part, sample, staged
from ..animation.rotation_channels import rotation_channel
from ..rigs.control_inference import overruled
from ..rigs.control_rig import Switch
from ..rigs.reader import Source
from .posed_rig import OBJECT, Values
from .posing import Posing

TOLERANCE_M = 0.005
TOLERANCE_RAD = 0.02
_CHECKED_FRAMES = 32
_STILL = 1e-6


def bake(armature: Any, playback: Playback, source: Source, posing: Posing) -> Any:
    """A new action that reproduces the take alone. It is not assigned, and a failure removes it."""
    action = new_take_action(armature, playback, source, posing.values)
    with removed_on_failure(action):
        _require_faithful(armature, action, source, posing)
    return action


def new_take_action(
    armature: Any,
    playback: Playback,
    source: Source,
    values: Values,
    switches: Mapping[str, Switch] | None = None,
) -> Any:
    """An action that plays the source, except for these values and switches, given by path."""
    action = copy_for_take(armature, playback, source.frames)
    with removed_on_failure(action):
        if source.held_frame is not None:
            freeze_curves(action, slot_for(armature, action), source.held_frame, source.frames[0])
        held: dict[str, Any] = _write(action, armature, source, values)
        for path, (in_source, value) in (switches or {}).items():
            held[path] = in_source
            write_curves(action, path, "Switches", np.array(source.frames), np.full((2, 1), value))
        mark_take(action, playback, held)
    return action


def copy_for_take(owner: Any, playback: Playback, frames: tuple[int, int]) -> Any:
    """A copy keeps the sparse keys of fingers and faces, and curves that are no transforms."""
    name = f"{playback.action.name if playback.action else owner.name} Poise"
    layered = playback.use_nla and is_layered(owner)
    action = new_action(name, None if layered else playback.action, playback.slot, owner.name)
    action.use_fake_user, action.use_frame_range, action.use_cyclic = True, True, False
    action.frame_range = frames
    return action


@contextmanager
def removed_on_failure(action: Any) -> Iterator[None]:
    try:
        yield
    except BaseException:
        bpy.data.actions.remove(action)
        raise


def require_keyable(armature: Any, source: Source, bones: Iterable[int]) -> None:
    """Raises, before any time is spent simulating, if a constraint would overrule the keys."""
    for name in (source.skeleton.names[bone] for bone in bones):
        if source.controls:
            require(name not in source.controls.refusals, source.controls.refusals.get(name, ""))
            continue
        for constraint in live_constraints(armature.pose.bones[name]):
            if not constraint.type.startswith("LIMIT_"):
                raise overruled(name, constraint)


def _write(action: Any, armature: Any, source: Source, solved: Values) -> dict[str, list[float]]:
    """Keys all that the copied curves would get wrong; returns the held values that it covers."""
    poses, skeleton = source.rig_poses, source.skeleton
    copied = curves_of(action, slot_for(armature, action))
    keyed = {(c.data_path, c.array_index) for c in copied if not c.mute and not c.is_empty}
    # Root motion has to stop where the take does.
    above = {skeleton.names[bone] for bone in skeleton.ancestors(source.roles["pelvis"])}
    carriers = {OBJECT, *(at for at, info in enumerate(poses.bones) if info.name in above)}
    owners = [armature.pose.bones[info.name] for info in poses.bones]
    held, holds_pose = {}, source.held_frame is not None
    for index, owner in (*enumerate(owners), (OBJECT, armature)):
        for channel in ("location", rotation_channel(owner.rotation_mode), "scale"):
            path, values = owner.path_from_id(channel), poses.channels[channel][:, index]
            has_curves = [(path, component) in keyed for component in range(values.shape[1])]
            moves = np.ptp(values, axis=0).max() > _STILL
            posed = index != OBJECT and np.abs(values - AT_REST[channel]).max() > _STILL
            # A held pose is made of several frames, and the NLA may have placed the object.
            unsure = any(has_curves) or moves or (index == OBJECT and is_layered(armature))
            if (index, channel) in solved:
                keys = solved[index, channel]
            elif (
                (moves and index in carriers)
                or (posed and not all(has_curves))
                or (holds_pose and unsure)
            ):
                keys = values if moves else values[:1]
            else:
                continue
            if not all(has_curves) and (index == OBJECT or (values[0] != AT_REST[channel]).any()):
                held[path] = values[0].tolist()
            group = "Object Transforms" if index == OBJECT else owner.name
            write_curves(action, path, group, poses.frames[: len(keys)], keys)
    return held


def _require_faithful(armature: Any, action: Any, source: Source, posing: Posing) -> None:
    poses = source.poses
    picks = np.unique(np.linspace(0, len(poses.frames) - 1, _CHECKED_FRAMES).astype(int))
    with cut_from_source(action), staged(armature, alone(armature, action)) as stage:
        played = sample(stage, poses.frames[picks].tolist()).object_from_bone
    metres_from_object = poses.world_from_object[picks, :3, :3] * source.metres_per_unit
    for bone, solved in sorted(posing.object_from_bone.items()):
        wanted, got = solved[picks], played[:, bone]
        gap_m = length(rotate(metres_from_object, (wanted - got)[:, :3, 3])).max()
        turn = np.abs(inverse(rotation_part(wanted)) @ rotation_part(got) - np.eye(3)).max()
        if gap_m < TOLERANCE_M and turn < TOLERANCE_RAD:
            continue
        astray = armature.pose.bones[poses.bones[bone].name]
        for suspect in (astray, *astray.parent_recursive, *astray.children_recursive):
            for constraint in live_constraints(suspect):
                raise overruled(suspect.name, constraint)
        raise InputError(
            f'The bone "{astray.name}" does not follow its keys; remove any driver or '
            "constraint that moves it or its parents, and simulate again."
        )


def live_constraints(bone: Any) -> list[Any]:
    return [c for c in bone.constraints if c.enabled and c.is_valid and c.influence > 0]
