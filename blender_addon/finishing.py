"""Bakes a take into the scene, and switches between it and its source."""

from __future__ import annotations

import time
from typing import Any

import bpy

from ..physics_core.errors import InputError
from ..physics_core.scale import leg_length
from ..physics_core.shot import Take
from . import properties
from .baking import TOLERANCE_M, bake
from .playback import (
    Playback,
    alone,
    is_take,
    play,
    require_switchable,
    source_of,
)
from .posing import Posing, solve_pose
from .preparing import Job
from .report import Assist, Inferred, Report, Seconds, planted_spans
from .sampling import describe_bones


def finish(job: Job, take: Take, simulate_s: float) -> Report:
    """Bakes the take and shows it. A failure leaves the scene as it was."""
    started = time.perf_counter()
    armature = _find(bpy.data.objects, job.armature_uid, "armature")
    action = None if job.action_uid is None else _find(bpy.data.actions, job.action_uid, "action")
    require_switchable(armature)
    if describe_bones(armature) != job.source.poses.bones:
        raise InputError(f'The bones of "{armature.name}" changed meanwhile; simulate again.')
    posing = solve_pose(job.source, job.bone_map, take.clip)
    baked = bake(armature, Playback(action, job.slot, job.use_nla), job.source, posing)
    seconds = Seconds(job.read_s, simulate_s, time.perf_counter() - started, float(take.cpu_s))
    try:
        names = armature.name, action.name if action else None, baked.name
        report = _report(job, take, posing, names, seconds)
        _switch(armature, alone(armature, baked))
    except BaseException:
        bpy.data.actions.remove(baked)
        raise
    if properties.is_registered():
        properties.store_result(armature, report, action, baked)
    return report


def shows_take(armature: Any) -> bool:
    return armature.animation_data is not None and is_take(armature.animation_data.action)


def show(armature: Any, take: bool) -> None:
    """Switches to the last take, or from a take back to its source."""
    require_switchable(armature)
    if take:
        action = armature.poise.result.take_action
        if action is None:
            raise InputError(f'"{armature.name}" has no take; simulate it first.')
        _switch(armature, alone(armature, action))
    elif shows_take(armature):
        _switch(armature, source_of(armature.animation_data.action))


def _switch(armature: Any, playback: Playback) -> None:
    outgoing = armature.animation_data.action if armature.animation_data else None
    play(armature, playback)
    if outgoing is not None and outgoing.users == 0:
        outgoing.use_fake_user = True  # or saving would drop it
    bpy.context.view_layer.update()


def _find(collection: Any, uid: int, kind: str) -> Any:
    for candidate in collection:
        if candidate.session_uid == uid:
            return candidate
    raise InputError(f"The {kind} was deleted or its file closed meanwhile; simulate again.")


def _report(
    job: Job, take: Take, posing: Posing, names: tuple[str, str | None, str], seconds: Seconds
) -> Report:
    source, shot, used = job.source, job.shot, take.assist
    first, last = source.frames
    bone_names = source.skeleton.names

    def frame(time_s: float) -> int:
        return min(first + round(time_s * source.clip.rate_hz), last)

    misses = tuple(
        f'"{bone_names[bone]}" is connected to its parent, so it strays up to '
        f"{miss_m * 1000:.0f} mm from the simulation."
        for bone, miss_m in posing.misses_m.items()
        if miss_m > TOLERANCE_M
    )
    return Report(
        *names,
        mass_kg=float(shot.ragdoll.mass_kg),
        frame_start=first,
        frame_end=last,
        bones={role: bone_names[bone] for role, bone in source.roles.items()},
        assist=Assist(
            *map(float, (used.mean, used.peak, used.mean_torque_nm, used.peak_torque_nm))
        ),
        fell_at=None if take.fell_at_s is None else frame(take.fell_at_s),
        seconds=seconds,
        pose_error_mm=float(take.pose_error_m) * 1000,
        recovery_steps=tuple(map(frame, take.recovery_steps_s)),
        inferred=Inferred(
            metres_per_unit=source.metres_per_unit,
            leg_m=leg_length(source.clip, source.roles),
            floor_z=float(take.floor_m) / source.metres_per_unit,
            travel_m_s=tuple(map(float, take.travel_m_s)),
            contacts=planted_spans(take.planted, first),
        ),
        controller=shot.controller,
        effort=shot.effort,
        seed=shot.seed,
        notices=(*source.notices, *misses),
    )
