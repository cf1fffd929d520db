"""What is asked of each blow, and the search that serves it."""

from __future__ import annotations

import cmath
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..capture.root_path import heading_of
from ..control.common.base import Phase
from ..control.common.blows import Dealt
from ..directing import Hit, Mark, Outcome
from ..ragdoll import as_vector
from ..shot import Push, Shot
from ..staging.stage import Stage
from .attempts import FELL, Attempt, Beat, Reading
from .going_down import going_down
from .marks import on_mark
from .retakes import as_it_comes
from .staying_up import has_fallen, in_manners, stagger_fault, staying_up

_LICENCES, _MANNERS_FOR_EACH = (1.0, 0.6, 0.3), 5
"""The shares of its acting that a character tries in turn, to end as the plain performance does."""


class Brief(NamedTuple):
    outcome: Outcome
    mark: Mark | None
    is_way_back: bool
    """Whether the mark is only where the clip ends."""

    @property
    def would_be_spoilt(self) -> bool:
        """By final effort's search, which fights any fall and knows of no mark."""
        return self.outcome.kind == "fall" or not (self.mark is None or self.is_way_back)


def brief_for(stage: Stage, who: int, push: Push | Hit) -> Brief:
    """A shot's fall and its mark belong to the last blow before them. Earlier ones are survived."""
    shot = stage.shot.characters[who]
    outcome = push.outcome or Outcome(shot.outcome, shot.fall_way, shot.down_s)
    if not push.outcome and outcome.kind == "fall" and not _is_last(shot, push, shot.down_s):
        is_later = push.start_s > (shot.down_s or math.inf)
        outcome = Outcome("any" if is_later else "stay-up")
    if shot.live_s is not None and push.outcome:
        return Brief(outcome, None, False)
    if shot.mark:
        return Brief(outcome, shot.mark if _is_last(shot, push, shot.mark.by_s) else None, False)
    if shot.homeward and shot.kind.tracks and shot.live_s is None and _is_last(shot, push, None):
        return Brief(outcome, _end_of_clip(stage, who), True)
    return Brief(outcome, None, False)


def played(beat: Beat, push: Dealt, brief: Brief) -> Attempt:
    """The attempt that is kept. Its engine waits at its last moment, and all others are freed."""
    kept = None
    try:
        return (kept := _played(beat, Reading(push), brief))
    finally:
        for attempt in beat.attempts:
            attempt.close(but_for_the_clip=attempt is kept)


def _played(beat: Beat, acted: Reading, brief: Brief) -> Attempt:
    (outcome, mark, is_way_back), shot = brief, beat.part.shot
    if shot.live_s is not None and outcome.kind == "any" and mark is None:
        return beat.attempt(acted)
    if beat.actor.controller.phase is not Phase.PERFORMING or not shot.kind.balances:
        return as_it_comes(beat, acted)
    if is_way_back and (outcome.kind == "fall" or beat.actor.fallen):
        mark = None
    if outcome.kind == "fall":
        return going_down(beat, acted, outcome, mark)
    is_acted = shot.seed != 0 or shot.intensity != 1 or shot.keys.intensity is not None
    plain = acted._replace(push=replace(acted.push, licence=0.0)) if is_acted else acted
    best = (staying_up if outcome.kind == "stay-up" else as_it_comes)(beat, plain)
    if not (is_acted or mark):
        return best
    falls = has_fallen(stagger_fault(best, FELL))
    if falls and mark and not is_way_back:
        return going_down(beat, acted, Outcome("fall"), mark)
    if is_acted:
        best = _acted(beat, best, falls)
    return on_mark(beat, best, mark) if mark and not falls else best


def _acted(beat: Beat, plain: Attempt, falls: bool) -> Attempt:
    """With the character's seed and intensity, and the same ending."""

    def fault_of(attempt: Attempt, bearable: float) -> float:
        if falls:
            return FELL * (not has_fallen(stagger_fault(attempt, FELL)))
        return stagger_fault(attempt, bearable)

    for licence in _LICENCES:
        reading = plain.reading._replace(push=replace(plain.reading.push, licence=licence))
        reading = reading.taking("played_down", licence) if licence < 1 else reading
        fault, best = beat.best([reading, *in_manners(reading, _MANNERS_FOR_EACH)], fault_of)
        if not has_fallen(fault):
            return best
        best.close()
    plain.reading = plain.reading.taking("played_down", 0.0)
    return plain


def _is_last(shot: Shot, push: Push | Hit, before_s: float | None) -> bool:
    """In a live shot, a blow with an outcome of its own was not known when the others landed."""
    known = (each for each in shot.disturbances if shot.live_s is None or not each.outcome)
    starts_s = [each.start_s for each in known]
    earlier_s = (start_s for start_s in starts_s if before_s is None or start_s < before_s)
    return push.start_s == max(earlier_s, default=min(starts_s))


def _end_of_clip(stage: Stage, who: int) -> Mark:
    clip, travel_m_s = stage.shot.characters[who].clip, stage.parts[who].reference.travel_m_s
    travel_m = np.multiply(travel_m_s, clip.duration_s * (not stage.treadmills[who].in_place))
    facing = 1j * complex(heading_of(clip.rotations[-1, 0]))
    return Mark(as_vector(clip.positions_m[-1, 0] + travel_m), cmath.phase(facing))
