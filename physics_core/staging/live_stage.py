"""The stage of a live shot. Live mode and a later bake both use it, and so give the same take.

It is planned for a whole lap, because how a clip is followed depends a little on all of it, and
nobody knows beforehand when a performance will end.
"""

from __future__ import annotations

from dataclasses import replace

from ..shot import Shot, lap_samples, ticks_for
from .lengthening import halting_ticks, padded, played_on
from .stage import Stage


def lap_stage(shot: Shot) -> Stage:
    """With each clip carried on for the lap."""
    shot = without_blows(shot)
    own = Stage.of(shot)
    added = lap_samples(shot.clip, shot.live_s or 0.0) - len(shot.clip.times_s)
    lap, halting = played_on(shot, own.parts, added)
    stage = Stage.of(lap)
    for part, before, halts in zip(stage.parts, own.parts, halting, strict=True):
        ticks = halting_ticks(before.reference) if halts else range(0)
        part.reference = replace(part.reference, halting=ticks)
    return stage


def recorded_stage(shot: Shot) -> Stage:
    """The lap, up to the end of what was recorded."""
    lap, clip = lap_stage(shot), shot.clip
    samples = max(round((shot.live_s or 0.0) * clip.rate_hz) + 1, len(clip.times_s))
    cut = padded(lap.shot, samples)
    parts = tuple(part.ending_on(ticks_for(cut.clip) - 1) for part in lap.parts)
    return replace(lap, shot=cut, parts=parts)


def without_blows(shot: Shot) -> Shot:
    return replace(shot, pushes=(), hits=(), others=tuple(map(without_blows, shot.others)))


def with_blows(staged: Shot, shot: Shot) -> Shot:
    """The shot of a stage that was made without them, with this one's pushes and hits."""
    others = tuple(map(with_blows, staged.others, shot.others))
    hits = tuple(hit.rounded() for hit in shot.hits)
    return replace(staged, pushes=shot.pushes, hits=hits, others=others)
