"""Fall: the legs give way, and attempts correct when, which way and where the body lands."""

from __future__ import annotations

import cmath
from dataclasses import replace
from typing import NamedTuple

from ..control.common.blows import Blow, Downfall, facing_of, pace_of
from ..directing import Mark, Outcome
from ..maths import plane
from ..staging.stage import Actor
from .attempts import FELL, Attempt, Beat, Best, Reading, is_falling
from .marks import Aim, miss_fault, missed

_ATTEMPTS, _ATTEMPTS_FOR_A_MARK = 7, 9
# Lengths and times are an adult's.
_BY_ITSELF_S = 1.0
"""A blow that fells it so soon needs no help."""
_LANDS_S, _TURNING_BACK_S = 1.1, 0.9
"""From the blow to the ground, and so much more if it is to fall against the blow."""
_WEAKENING_S, _DROPPING_S = 1.1, 0.45
"""Before its legs give way, and from then to the ground."""
_SOONEST_S, _ON_TIME_S = 0.15, 0.05
_LYING_S = 1.2
"""A body has stopped sliding this long after its trunk has come down."""
_RECOVERING_S, _TO_THE_MARK_M_S = 1.0, 0.6
"""What it is allowed for getting to a mark."""
_TOPPLES_M = 0.7
"""About how far the hips come to rest from where it stood."""
_HOMING_M_S, _FURTHEST_OFF_M = 0.9, 2.0
_FACE_UP = {"forward": -1, "knees": -1, "back": 1}
_REELS = {"along": 1.0, "forward": 1.4, "back": -1.0, "knees": 0.6}
_VEERS = (1, 1.5, cmath.rect(1.3, 0.5), cmath.rect(1.3, -0.5), 0.6)
"""Factors on its reeling, to try in turn while it lands the wrong way."""
_TOO_SHORT = "The take ends before it is down; hit it earlier, or turn on Settle."
_LANDING_PARTS = ("pelvis", "spine", "chest", "thigh", "shin")


class Landing(NamedTuple):
    down_s: float | None
    lain_s: float
    lying: Actor


def going_down(beat: Beat, reading: Reading, outcome: Outcome, mark: Mark | None) -> Attempt:
    push, size, pace = reading.push, beat.part.model.size, pace_of(beat.part.model.spec)
    if outcome == Outcome("fall") and mark is None:
        unhelped = beat.attempt(reading)
        if unhelped.falls_within(max(_BY_ITSELF_S * pace, _own_collapse_s(reading))):
            return unhelped
    down_s = outcome.down_s or _usual_s(beat, reading, outcome.way, mark)
    best, gives_s, wrong_ways = Best(), down_s - _DROPPING_S * pace, 0
    toppling = _reeling(beat, reading, outcome.way, mark) * complex(*push.force_n[:2])
    aim = Aim(-plane.clamp(toppling, _TOPPLES_M * size))
    if mark:
        reading = reading._replace(manner=reading.manner._replace(homing_m_s=_HOMING_M_S))
    for tried in range(_ATTEMPTS_FOR_A_MARK if mark else _ATTEMPTS):
        gives_s = max(gives_s, push.start_s + _SOONEST_S * pace)
        reeling = _reeling(beat, reading, outcome.way, mark) * _VEERS[wrong_ways % len(_VEERS)]
        start_s = max(gives_s - _WEAKENING_S * pace, push.start_s)
        felled = _felled(reading, Downfall(start_s, gives_s, outcome.way, reeling))
        errand = aim.errand(beat, mark, gives_s, push.start_s + _SOONEST_S) if mark else None
        attempt = beat.attempt(felled._replace(errand=errand and errand._replace(halts=True)))
        landed_s, lain_s, lying = _landing(attempt)
        late_s = (landed_s or down_s) - down_s if outcome.down_s else 0.0
        is_wrong = _FACE_UP.get(outcome.way, 0) * lying.state.rotations[0, 2, 1] < 0
        fault = abs(late_s) / _ON_TIME_S + FELL * (is_wrong / 4 + (landed_s is None))
        if mark:
            fault += miss_fault(beat, miss := missed(beat, mark, lain_s, lying))
            if not is_wrong:  # Falls scatter, so each later miss counts for less.
                aim = aim.corrected(miss, _FURTHEST_OFF_M * size, 1.7 / (2 + tried))
        shortfall = _shortfall(late_s, is_wrong) if landed_s else _TOO_SHORT
        attempt.reading = attempt.reading._replace(shortfall=shortfall)
        if best.offered(attempt, fault) <= 1:
            break
        gives_s, wrong_ways = gives_s - 1.3 / (2 + tried) * late_s, wrong_ways + is_wrong
    return best.attempt


def _shortfall(late_s: float, is_wrong_way: bool) -> str:
    if is_wrong_way:
        return "It does not go down the chosen way; weaken the blow, or give it more time."
    if abs(late_s) > 3 * _ON_TIME_S:
        when, remedy = ("late", "give it more time") if late_s > 0 else ("early", "hit softer")
        return f"It meets the ground {abs(late_s):.1f} s {when}; {remedy}."
    return ""


def _own_collapse_s(reading: Reading) -> float:
    """From the blow until its kind has the legs give way."""
    reactions = reading.push.reactions if isinstance(reading.push, Blow) else ()
    ends_s = (each.end_s for each in reactions if each.behaviour == "collapse")
    return max(ends_s, default=0.0) - reading.push.start_s


def _usual_s(beat: Beat, reading: Reading, way: str, mark: Mark | None) -> float:
    spec, push = beat.part.model.spec, reading.push
    lasts_s = _LANDS_S + _TURNING_BACK_S * (1 - _reeling(beat, reading, way, None).real) / 2
    if mark and mark.by_s is not None:
        return mark.by_s - _DROPPING_S * pace_of(spec)
    if mark:
        away_m = abs(missed(beat, mark, push.start_s, beat.actor).m) / spec.size
        shot, going_s = beat.stage.shot, _RECOVERING_S + away_m / _TO_THE_MARK_M_S
        room_s = shot.clip.duration_s + shot.settle * shot.longest_settling_s - push.start_s
        lasts_s += min(going_s, max(room_s / pace_of(spec) - lasts_s - 2 * _LYING_S, 0))
    return push.start_s + lasts_s * pace_of(spec)


def _reeling(beat: Beat, reading: Reading, way: str, mark: Mark | None) -> complex:
    """As in `Downfall`."""
    level_n = complex(*reading.push.force_n[:2])
    if way == "along" or not level_n:
        return 1 + 0j
    facing = facing_of(beat.actor.state.rotations[0])
    if mark and mark.facing_rad is not None:
        facing = cmath.rect(1, mark.facing_rad)
    return _REELS[way] * cmath.rect(1, cmath.phase(facing / level_n))


def _felled(reading: Reading, downfall: Downfall) -> Reading:
    """In place of any collapse that its kind has."""
    push = replace(reading.push, downfall=downfall)
    if isinstance(push, Blow):
        kept = tuple(each for each in push.reactions if each.behaviour != "collapse")
        push = replace(push, reactions=kept)
    return reading._replace(push=push).taking("collapse")


def _landing(attempt: Attempt) -> Landing:
    beat, down_s, upright_s = attempt.beat, None, 0.0
    time_s, actor, parts = attempt.reading.push.start_s, beat.actor, beat.part.model.parts
    for time_s, actor in attempt.watch():
        bearing = (parts[touch.body] for touch in actor.touches if touch.supports)
        is_down = not beat.part.model.feet or any(part in _LANDING_PARTS for part in bearing)
        if down_s is None and is_falling(actor) and is_down:
            down_s = time_s
        if down_s is None or (beat.part.model.feet and actor.state.rotations[0, 2, 2] > 0.5):
            upright_s = time_s
        if down_s and time_s > min(upright_s, down_s + 2 * _LYING_S) + _LYING_S:
            break
    return Landing(down_s, time_s, actor)
