"""Bakes a take into the scene, and switches between it and its source."""

from __future__ import annotations

import time
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from typing import Any

import bpy
import numpy as np

from ...physics_core.errors import InputError
from ...physics_core.maths import signals
from ...physics_core.maths.rotations import Array
from ...physics_core.shot import Shot, Take
from ...physics_core.skeleton import is_humanoid
from ..animation import nla
from ..animation.playback import Playback, alone, play, playing_now, require_switchable, source_of
from ..animation.pose_sampling import describe_bones
from ..baking.action import bake, live_constraints
from ..baking.control_action import bake_controls
from ..baking.key_reduction import reduce_keys
from ..baking.posing import Posing, posed_as_its_clip, solve_pose
from ..baking.prop_action import bake_prop
from ..baking.retiming import retime
from ..baking.rotation_continuity import align_to_source
from ..report import BakedProp, KeyReduction, Report, Seconds
from ..scene.solids import listed
from ..takes import library, overlay_data
from ..takes.library import Share
from ..takes.markers import update_markers
from ..takes.upkeep import catch_up
from .character import Job
from .followers import bake_follower
from .lengthening import lengthened
from .report import describe, falls_s
from .root_motion import root_path

_EASE_S = 0.08
_OUT_OF_REST = (
    "The armature was in Rest Position, where no action plays; it is now in Pose Position."
)


def finish(job: Job, take: Take, simulate_s: float, resumed_at_s: float | None = None) -> Report:
    """Bakes every character and prop, and shows them. A failure leaves the scene as it was.

    `resumed_at_s` is the `Simulator`'s, for the report.
    """
    started = time.perf_counter()
    jobs = (job, *job.others)
    armatures = [_find(bpy.data.objects, each.armature_uid, "armature") for each in jobs]
    props = [_find(bpy.data.objects, uid, "prop") for uid in job.prop_uids]
    followers = [
        [_find(bpy.data.objects, uid, "armature") for uid in j.follower_uids] for j in jobs
    ]
    cast = [*armatures, *props, *chain(*followers)]
    dropped = [owner for owner in library.co_stars(cast) if owner not in cast]
    for owner in (*cast, *dropped):
        require_switchable(owner)

    seconds = Seconds(job.read_s, simulate_s, 0.0, float(take.cpu_s))
    with ExitStack() as undo:
        undo.callback(bpy.context.view_layer.update)
        parts, reports, followed = [], [], []
        takes = (take, *take.others)
        for armature, each, motion, own in zip(armatures, jobs, takes, followers, strict=True):
            action, report = _bake_character(armature, each, motion, job.shot, seconds, undo)
            parts.append(Share(armature, action))
            for follower in own:
                keyed = bake_follower(follower, armature, action, each.source)
                undo.callback(bpy.data.actions.remove, keyed)
                _shape(follower, keyed, job, take)
                followed.append(Share(follower, keyed))
            keys, names = _shape(armature, action, job, take), tuple(f.name for f in own)
            reports.append(replace(report, output=job.output, keys=keys, followers=names))
        # A prop is keyed under its parent, which may be a hand or another prop.
        for owner in dropped:
            _try_out(owner, source_of(library.showing(owner)), undo)
        for armature, action in (*parts, *followed):
            _try_out(armature, alone(armature, action), undo)
        baked = _bake_props(props, job, take, undo)
        undo.pop_all()

    seconds = replace(seconds, bake=time.perf_counter() - started)
    resumed_at = None if resumed_at_s is None else job.source.clock.frame(resumed_at_s)
    first, *others = (replace(report, seconds=seconds, resumed_at=resumed_at) for report in reports)
    baked_props = tuple(
        BakedProp(p.name, _name(source_of(action).action), action.name, float(spec.mass_kg), keys)
        for (p, action, keys), spec in zip(baked, job.shot.scenery.props, strict=True)
    )
    parts += (Share(prop, action) for prop, action, _ in baked)
    first = replace(first, others=tuple(others), props=baked_props)
    library.enlist([*parts, *followed], [first, *others])
    show_take(*parts[0])
    _show_settling(job, first)
    return first


def shows_take(armature: Any) -> bool:
    return library.showing(armature) is not None


def show(armature: Any, take: bool) -> None:
    """Switches to the last take, or back to the source, with all that was simulated together."""
    require_switchable(armature)
    action = armature.poise.result.take_action if take else None
    if take and action is None:
        raise InputError(f'"{armature.name}" has no take; simulate it first.')
    show_take(armature, action)


def show_take(armature: Any, action: Any | None) -> None:
    """Switches to any of the armature's takes; with None, to the source."""
    catch_up(bpy.context.scene.objects)
    library.choose(armature, action)
    update_markers(bpy.context.scene)


def _bake_character(
    armature: Any, job: Job, take: Take, scene: Shot, seconds: Seconds, undo: ExitStack
) -> tuple[Any, Report]:
    source = job.source
    action = None if job.action_uid is None else _find(bpy.data.actions, job.action_uid, "action")
    sampled = source.controls.sampled if source.controls else None
    if describe_bones(armature, sampled) != source.rig_poses.bones:
        raise InputError(f'The bones of "{armature.name}" changed meanwhile; simulate again.')
    playback, times_s = Playback(action, job.slot, job.use_nla), take.source_times_s
    job = lengthened(armature, playback, job, len(take.clip.times_s))
    source = job.source
    played = posed_as_its_clip(source) if source.is_repaired and not source.controls else source
    played = played if times_s is None else retime(armature, playback, played, times_s)
    retimed, root = None if played is source else played, root_path(armature, job, take)
    exact, fell = _exactness(job.shot, take), bool(falls_s(take))
    if source.controls or not is_humanoid(source.roles):
        exact = np.ones_like(exact)

    def keyed(posing: Posing) -> Any:
        if source.controls:
            return bake_controls(armature, playback, source, retimed, posing)
        return bake(armature, playback, source, posing)

    try:
        posing = solve_pose(
            source, job.bone_map, take.clip, retimed, exact, fell, take.toes_rad, root
        )
        baked = keyed(posing)
    except InputError:  # A constraint or a driver may own a bone in between, which is allowed.
        posing = solve_pose(
            source, job.bone_map, take.clip, retimed, toes_rad=take.toes_rad, root=root
        )
        baked = keyed(posing)
        job = replace(job, notices=(*job.notices, _uncorrected(armature, job)))
    undo.callback(bpy.data.actions.remove, baked)
    if armature.data.pose_position == "REST":
        undo.callback(setattr, armature.data, "pose_position", "REST")
        armature.data.pose_position = "POSE"
        job = replace(job, notices=(*job.notices, _OUT_OF_REST))
    bones = tuple(source.skeleton.names[bone] for bone in job.bone_map.bones)
    recorded = overlay_data.record(job.shot, take, bones, source.frames[0], source.metres_per_unit)
    overlay_data.attach(baked, recorded)
    names = armature.name, _name(action), baked.name
    report = describe(job, take, scene, posing, names, seconds)
    root_bone = source.skeleton.names[root[0]] if root else None
    return baked, replace(report, root_motion=job.root_motion, root_bone=root_bone)


def _uncorrected(armature: Any, job: Job) -> str:
    skeleton, mapped = job.source.skeleton, job.bone_map.bones
    between = {above for bone in mapped for above in skeleton.ancestors(bone)} - set(mapped)
    bones = (armature.pose.bones[skeleton.names[bone]] for bone in between)
    owned = listed([bone for bone in bones if live_constraints(bone)])
    cause = f"A constraint on {owned}" if owned else "A driver on a collarbone or the spine"
    return (
        f"{cause} overrules the take, so in a fall or on a pin the arms and head can stray from "
        "where they were simulated; turn it off to bake them exactly."
    )


def _exactness(shot: Shot, take: Take) -> Array:
    """1 while the trunk and arms touch things: in a fall, until the source goes on, or pinned."""
    times_s = take.clip.times_s
    touching = np.zeros(len(times_s), bool)
    for pin in shot.pins:
        touching |= pin.held.astype(bool)
    played_s = times_s if take.source_times_s is None else take.source_times_s
    playing = np.diff(played_s, prepend=played_s[0]) > 1e-6
    for fall_s in falls_s(take):
        up_s = min((up_s for up_s in take.get_ups_s if up_s > fall_s), default=np.inf)
        touching |= (times_s >= fall_s) & ~np.maximum.accumulate(playing & (times_s > up_s))
    ease = _EASE_S * take.clip.rate_hz
    return signals.smooth(signals.running_max(touching, round(2 * ease)), ease, keep_slope=False)


def _shape(owner: Any, action: Any, job: Job, take: Take) -> KeyReduction | None:
    """Makes a dense take into the output that was asked for."""
    frames = _key_frames(job, take)
    if job.output == "layer":
        align_to_source(owner, action, frames)
        nla.mark_layer(action)
        nla.keep_dial(owner, heir=action)
    if job.reduce_mm is None:
        return None
    return reduce_keys(owner, action, frames, job.source.metres_per_unit, job.reduce_mm)


def _bake_props(
    props: list[Any], job: Job, take: Take, undo: ExitStack
) -> list[tuple[Any, Any, KeyReduction | None]]:
    source, actions, keys = job.source, {}, {}
    pairs = zip(props, take.props, strict=True)
    for prop, motion in sorted(pairs, key=lambda pair: _depth(pair[0])):
        actions[prop] = bake_prop(prop, motion, _key_frames(job, take), source.metres_per_unit)
        undo.callback(bpy.data.actions.remove, actions[prop])
        keys[prop] = _shape(prop, actions[prop], job, take)
        _try_out(prop, alone(prop, actions[prop]), undo)
    return [(prop, actions[prop], keys[prop]) for prop in props]


def _key_frames(job: Job, take: Take) -> Array:
    return job.source.frames[0] + np.arange(len(take.clip.times_s))


def _show_settling(job: Job, report: Report) -> None:
    """A scene that plays to the source's end is made to play to the take's."""
    scene = bpy.context.scene
    if job.source.clock.frames[1] <= scene.frame_end < report.frame_end and not scene.library:
        scene.frame_end = report.frame_end


def _try_out(owner: Any, playback: Playback, undo: ExitStack) -> None:
    """Switches, in a way that `undo` can take back."""
    if owner.animation_data is None:
        undo.callback(owner.animation_data_clear)
    undo.callback(play, owner, playing_now(owner))
    library.switch(owner, playback)


def _depth(owner: Any) -> int:
    return 0 if owner.parent is None else 1 + _depth(owner.parent)


def _name(action: Any) -> str | None:
    return None if action is None else str(action.name)


def _find(collection: Any, uid: int, kind: str) -> Any:
    for candidate in collection:
        if candidate.session_uid == uid:
            return candidate
    raise InputError(f"The {kind} was deleted or its file closed meanwhile; simulate again.")
