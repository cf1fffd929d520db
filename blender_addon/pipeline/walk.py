"""Turns a walker's gait, keys, curve and mark, or a policy's steering, into the core's `Walk`."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ...physics_core.controllers import kind_of
from ...physics_core.errors import InputError
from ...physics_core.gait_files import preset_gait
from ...physics_core.maths.rotations import Array
from ...physics_core.ragdoll import as_vector
from ...physics_core.walk import Walk
from ..animation.evaluation_scene import Backdrop
from ..animation.object_sampling import Channel, Tracks
from ..properties.key_holders import HEADING, SPEED, is_keyed
from ..properties.references import object_of
from ..scene.splines import read_splines
from ..settings import Settings, WalkSettings
from .character import Job
from .directions import Member


def walk_objects(member: Member) -> list[Any]:
    """The curve and the mark, which have to be on the backdrop."""
    if (walk := _heeded(member.settings)) is None:
        return []
    found = [object_of(ref) for ref in (walk.curve, walk.mark) if not isinstance(ref, tuple)]
    return [each for each in found if each]


def walk_channels(member: Member) -> dict[str, Channel]:
    """The channels of speed and heading that are keyed on the controls, by path."""
    controls, walk = object_of(member.settings.controls), _heeded(member.settings)
    if controls is None or walk is None:
        return {}
    wanted = {SPEED: walk.use_speed_keys, HEADING: walk.use_heading_keys}
    return {p: (controls, p) for p, used in wanted.items() if used and is_keyed(controls, p)}


def with_route(member: Member, job: Job, backdrop: Backdrop) -> Job:
    """The job with its gait, and with its curve and mark as they are on the first frame."""
    if (asked := _heeded(member.settings)) is None:
        return job
    frame, unit_m = job.source.frames[0], job.source.metres_per_unit
    gait = preset_gait(asked.gait) if isinstance(asked.gait, str) else asked.gait
    walk, notices = Walk(gait, blind=asked.blind), []
    if curve := object_of(asked.curve):
        if curve.mode == "EDIT":
            curve.update_from_editmode()
        longest, *others = read_splines(backdrop, curve, frame)
        try:
            walk = replace(walk, path_m=longest.points * unit_m, closed=longest.closed)
        except InputError as fault:
            raise InputError(f'"{curve.name}": {fault}') from None
        if others:
            notices.append(
                f'The curve "{curve.name}" has {len(others) + 1} splines, '
                "and the longest is the one followed."
            )
    if (mark := _mark(asked, backdrop, frame)) is not None:
        walk = replace(walk, mark_m=as_vector(mark * unit_m))
    return replace(job, shot=replace(job.shot, walk=walk), notices=(*job.notices, *notices))


def with_pace(member: Member, job: Job, tracks: Tracks) -> Job:
    """The job with its speed and heading, once their keys have been followed."""
    asked, walk = _heeded(member.settings), job.shot.walk
    if asked is None or walk is None:
        return job
    keyed = walk_channels(member)
    speed_m_s, heading_rad = (
        tracks.values[keyed[path]] if path in keyed else _one(value)
        for path, value in ((SPEED, asked.speed_m_s), (HEADING, asked.heading_rad or None))
    )
    notices = []
    if heading_rad is not None and (walk.path_m is not None or walk.mark_m is not None):
        leader = "mark" if walk.path_m is None else "curve"
        if heading_rad.any():
            notices.append(f"The {leader} steers the walk, so Heading is not used.")
        heading_rad = None
    walk = replace(walk, speed_m_s=speed_m_s, heading_rad=heading_rad)
    turns = walk.path_m is not None or (heading_rad is not None and heading_rad.any())
    shot = replace(job.shot, walk=walk if turns or job.shot.policy is None else None)
    return replace(job, shot=shot, notices=(*job.notices, *notices))


def _heeded(settings: Settings) -> WalkSettings | None:
    """The walk's settings, less those that the controller does not take."""
    walk, kind = settings.walk, kind_of(settings.controller)
    if kind.steerable and kind.plays_clip:
        return WalkSettings(
            heading_rad=walk.heading_rad, curve=walk.curve, use_heading_keys=walk.use_heading_keys
        )
    return walk if kind.steerable else None


def _mark(asked: WalkSettings, backdrop: Backdrop, frame: int) -> Array | None:
    """Where the walk stops, in Blender units."""
    if isinstance(asked.mark, tuple):
        return np.array([*asked.mark[:2], 0.0])
    if (mark := object_of(asked.mark)) is None:
        return None
    return np.array(backdrop.evaluated(mark, backdrop.at(frame)).matrix_world.translation)


def _one(value: float | None) -> Array | None:
    return None if value is None else np.array([value], float)
