"""Turns an armature's evaluated motion into the core's data: metres, world space, Z up."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import bpy
import numpy as np

from ...physics_core.capture.calibration_pose import lead_in_samples
from ...physics_core.capture.scale import infer_metres_per_unit, leg_length
from ...physics_core.capture.slow_motion import natural_rate_hz
from ...physics_core.controllers import kind_of
from ...physics_core.creatures import find_any_roles
from ...physics_core.errors import InputError
from ...physics_core.maths.rotations import Array, length
from ...physics_core.roles.attachments import with_limbs_joined
from ...physics_core.skeleton import ROLES, Clip, Roles, Skeleton, Skin, is_humanoid
from ..animation.fcurves import curves_of
from ..animation.playback import (
    AT_REST,
    Playback,
    alone,
    is_layered,
    live_strips,
    require_switchable,
    source_playback,
)
from ..animation.pose_sampling import Poses, RigStage, rotation_part, sample, staged
from ..animation.timeline import Clock, Timeline, is_rate_suspect
from ..host.limits import require_readable
from ..host.memory import Workload, require_memory
from ..scene.gravity import scene_gravity
from ..settings import Settings, whole_frames
from .control_inference import deforming_tree, infer_controls
from .control_rig import ControlRig
from .rigify import describe_rigify, is_rigify_human
from .skinning import read_skin
from .validation import (
    require_finite_keys,
    require_finite_poses,
    require_limbs,
    require_two_legs,
    require_unflattened,
    require_upright,
)

_GLANCE_SAMPLES = 60
_POSES_AT_ONCE = 100_000
_TEMPO_SAMPLES = 600
"""Enough to tell the pace of a clip by."""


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
    timeline: Timeline
    time_scale: float
    controls: ControlRig | None = None
    """With it, the skeleton and the poses are only those of the rig's joints."""
    control_poses: Poses | None = None
    held_frame: int | None = None
    """Set for a walker, whose source holds the pose that the action has on this frame."""
    acted: Clip | None = None
    """What the ragdoll is fitted to, if not `clip`."""
    added_frames: int = 0
    """How many of its last frames are there only because the take settles on them."""
    is_repaired: bool = False
    """If so, `clip` is no longer what `poses` have."""

    @property
    def fitting_clip(self) -> Clip:
        """The motion that shows the rig's hinges and soles best."""
        return self.acted or self.clip

    @property
    def rig_poses(self) -> Poses:
        """The poses of the bones that an action keys."""
        return self.control_poses or self.poses

    @property
    def frames(self) -> tuple[int, int]:
        """The first and last key frames."""
        return int(self.poses.frames[0]), int(self.poses.frames[-1])

    @property
    def clock(self) -> Clock:
        return Clock(self.timeline, self.frames, self.time_scale)


def require_rig(armature: Any) -> None:
    if armature is None or armature.type != "ARMATURE":
        raise InputError("No armature is active; select the character's armature.")
    if not armature.data.bones:
        raise InputError(f'"{armature.name}" has no bones; use a rigged character.')
    require_switchable(armature)


def read_rig(
    armature: Any,
    settings: Settings,
    metres_per_unit: float | None = None,
    key_frames: tuple[int, int] | None = None,
) -> Source:
    """Samples the source motion on every frame of the range, leaving the scene as it was.

    A further character is given the scale and the key frames of the first.
    """
    require_rig(armature)
    scene, timeline = bpy.context.scene, Timeline.of_scene()
    playback = source_playback(armature, settings.action)
    asked = key_frames or (settings.frames and timeline.key_range(settings.frames))
    first, last = asked or _natural_range(armature, playback, settings.loop)
    require_readable(last - first + 1, len(armature.data.bones))
    require_finite_keys(playback)
    time_scale = settings.time_scale or 1.0
    kind = kind_of(settings.controller)
    notices, plays_clip = [], kind.plays_clip

    with staged(armature, playback) as stage:
        frames, rate_hz = range(first, last + 1), timeline.fps / time_scale
        controls = _find_controls(stage, frames, settings)
        bones = len(controls.sampled if controls else armature.data.bones)
        keys, characters = _count_keys(armature, playback), 1 + len(settings.others)
        workload = Workload(len(frames), bones, keys, len(frames) / rate_hz, characters)
        require_memory("The bake", workload.need_bytes)
        poses, rig_poses = _sample(stage, frames, controls)
        skeleton, clip = _convert(stage.rig, poses, rate_hz)
        skeleton = with_limbs_joined(skeleton, clip)
        roles = _roles(skeleton, clip, settings, controls.roles if controls else {})
        require_unflattened(poses, clip, roles)
        if kind.tracks and not kind.humanoids_only:
            require_limbs(skeleton, roles)
        require_two_legs(armature, roles, settings.controller)
        if settings.floor_z is None:
            require_upright(armature, poses, clip, roles)
        if skipped := 0 if asked else lead_in_samples(clip, roles):
            poses, rig_poses = poses.skip(skipped), rig_poses.skip(skipped)
        if skipped and plays_clip:
            start = timeline.range((first + skipped, last))[0]
            notices.append(f"The clip starts with a T-pose, so the take starts on frame {start}.")

        leg_units = leg_length(clip, roles)
        if metres_per_unit is None and settings.leg_m is not None:
            metres_per_unit = settings.leg_m / leg_units
        if metres_per_unit is None:
            metres_per_unit = infer_metres_per_unit(
                leg_units, scene.unit_settings.scale_length, is_humanoid(roles)
            )
        skin = read_skin(armature, stage, poses, metres_per_unit, controls)
    source = Source(
        replace(skeleton, tail_in_bone_m=skeleton.tail_in_bone_m * metres_per_unit),
        _in_metres(clip, skipped, metres_per_unit),
        *(roles, skin, metres_per_unit, poses),
        (*notices, *_rig_notices(settings, roles, controls)),
        *(timeline, time_scale),
        controls=controls,
        control_poses=rig_poses if controls else None,
    )
    if settings.time_scale is None and plays_clip:
        return _at_natural_rate(armature, playback, source)
    return source


def _at_natural_rate(armature: Any, playback: Playback, source: Source) -> Source:
    """The source with the Time Scale that its motion calls for."""
    (first, last), timeline, clip = _natural_range(armature, playback), source.timeline, source.clip
    suspect = is_rate_suspect(bpy.context.scene)
    if suspect and len(clip.times_s) < min(last - first, _TEMPO_SAMPLES) / 2:
        start = max(min(source.frames[0], last - _TEMPO_SAMPLES), first)
        longer = range(start, min(start + _TEMPO_SAMPLES, last) + 1)
        clip = read_frames(armature, playback, source, longer).clip
        clip = _in_metres(clip, lead_in_samples(clip, source.roles), 1.0)
    gravity_m_s2 = -scene_gravity(source.frames[0])[2]
    played_hz = timeline.fps / timeline.stretch
    rate_hz = natural_rate_hz(clip, source.roles, suspect, gravity_m_s2, played_hz)
    if rate_hz == clip.rate_hz:
        return source
    time_scale = timeline.fps / rate_hz
    notice = (
        f"The clip moves like one made at {rate_hz:g} fps, so it is simulated at that rate, "
        f"with a Time Scale of {time_scale:.3g}."
    )
    clip, notices = replace(source.clip, rate_hz=rate_hz), (*source.notices, notice)
    return replace(source, clip=clip, time_scale=time_scale, notices=notices)


def read_frames(armature: Any, playback: Playback, source: Source, frames: range) -> Source:
    """The same rig, at the same scale, as this playback moves it on these frames."""
    with staged(armature, playback) as stage:
        poses, rig_poses = _sample(stage, frames, source.controls)
    clip = clip_of(poses, source.clip.rate_hz, source.metres_per_unit)
    require_unflattened(poses, clip, source.roles)
    control_poses = rig_poses if source.controls else None
    return replace(source, clip=clip, poses=poses, control_poses=control_poses)


def read_follower(armature: Any, playback: Playback, like: Source, frames: range) -> Source:
    """An armature that is no character, at another's scale. Its first bone stands for a pelvis."""
    with staged(armature, playback) as stage:
        poses, _ = _sample(stage, frames, None)
    skeleton, clip = _convert(armature, poses, like.clip.rate_hz)
    scale = like.metres_per_unit
    return Source(
        skeleton, _in_metres(clip, 0, scale), {"pelvis": 0}, None, scale, poses, (),
        like.timeline, like.time_scale,
    )  # fmt: skip


def at_rest(armature: Any, source: Source, frames: range) -> Source:
    """The same rig in its rest pose on these frames, where its object starts."""
    poses, count = source.rig_poses, len(frames)

    def held(first: Array) -> Array:
        return np.broadcast_to(first, (count, *np.shape(first)))

    rests = np.array([armature.data.bones[info.name].matrix_local for info in poses.bones])
    channels = {
        name: held(np.array([*[AT_REST[name]] * len(rests), values[0, -1]]))
        for name, values in poses.channels.items()
    }
    world, own = held(poses.world_from_object[0]), held(poses.parent_from_object[0])
    rested = Poses(poses.bones, np.array(frames), world, own, held(rests), channels)
    joints = source.controls.joint_poses(rested) if source.controls else rested
    clip = clip_of(joints, source.clip.rate_hz, source.metres_per_unit)
    control_poses = rested if source.controls else None
    return replace(source, clip=clip, poses=joints, control_poses=control_poses, is_repaired=False)


def _count_keys(armature: Any, playback: Playback) -> int:
    """The number of keys in the action that a take will copy."""
    if playback.use_nla and is_layered(armature):
        return 0
    return sum(len(curve.keyframe_points) for curve in curves_of(playback.action, playback.slot))


def _rig_notices(settings: Settings, roles: Roles, controls: ControlRig | None) -> Iterator[str]:
    if not is_humanoid(roles):
        yield (
            "The skeleton is simulated as a creature; if it is a humanoid, choose its bones under "
            "Setup > Bone Map or with --bone."
        )
    if controls:
        yield from controls.notices
    if settings.limbs == "ik" and not (controls and controls.solvers):
        yield "No IK was found on the limbs, so they are keyed as FK."


def read_action(armature: Any, action: Any, source: Source) -> Clip:
    """Another action on the same rig, over its own frames, at the source's rate and scale."""
    playback = alone(armature, action)
    first, last = whole_frames(*_keyed_range(playback) or (0, 0))
    if first >= last:
        raise InputError(f'The action "{action.name}" is a single pose; choose one that moves.')
    require_readable(last - first + 1, len(armature.data.bones))
    require_finite_keys(playback)
    with staged(armature, playback) as stage:
        poses, _ = _sample(stage, range(first, last + 1), source.controls)
    # Whatever carries the object belongs to the shot's frames, so it is held as on the first.
    start = source.poses
    world_from_object = start.world_from_object[:1]
    if any(curve.data_path in AT_REST for curve in curves_of(action, playback.slot)):
        world_from_parent = world_from_object @ np.linalg.pinv(start.parent_from_object[:1])
        world_from_object = world_from_parent @ poses.parent_from_object
    held = np.broadcast_to(world_from_object, poses.world_from_object.shape)
    poses = replace(poses, world_from_object=held)
    require_finite_poses(poses)
    clip = clip_of(poses, source.clip.rate_hz, 1.0)
    require_unflattened(poses, clip, source.roles)
    return _in_metres(clip, lead_in_samples(clip, source.roles), source.metres_per_unit)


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


def motion_range(armature: Any, playback: Playback) -> tuple[int, int] | None:
    """The key frames that have motion; None when there is only a pose."""
    strips = live_strips(armature) if playback.use_nla else []
    spans = [(strip.frame_start, strip.frame_end) for strip in strips]
    if keyed := _keyed_range(playback):
        spans.append(keyed)
    first, last = whole_frames(np.min(spans), np.max(spans)) if spans else (0, 0)
    return (first, last) if first < last else None


def _natural_range(armature: Any, playback: Playback, once: bool = True) -> tuple[int, int]:
    """The keys' frames. Unless it is wanted `once`, a cycle that repeats has the scene's."""
    scene, keyed = bpy.context.scene, motion_range(armature, playback)
    shown = scene.frame_start, max(scene.frame_end, scene.frame_start + 1)
    first, last = Timeline.of_scene().key_range(shown)
    if keyed is None:
        return first, last
    curves = curves_of(playback.action, playback.slot)
    moving = [curve for curve in curves if len(curve.keyframe_points) > 1]
    cycling = [c for c in moving if any(m.type == "CYCLES" and not m.mute for m in c.modifiers)]
    repeats = not once and 2 * len(cycling) > len(moving) and last - first > keyed[1] - keyed[0]
    return (first, last) if repeats else keyed


def _sample(stage: RigStage, frames: range, controls: ControlRig | None) -> tuple[Poses, Poses]:
    """`Source.poses` and `Source.rig_poses`."""
    rig_poses = sample(stage, frames, controls.sampled if controls else None)
    require_finite_poses(rig_poses)
    return controls.joint_poses(rig_poses) if controls else rig_poses, rig_poses


def _roles(skeleton: Skeleton, clip: Clip, settings: Settings, known: dict[str, str]) -> Roles:
    chosen = dict(settings.ragdoll.bones_on(skeleton.names) + settings.bones)
    known = {role: bone for role, bone in known.items() if role in ROLES}
    return find_any_roles(skeleton, clip, known | chosen)


def _find_controls(stage: RigStage, frames: range, settings: Settings) -> ControlRig | None:
    """The control rig, or None for a rig that is keyed on its own bones."""
    rig, roles_among = stage.rig, partial(_roles_among, stage, frames, settings)
    if is_rigify_human(rig):
        notice = "Rigify's controls are known by name, so the chosen controls are not used."
        controls = describe_rigify(rig, settings.limbs)
        return replace(controls, notices=(notice,) if settings.control_bones else ())
    everything = set(rig.data.bones.keys())
    tree = deforming_tree(rig, {bone for _, bone in settings.bones})
    if not tree and not settings.control_bones:
        return None
    try:
        roles = roles_among(tree or everything)
    except InputError:  # Not every rig marks its deforming bones.
        roles = roles_among(tree := everything)
    chosen = dict(settings.control_bones)
    return infer_controls(rig, tree or everything, roles, settings.limbs, chosen)


def _roles_among(
    stage: RigStage, frames: range, settings: Settings, bones: Collection[str]
) -> dict[str, str]:
    """The bone of each role, from a glance at the motion of these bones."""
    poses = sample(stage, frames[:: -(-len(frames) // _GLANCE_SAMPLES)], bones)
    require_finite_poses(poses)
    skeleton, clip = _convert(stage.rig, poses, 1.0)
    roles = _roles(with_limbs_joined(skeleton, clip), clip, settings, {})
    return {role: skeleton.names[bone] for role, bone in roles.items()}


def _convert(rig: Any, poses: Poses, rate_hz: float) -> tuple[Skeleton, Clip]:
    """The sampled poses as the core's skeleton and clip, in Blender units."""
    names, parents = zip(*((info.name, info.parent) for info in poses.bones), strict=True)
    tails = np.zeros((len(names), 3))
    tails[:, 1] = length(poses.world_from_bone(slice(1))[0, :, :3, 1])
    tails[:, 1] *= [rig.data.bones[name].length for name in names]
    return Skeleton(names, parents, tails), clip_of(poses, rate_hz, 1.0)


def clip_of(poses: Poses, rate_hz: float, metres_per_unit: float) -> Clip:
    count = len(poses.frames), len(poses.bones)
    clip = Clip(rate_hz, np.empty((*count, 3, 3)), np.empty((*count, 3)))
    step = _POSES_AT_ONCE // len(poses.bones) + 1
    for part in (slice(start, start + step) for start in range(0, count[0], step)):
        world_from_bone = poses.world_from_bone(part)
        clip.rotations[part] = rotation_part(world_from_bone)
        clip.positions_m[part] = world_from_bone[..., :3, 3] * metres_per_unit
    return clip


def _in_metres(clip: Clip, skipped: int, metres_per_unit: float) -> Clip:
    positions_m = clip.positions_m[skipped:] * metres_per_unit
    return Clip(clip.rate_hz, clip.rotations[skipped:], positions_m)
