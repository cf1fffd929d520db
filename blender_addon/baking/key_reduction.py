"""Removes a take's keys as far as a tolerance allows, judged by where Blender puts the joints."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from ...physics_core.maths.rotations import Array, length
from ..animation.dense_fcurves import TransformCurves, dense_transforms, jumps_in
from ..animation.evaluation_scene import backdrop_of
from ..animation.fcurve_fitting import KeyFit
from ..animation.fcurves import curves_of, slot_for, write_handled_curves
from ..animation.playback import alone
from ..animation.pose_sampling import sample, staged
from ..report import KeyReduction

_FIRST_SHARE = 0.6
"""Of the tolerance, for each channel alone. Errors along a limb seldom add up in full."""
_NEAR = 0.85
_PATIENT_PASSES = 8


@dataclass(frozen=True)
class _Channel:
    curves: TransformCurves
    fit: KeyFit
    lever_m: float
    """Roughly how far a change of 1 moves a joint."""
    moved: Array
    """Flags the bones, or the prop, that it may move."""


def reduce_keys(
    owner: Any, take: Any, frames: Array, metres_per_unit: float, tolerance_mm: float
) -> KeyReduction:
    """Removes keys, moving no joint, bone tip or prop's corner by more than the tolerance."""
    before, tolerance_m = count_keys(owner, take), tolerance_mm / 1000
    wanted_m = _points(owner, take, frames) * metres_per_unit
    channels = [
        _channel(owner, curves, frames, wanted_m, metres_per_unit)
        for curves in dense_transforms(owner, take, frames)
    ]
    allowed_m = np.full((len(channels), len(frames)), _FIRST_SHARE * tolerance_m)
    errors_m = np.zeros(wanted_m.shape[:2])
    for done in count():
        changed = np.full(len(frames), done == 0)
        for channel, allowed in zip(channels, allowed_m, strict=True):
            fit, was = channel.fit, channel.fit.curve
            fit.refine(allowed / channel.lever_m)
            if done == 0:
                fit.prune(allowed / channel.lever_m)
            if done == 0 or fit.curve is not was:
                changed |= (fit.curve != was).any(axis=1)
                _write(take, channel, frames)
        if changed.any():
            got_m = _points(owner, take, frames[changed]) * metres_per_unit
            errors_m[changed] = length(got_m - wanted_m[changed]).max(axis=2)
        # Past that many passes every key is back, and only rounding is left.
        if errors_m.max() <= tolerance_m or done > 3 * _PATIENT_PASSES:
            break
        _tighten(allowed_m, channels, errors_m / tolerance_m)
        if done >= _PATIENT_PASSES:
            allowed_m /= 2
    return KeyReduction(before, count_keys(owner, take), tolerance_mm, float(errors_m.max()) * 1000)


def count_keys(owner: Any, action: Any) -> int:
    return sum(len(curve.keyframe_points) for curve in curves_of(action, slot_for(owner, action)))


def _tighten(allowed_m: Array, channels: list[_Channel], used: Array) -> None:
    """Allows less to the worst of the channels above each bone that strays, on those frames."""
    own_m = np.array([channel.fit.errors() * channel.lever_m for channel in channels])
    moved = np.array([channel.moved for channel in channels])
    for bone in np.flatnonzero((used > _NEAR).any(axis=0)):
        cells = np.ix_(moved[:, bone], used[:, bone] > _NEAR)
        allowed_m[cells] = np.minimum(allowed_m[cells], 0.6 * own_m[cells].max(axis=0, initial=0))


def _channel(
    owner: Any, curves: TransformCurves, frames: Array, points_m: Array, metres_per_unit: float
) -> _Channel:
    values = curves.values(frames)
    fit = KeyFit(values, jumps_in(values, curves.name))
    moved, scale = np.ones(points_m.shape[1], bool), 1.0
    pose_m = points_m[0]
    reach_m = float(length(np.ptp(pose_m, axis=(0, 1))))
    if (bone := curves.bone) is not None:
        scale = max(map(abs, (owner.matrix_world @ bone.matrix).to_scale()))
        if any(other.constraints for other in owner.pose.bones):
            reach_m /= 4  # A control may move any bone.
        else:
            moved = np.array([b == bone or bone in b.parent_recursive for b in owner.pose.bones])
            head_m = pose_m[owner.pose.bones.find(bone.name), 0]
            reach_m = float(length(pose_m[moved] - head_m).max())
    levers_m = {"location": scale * metres_per_unit, "rotation_quaternion": 2 * reach_m}
    return _Channel(curves, fit, max(levers_m.get(curves.name, reach_m), 1e-6), moved)


def _write(take: Any, channel: _Channel, frames: Array) -> None:
    curves, fit, keys = channel.curves, channel.fit, channel.fit.keys
    write_handled_curves(
        take,
        curves.path,
        curves.group,
        frames[keys],
        fit.values[keys],
        fit.slopes[keys],
        fit.jumps[keys],
    )


def _points(owner: Any, take: Any, frames: Array) -> Array:
    """World positions: (frames, bones, head and tip, 3), or a prop's (frames, 1, corners, 3)."""
    playback = alone(owner, take)
    if owner.type == "ARMATURE":
        with staged(owner, playback) as stage:
            poses = sample(stage, frames.tolist())
        index = {info.name: at for at, info in enumerate(poses.bones)}
        matrices = poses.world_from_bone()[:, [index[bone.name] for bone in owner.pose.bones]]
        heads, lengths = matrices[..., :3, 3], np.array([b.bone.length for b in owner.pose.bones])
        return np.stack([heads, heads + matrices[..., :3, 1] * lengths[:, None]], axis=2)
    corners = np.array(owner.bound_box)
    if not corners.any():
        corners = np.eye(3) * owner.empty_display_size
    with backdrop_of([owner], {owner: playback}) as backdrop:
        graphs = map(backdrop.at, frames.tolist())
        matrices = np.array([np.array(backdrop.evaluated(owner, g).matrix_world) for g in graphs])
    return (corners @ matrices[:, :3, :3].swapaxes(1, 2) + matrices[:, None, :3, 3])[:, None]
