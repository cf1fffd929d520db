"""Describes a take in the scene's terms: frames, and the names of bones."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ...physics_core.capture.scale import leg_length
from ...physics_core.diagnosis.pose_error import pose_error_m
from ...physics_core.diagnosis.symptoms import diagnose
from ...physics_core.directing import Hit
from ...physics_core.maths.rotations import Array, length
from ...physics_core.maths.signals import spans
from ...physics_core.ragdoll import EXTRA
from ...physics_core.scenery import Furniture
from ...physics_core.shot import Shot, Take
from ...physics_core.staging.cropping import span_samples
from ...physics_core.staging.lengthening import padded
from ..animation.timeline import Clock
from ..baking.action import TOLERANCE_M
from ..baking.posing import Posing
from ..report import (
    Aid,
    Assist,
    Blow,
    Diagnosis,
    Inferred,
    InferredBox,
    PolicyUsed,
    Report,
    Seconds,
)
from ..settings import ContactSpan
from .character import Job
from .outcome_report import liberties, missed_by, shortfalls
from .walk_report import walked

_SLIDE_LEGS = 0.2
_TRAVELS = "The ground ahead of the in-place cycle is uneven, so it is baked with its travel."


def describe(
    job: Job,
    take: Take,
    scene: Shot,
    posing: Posing,
    names: tuple[str, str | None, str],
    seconds: Seconds,
) -> Report:
    """One character. `scene` is the first's shot; `names` are the armature's and the actions'."""
    source, shot, used = job.source, job.shot, take.assist
    clock, frame = source.clock, source.clock.frame
    bone_names = source.skeleton.names
    mapped = zip(job.bone_map.bodies, job.bone_map.bones, strict=True)
    extras = {body: bone for body, bone in mapped if body.startswith(EXTRA)}

    baked = replace(take.clip, positions_m=posing.joints_m)
    misses = tuple(
        f'"{bone_names[bone]}" is connected to its parent, so it strays up to '
        f"{miss_m * 1000:.0f} mm from the simulation."
        for bone, miss_m in posing.misses_m.items()
        if miss_m > TOLERANCE_M
    )
    added, own_samples = source.added_frames, span_samples(scene)
    whole = padded(scene, len(take.clip.times_s)) if added else scene
    own_end = clock.timeline.range((source.frames[0], source.frames[1] - added))[1]
    own_end = max(own_end, frame(scene.live_s or 0.0))
    is_forced_on = shot.in_place and not (take.in_place or shot.is_steered)
    diagnosis = tuple(
        Diagnosis(
            found.kind,
            frame(found.time_s),
            found.sentence(lambda s: f"frame {frame(s)}"),
            found.remedies,
        )
        for found in diagnose(shot, take, whole)
    )
    return Report(
        *names,
        mass_kg=float(shot.ragdoll.mass_kg),
        frame_start=clock.frames[0],
        frame_end=clock.frames[1],
        bones={role: bone_names[bone] for role, bone in (source.roles | extras).items()},
        assist=Assist(
            *map(float, (used.mean, used.peak, used.mean_torque_nm, used.peak_torque_nm))
        ),
        fell_at=None if take.fell_at_s is None else frame(take.fell_at_s),
        seconds=seconds,
        pose_error_mm=pose_error_m(shot, baked, own_samples) * 1000,
        recovery_steps=tuple(map(frame, take.recovery_steps_s)),
        inferred=Inferred(
            metres_per_unit=source.metres_per_unit,
            leg_m=leg_length(source.clip, source.roles),
            floor_z=float(take.floor_m) / source.metres_per_unit,
            travel_m_s=tuple(map(float, take.travel_m_s)),
            contacts=tuple(_planted_spans(take.planted, clock)),
            time_scale=source.time_scale,
            gravity_m_s2=scene.gravity_m_s2,
            scenery=tuple(dict.fromkeys(each.name for each in scene.scenery.colliders)),
        ),
        controller=shot.controller,
        effort=shot.effort,
        seed=shot.seed,
        notices=(
            *source.notices,
            *job.notices,
            *take.notices,
            *shortfalls(shot, take),
            *[_TRAVELS] * is_forced_on,
            *_slides(shot, take, whole, frame),
            *misses,
            *(d.text for d in diagnosis),
        ),
        falls=tuple(map(frame, falls_s(take))),
        get_ups=tuple(map(frame, take.get_ups_s)),
        hits=tuple(map(frame, take.hits_s)),
        diagnosis=diagnosis,
        aids=tuple(_aids(shot, take, whole, frame)),
        in_place=bool(take.in_place),
        walk=walked(shot, take),
        policy=_policy_used(job),
        settled_frames=clock.frames[1] - own_end,
        off_mark=missed_by(shot, take),
        blows=tuple(_blows(shot, take, frame)),
        furniture=tuple(_box(piece, source.metres_per_unit) for piece in take.furniture),
    )


def falls_s(take: Take) -> tuple[float, ...]:
    return take.falls_s or (() if take.fell_at_s is None else (take.fell_at_s,))


def _blows(shot: Shot, take: Take, frame: Callable[[float], int]) -> Iterator[Blow]:
    asked = sorted(shot.disturbances, key=lambda each: each.start_s)
    for each, force in zip(asked, take.forces, strict=False):
        impulse_ns = math.hypot(*force.force_n) * force.duration_s
        kind = each.kind if isinstance(each, Hit) else "push"
        yield Blow(frame(force.start_s), kind, force.body, impulse_ns)


def _box(piece: Furniture, metres_per_unit: float) -> InferredBox:
    top, size = (tuple(x / metres_per_unit for x in each) for each in (piece.top_m, piece.size_m))
    return InferredBox(piece.kind, top, math.degrees(piece.heading_rad), size)


def _planted_spans(planted: Array, clock: Clock) -> Iterator[ContactSpan]:
    """From flags of shape (samples, 2)."""
    for foot, flags in zip(("foot.L", "foot.R"), planted.T, strict=True):
        for start, end in spans(flags):
            first, last = (clock.frame(sample / clock.rate_hz) for sample in (start, end - 1))
            yield ContactSpan(foot, first, last, planted=True)


def _policy_used(job: Job) -> PolicyUsed | None:
    shot, policy = job.shot, job.shot.policy
    if policy is None or not shot.kind.runs_policy:
        return None
    seconds = float(policy.seconds)
    return PolicyUsed(job.policy_file, policy.clip_name, policy.samples, seconds, shot.is_steered)


def _slides(shot: Shot, take: Take, scene: Shot, frame: Callable[[float], int]) -> Iterator[str]:
    span = scene.span
    if span is None or span.end_s >= shot.clip.duration_s:
        return
    start_s = max(span.end_s - span.blend_s, span.start_s)
    at = round(start_s * shot.clip.rate_hz)
    apart_m = take.clip.positions_m[at, 0] - shot.clip.positions_m[at, 0]
    if not take.in_place:
        apart_m = apart_m - np.multiply(take.travel_m_s, start_s - span.start_s)
    if (gap_m := float(length(apart_m))) > _SLIDE_LEGS * shot.ragdoll.leg_m:
        yield (
            f"The hips are {gap_m * 100:.0f} cm from the source's when the blend starts on frame "
            f"{frame(start_s)}, so the body slides back; simulate more frames."
        )


def _aids(shot: Shot, take: Take, scene: Shot, frame: Callable[[float], int]) -> Iterator[Aid]:
    if span := scene.span:
        text = f"Only frames {frame(span.start_s)} to {frame(span.end_s)} are simulated"
        if span.blend_s > 0 and span.end_s < scene.clip.duration_s:
            start = frame(max(span.end_s - span.blend_s, span.start_s))
            text += f", and from frame {start} they blend into the source"
        yield Aid("span", f"{text}.")
    if shot.loop:
        yield Aid("loop", "The take is blended so that it ends as it starts.")
    elif shot.trim and len(take.get_ups_s) >= len(take.falls_s):
        yield Aid("trim", "The take is blended to start and end in the clip's first pose.")
    yield from liberties(take, frame)
    if take.closed_by_m is not None:
        text = (
            f"Joints are moved by up to {take.closed_by_m * 1000:.1f} mm to keep the cycle closed."
        )
        yield Aid("cycle", text)
    if shot.animated:
        text = f"Left as animated: {', '.join(shot.animated)}."
        if {"leg.L", "leg.R"} <= set(shot.animated):
            text += " The pelvis is carried, which counts as assist."
        yield Aid("animated", text)
    for piece in take.furniture:
        yield Aid(
            "furniture",
            f"From frame {frame(piece.first_used_s)} it rests on an inferred {piece.kind}, "
            f"{(piece.top_m[2] - take.floor_m) * 100:.0f} cm high, which the scene lacks.",
        )
    for pin in shot.pins:
        if pin.held.any():
            yield Aid(
                "pin", f'The pin "{pin.name}" {"pulls" if pin.elastic else "holds"} {pin.body}.'
            )
