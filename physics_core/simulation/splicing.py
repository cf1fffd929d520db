"""The only edits that a take gets: animated regions, a span's blends, and closing a loop."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..capture.cycles import period_samples
from ..diagnosis.pose_error import pose_error_m
from ..directing import regions_of
from ..dynamics.rigid_body import Model
from ..maths import rotations as rot
from ..maths.rotations import Array
from ..maths.signals import smoothstep
from ..scenery import Motion, Prop
from ..shot import Shot, Take, Trace
from ..skeleton import Clip
from ..staging.cropping import span_samples
from .closing import looped, returned
from .poses import Poses

_BLEND_IN_S = 0.3
_CLOSING_S = 0.75
"""Only the end of a cycle is bent to close it, so the rest is as in a take that is hit later."""
_ROOT_MOTION_M = 0.2
_CLIMB_M = 0.04
"""A take whose ground rises or falls by more cannot end as it starts."""


def spliced(shot: Shot, take: Take) -> Take:
    """The take of the whole shot, from that of its cropped one."""
    samples = span_samples(shot)
    blend_s = shot.span.blend_s if shot.span else 0.0
    first, *others = (
        _character(each, own, samples, blend_s)
        for each, own in zip(shot.characters, (take, *take.others), strict=True)
    )
    props = zip(shot.scenery.props, take.props, strict=True)
    return replace(
        first, others=tuple(others), props=tuple(_prop(*pair, samples, shot.clip) for pair in props)
    )


def _character(shot: Shot, take: Take, samples: slice, blend_s: float) -> Take:
    source, count = shot.clip, len(shot.clip.times_s)
    partial = samples != slice(0, count)
    closing = not (partial or shot.loop or shot.trim) and _should_close(shot, take)
    if not (partial or shot.animated or shot.loop or shot.trim or closing):
        return take
    model, times_s = Model(shot.ragdoll), take.clip.times_s
    whole = Poses.of(model, source)
    if not take.in_place:  # the source travels too, and is where it was when the span starts
        whole.joints_m[:, 0] += np.outer(
            source.times_s - source.times_s[samples][0], take.travel_m_s
        )
    own, poses = whole.at(samples), _with_animated(shot, model, whole.at(samples), take.clip)
    back = np.zeros_like(times_s)
    if samples.start > 0 or shot.trim:
        # The first pose is the source's with its feet planted. Only that difference and its
        # speed are faded, so that a hit near the start loses nothing.
        x = np.minimum(times_s / min(_BLEND_IN_S, times_s[-1]), 1)[:, None, None]
        first, second = poses.at([0, 1]).gap_to(own.at([0, 1]))
        drifting = (second - first) * x * (1 - x) ** 3 / x[1]
        poses = poses.moved((1 - smoothstep(x)) * first + drifting)
    if samples.stop < count:
        blend_s = min(max(blend_s, 1e-6), times_s[-1])
        back = smoothstep(1 - (times_s[-1] - times_s) / blend_s)
        poses = poses.moved(back[:, None, None] * poses.gap_to(own))
    joined = Poses(whole.local.copy(), whole.joints_m.copy())
    joined.local[samples], joined.joints_m[samples] = poses
    reacting = _reacting_from(take, samples.start, count)
    is_up = len(take.get_ups_s) >= len(take.falls_s)
    # A span inside the clip leaves the loop to the source, whose ends it has.
    if shot.loop and (samples.start == 0 or samples.stop == count):
        joined = looped(model, joined, whole, source.rate_hz, reacting)
    elif shot.trim and is_up and samples.stop == count:
        joined = returned(model, joined, source.rate_hz, reacting)
    clip = joined.clip(model, source.rate_hz)
    closing_s = min(_CLOSING_S, times_s[-1]) if closing else times_s[-1]
    closing_share = smoothstep(1 - (times_s[-1] - times_s) / closing_s)
    if closing:
        closed = _as_closed_as(joined, whole, closing_share, model.size).clip(model, source.rate_hz)
        moved_m = float(rot.length(closed.positions_m - clip.positions_m).max())
        clip, take = closed, replace(take, closed_by_m=moved_m)
    take = replace(take, clip=clip, pose_error_m=pose_error_m(shot, clip, samples))
    if take.toes_rad is not None:
        toes_rad = take.toes_rad * [f"leg.{side}" not in shot.animated for side in "LR"]
        if closing or ((shot.loop or shot.trim) and not partial):
            toes_rad += np.outer(closing_share, toes_rad[0] - toes_rad[-1])
        take = replace(take, toes_rad=np.maximum(toes_rad, 0))
    if shot.loop:
        take = replace(take, source_times_s=None)
    return _widened(take, model, samples, back) if partial else take


def _reacting_from(take: Take, first: int, count: int) -> int:
    """The sample of the last blow or get-up, if there is one; but in time to close the take."""
    if not (starts_s := (*take.hits_s, *take.get_ups_s)):
        return 0
    rate_hz = take.clip.rate_hz
    return max(
        min(first + round(max(starts_s) * rate_hz), count - 2 - round(_CLOSING_S * rate_hz)), 0
    )


def _with_animated(shot: Shot, model: Model, source: Poses, simulated: Clip) -> Poses:
    poses = Poses.of(model, simulated)
    kept = np.array([region in shot.animated for region in regions_of(shot.ragdoll)])
    kept[0] = shot.is_carried
    if kept[0]:  # the trunk keeps its own lean over the clip's pelvis
        above = np.flatnonzero(model.parents == 0) + 1
        poses.local[:, above] = rot.inverse(source.local[:, :1]) @ simulated.rotations[:, above]
    poses.local[:, kept], poses.joints_m[:, kept] = source.local[:, kept], source.joints_m[:, kept]
    return poses


def _should_close(shot: Shot, take: Take) -> bool:
    """Whether the source is a cycle, from which nothing but the tracking has parted the take."""
    directed = shot.is_steered or any(
        keys is not None and (keys != 1).any() for keys in vars(shot.keys).values()
    )
    disturbed = take.hits_s or take.source_times_s is not None or not take.in_place
    if directed or disturbed or not (shot.keep_closed and shot.kind.tracks):
        return False
    size, trace = shot.ragdoll.size, take.trace
    heights_m = trace.contacts_m[trace.supporting, 2] if trace else ()
    level = len(heights_m) > 0 and np.ptp(heights_m) < _CLIMB_M * size
    return bool(level) and period_samples(shot.clip, size) is not None


def _as_closed_as(poses: Poses, source: Poses, share: Array, size: float) -> Poses:
    """The poses, with the last as far from the first as the source's is."""
    own = source.at([0]).gap_to(source.at([-1]))
    gap = poses.at([-1]).gap_to(poses.at([0]).moved(own))
    # A cycle with root motion loops however far it gets, and making that up would slide its feet.
    gap[0, 0, 3:5] *= rot.length(own[0, 0, 3:5]) < _ROOT_MOTION_M * size
    return poses.moved(share[:, None, None] * gap)


def _widened(take: Take, model: Model, samples: slice, back: Array) -> Take:
    """The take with its records on the whole clip's samples. `back` is the source's share."""
    clip = take.clip
    start_s, count = samples.start / clip.rate_hz, len(clip.times_s)

    def later(times_s: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(time_s + start_s for time_s in times_s)

    def padded(values: Array) -> Array:
        return np.pad(values, ((samples.start, count - samples.stop), (0, 0)))

    source_times_s, trace, toes_rad = None, take.trace, take.toes_rad
    if toes_rad is not None:
        entering = smoothstep(np.arange(len(back)) / (_BLEND_IN_S * clip.rate_hz) + (start_s == 0))
        toes_rad = padded(toes_rad * (entering * (1 - back))[:, None])
    if take.source_times_s is not None:
        source_times_s = clip.times_s
        lag_s = take.source_times_s + start_s - source_times_s[samples]
        source_times_s[samples] += (1 - back) * lag_s
    if trace is not None:
        centres_m = clip.positions_m + rot.rotate(clip.rotations, model.centres_m)
        trace = Trace(
            model.masses_kg @ centres_m / model.mass_kg,
            padded(trace.assist_n),
            trace.contacts_m,
            trace.contact_samples + samples.start,
            trace.supporting,
        )
    return replace(
        take,
        fell_at_s=None if take.fell_at_s is None else take.fell_at_s + start_s,
        recovery_steps_s=later(take.recovery_steps_s),
        planted=padded(take.planted),
        source_times_s=source_times_s,
        falls_s=later(take.falls_s),
        get_ups_s=later(take.get_ups_s),
        hits_s=later(take.hits_s),
        hazards=tuple(replace(each, time_s=each.time_s + start_s) for each in take.hazards),
        forces=tuple(replace(each, start_s=each.start_s + start_s) for each in take.forces),
        liberties=tuple(replace(each, time_s=each.time_s + start_s) for each in take.liberties),
        furniture=tuple(
            replace(each, first_used_s=each.first_used_s + start_s) for each in take.furniture
        ),
        trace=trace,
        toes_rad=toes_rad,
    )


def _prop(prop: Prop, simulated: Motion, samples: slice, clip: Clip) -> Motion:
    """A prop's motion: its own until it is loose, and where it was left after the span."""
    index = np.arange(len(clip.times_s))
    own = np.minimum(index, len(prop.motion.positions_m) - 1)
    left = np.clip(index - samples.start, 0, len(simulated.positions_m) - 1)
    before = ((index < samples.start) | (prop.release_s * clip.rate_hz >= samples.stop))[:, None]
    return Motion(
        np.where(before[..., None], prop.motion.rotations[own], simulated.rotations[left]),
        np.where(before, prop.motion.positions_m[own], simulated.positions_m[left]),
    )
