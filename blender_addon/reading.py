"""Turns an armature's evaluated motion into the core's data: metres, world space, Z up."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np

from ..physics_core.errors import InputError
from ..physics_core.lead_in import lead_in_samples
from ..physics_core.roles import find_roles
from ..physics_core.rotations import Array, length
from ..physics_core.scale import infer_metres_per_unit, leg_length, mistaken_up
from ..physics_core.skeleton import Clip, Roles, Skeleton, Skin
from ..physics_core.tempo import fitting_speed
from .curves import curves_of
from .limits import require_readable
from .playback import AT_REST, Playback, alone, live_strips, require_switchable, source_playback
from .sampling import Poses, rotation_part, sample, staged
from .settings import Settings, whole_frames
from .skinning import read_skin


class LyingDownError(InputError):
    """The figure stands along another axis than +Z."""

    def __init__(self, armature: str, up: Array) -> None:
        index = int(np.abs(up).argmax())
        self.up = up
        self.axis = ("+" if up[index] > 0 else "-") + "XYZ"[index]
        super().__init__(
            f'"{armature}" stands along {self.axis}, not +Z; rotate it upright, '
            "or set the floor's height if it is meant to lie there."
        )


@dataclass(frozen=True)
class Source:
    """A rig and its motion. Holds nothing of Blender's, so it outlives any edit."""

    skeleton: Skeleton
    clip: Clip
    roles: Roles
    skin: Skin | None
    metres_per_unit: float
    poses: Poses
    """The same motion as Blender has it, for baking."""
    notices: tuple[str, ...]

    @property
    def frames(self) -> tuple[int, int]:
        return int(self.poses.frames[0]), int(self.poses.frames[-1])


def require_rig(armature: Any) -> None:
    if armature is None or armature.type != "ARMATURE":
        raise InputError("No armature is active; select the character's armature.")
    if not armature.data.bones:
        raise InputError(f'"{armature.name}" has no bones; use a rigged character.')
    require_switchable(armature)


def read_rig(armature: Any, settings: Settings, metres_per_unit: float | None = None) -> Source:
    """Samples the source motion on every frame of the range, leaving the scene as it was."""
    require_rig(armature)
    scene = bpy.context.scene
    playback = source_playback(armature, settings.action)
    first, last = settings.frames or _natural_range(armature, playback)
    require_readable(last - first + 1, len(armature.data.bones))
    _require_finite_keys(playback)
    rate_hz = scene.render.fps / scene.render.fps_base / settings.time_scale
    notices = []

    with staged(armature, playback) as stage:
        poses = sample(stage, range(first, last + 1))
        _require_finite_poses(poses)
        lengths = np.array([stage.rig.data.bones[info.name].length for info in poses.bones])
        skeleton, clip = _convert(poses, lengths, rate_hz, 1.0)
        roles = find_roles(skeleton, clip, dict(settings.bones))
        _require_unflattened(poses, clip, roles)
        if settings.floor_z is None and (up := mistaken_up(clip, roles)) is not None:
            raise LyingDownError(armature.name, up)
        if settings.frames is None and (skipped := lead_in_samples(clip, roles)):
            poses = poses.skip(skipped)
            notices.append(
                f"The clip starts with a T-pose, so the take starts on frame {first + skipped}."
            )

        leg_units = leg_length(clip, roles)
        if metres_per_unit is None and settings.leg_m is not None:
            metres_per_unit = settings.leg_m / leg_units
        if metres_per_unit is None:
            metres_per_unit = infer_metres_per_unit(leg_units, scene.unit_settings.scale_length)
        skin = read_skin(armature, stage, poses, metres_per_unit)
    skeleton, clip = _convert(poses, lengths, rate_hz, metres_per_unit)
    if speed := fitting_speed(clip, roles):
        notices.append(
            f"The steps are too slow for gravity at {rate_hz:g} fps; the clip would fit at about "
            f"{speed:.0f}× its speed, or {speed * rate_hz:.0f} fps, "
            f"which a Time Scale of {settings.time_scale / speed:.2g} gives."
        )
    return Source(skeleton, clip, roles, skin, metres_per_unit, poses, tuple(notices))


def read_action(armature: Any, action: Any, source: Source) -> Clip:
    """Another action on the same rig, over its own frames, at the source's rate and scale."""
    playback = alone(armature, action)
    first, last = whole_frames(*_keyed_range(playback) or (0, 0))
    if first >= last:
        raise InputError(f'The action "{action.name}" is a single pose; choose one that moves.')
    require_readable(last - first + 1, len(armature.data.bones))
    _require_finite_keys(playback)
    with staged(armature, playback) as stage:
        poses = sample(stage, range(first, last + 1))
    # Whatever carries the object belongs to the shot's frames, so it is held as on the first.
    start = source.poses
    world_from_object = start.world_from_object[:1]
    if any(curve.data_path in AT_REST for curve in curves_of(action, playback.slot)):
        world_from_parent = world_from_object @ np.linalg.pinv(start.parent_from_object[:1])
        world_from_object = world_from_parent @ poses.parent_from_object
    poses = replace(poses, world_from_object=world_from_object)
    _require_finite_poses(poses)
    _, clip = _convert(
        poses, np.zeros(len(poses.bones)), source.clip.rate_hz, source.metres_per_unit
    )
    _require_unflattened(poses, clip, source.roles)
    skipped = lead_in_samples(clip, source.roles)
    return Clip(clip.rate_hz, clip.rotations[skipped:], clip.positions_m[skipped:])


def _keyed_range(playback: Playback) -> tuple[float, float] | None:
    """The action's frames, less any that only keys on Poise's own settings add."""
    action = playback.action
    if action is None:
        return None
    curves = curves_of(action, playback.slot)
    motion = [curve for curve in curves if not curve.data_path.startswith("poise.")]
    if action.use_frame_range or len(motion) == len(curves):
        return tuple(action.frame_range)
    spans = [curve.range()[:] for curve in motion if curve.keyframe_points]
    return (np.min(spans), np.max(spans)) if spans else None


def _natural_range(armature: Any, playback: Playback) -> tuple[int, int]:
    """The frames that have motion; the scene's when there is only a pose."""
    strips = live_strips(armature) if playback.use_nla else []
    spans = [(strip.frame_start, strip.frame_end) for strip in strips]
    if keyed := _keyed_range(playback):
        spans.append(keyed)
    first, last = whole_frames(np.min(spans), np.max(spans)) if spans else (0, 0)
    if first < last:
        return first, last
    scene = bpy.context.scene
    return scene.frame_start, max(scene.frame_end, scene.frame_start + 1)


def _require_finite_keys(playback: Playback) -> None:
    """Blender clamps some broken keys to huge numbers, so they are caught before it can."""
    for curve in curves_of(playback.action, playback.slot) if playback.action else ():
        keys = np.empty(2 * len(curve.keyframe_points), np.float32)
        curve.keyframe_points.foreach_get("co", keys)
        if (broken := ~(np.abs(keys) < 1e30)).any():
            raise InputError(
                f"{curve.data_path} has a key that is not a number on frame "
                f"{keys[broken.argmax() // 2 * 2]:g}; repair or delete that key."
            )


def _require_finite_poses(poses: Poses) -> None:
    finite = np.isfinite(poses.object_from_bone).all(axis=(2, 3))
    finite &= np.isfinite(poses.world_from_object).all(axis=(1, 2))[:, None]
    if not finite.all():
        at, bone = np.argwhere(~finite)[0]
        raise InputError(
            f'The pose of "{poses.bones[bone].name}" is not a number on frame {poses.frames[at]}; '
            "repair its keys, drivers or constraints."
        )


def _require_unflattened(poses: Poses, clip: Clip, roles: Roles) -> None:
    for bone in roles.values():
        if (flat := length(clip.rotations[:, bone, :, 0]) < 0.5).any():
            raise InputError(
                f'The bone "{poses.bones[bone].name}" is scaled to zero on frame '
                f"{poses.frames[flat.argmax()]}; give it a size, or choose another bone."
            )


def _convert(
    poses: Poses, bone_lengths: Array, rate_hz: float, metres_per_unit: float
) -> tuple[Skeleton, Clip]:
    world_from_bone = poses.world_from_bone()
    tails = np.zeros((len(poses.bones), 3))
    tails[:, 1] = bone_lengths * length(world_from_bone[0, :, :3, 1]) * metres_per_unit
    names, parents = zip(*((info.name, info.parent) for info in poses.bones), strict=True)
    positions_m = world_from_bone[..., :3, 3] * metres_per_unit
    return Skeleton(names, parents, tails), Clip(
        rate_hz, rotation_part(world_from_bone), positions_m
    )
