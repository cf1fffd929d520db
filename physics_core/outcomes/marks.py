"""Gets a stagger to end on a mark: each attempt aims off by what the one before it missed."""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

from ..control.common.base import Errand
from ..diagnosis.off_mark import Miss, due_s, miss_of
from ..directing import Mark
from ..maths import plane
from ..shot import TICK_S
from ..staging.stage import Actor
from .attempts import FELL, Attempt, Beat, Best, is_falling
from .staying_up import in_manners

_ATTEMPTS = 11
_NEAR_M, _NEAR_RAD, _ASTRAY_M = 0.1, 0.3, 0.45
"""After a miss of the last, it tries another approach, and not only another aim."""
_APPROACHES = (0.1, 0.9, 0.18), (0.1, 0.5, 0.1), (0.1, 1.3, 0.05), (0.6, 0.7, 0.3), (1.0, 0.9, 0.1)
"""How long after the blow it makes for the mark, and the speeds of its `Manner`."""
_CORRECTION, _FURTHEST_OFF_M, _FURTHEST_OFF_RAD = 0.8, 0.35, 0.5
_CALM_S, _BEARABLE = 0.5, 1.1


class Aim(NamedTuple):
    """How far beside the mark a character is sent."""

    off_m: complex = 0j
    off_rad: float = 0.0

    def corrected(self, miss: Miss, furthest_m: float, share: float = _CORRECTION) -> Aim:
        off_rad = self.off_rad - share * miss.rad
        return Aim(
            plane.clamp(self.off_m - share * miss.m, furthest_m),
            min(max(off_rad, -_FURTHEST_OFF_RAD), _FURTHEST_OFF_RAD),
        )

    def errand(self, beat: Beat, mark: Mark, by_s: float, from_s: float) -> Errand:
        offset_m = beat.stage.offsets_m(beat.struck, by_s, None)
        place_m = complex(*(mark.place_m - offset_m)[:2]) + self.off_m
        facing = None if mark.facing_rad is None else cmath.rect(1, mark.facing_rad + self.off_rad)
        return Errand(place_m, facing, by_s, from_s)


def on_mark(beat: Beat, standing: Attempt, mark: Mark) -> Attempt:
    """The nearest to the mark of those that stay up, as `standing` does."""
    best, aim, reading = Best(), Aim(), standing.reading
    if best.offered(standing, _judged(standing, mark)[0]) <= 1:
        return standing
    manners = [reading.manner, *(each.manner for each in in_manners(reading, _ATTEMPTS))]
    by_s, size = mark.by_s or beat.stage.shot.clip.duration_s, beat.part.model.size
    changes = 0
    for _ in range(_ATTEMPTS):
        delay_s, homing_m_s, veering_m_s = _APPROACHES[changes % len(_APPROACHES)]
        manner = manners[changes]._replace(homing_m_s=homing_m_s, veering_m_s=veering_m_s)
        errand = aim.errand(beat, mark, by_s, reading.push.start_s + delay_s)
        attempt = beat.attempt(reading._replace(manner=manner, errand=errand))
        fault, awkwardness, miss = _judged(attempt, mark)
        if best.offered(attempt, fault) <= 1:
            break
        if changes >= len(_APPROACHES) - 1 and best.fault > _ASTRAY_M / _NEAR_M:
            break  # It is out of reach.
        changes += awkwardness > _BEARABLE or abs(miss.m) > _ASTRAY_M * size
        if fault < FELL:
            aim = aim.corrected(miss, _FURTHEST_OFF_M * size)
    return best.attempt


def missed(beat: Beat, mark: Mark, time_s: float, actor: Actor) -> Miss:
    state = actor.state
    hips_m = beat.part.model.origins_m(state.rotations, state.com_m)[0]
    hips_m += beat.stage.offsets_m(beat.struck, time_s, actor.fell_at_s)
    return miss_of(mark, hips_m, state.rotations[0])


def miss_fault(beat: Beat, miss: Miss) -> float:
    return math.hypot(abs(miss.m) / (_NEAR_M * beat.part.model.size), miss.rad / _NEAR_RAD)


def _judged(attempt: Attempt, mark: Mark) -> tuple[float, float, Miss]:
    """Its fault, its awkwardness and its miss."""
    beat, awkwardness, miss = attempt.beat, 0.0, Miss()
    shot = beat.stage.shot.characters[beat.struck]
    at_s, upset_s = due_s(shot, mark), attempt.reading.push.start_s
    for time_s, actor in attempt.watch():
        if is_falling(actor):
            return FELL, FELL, miss
        awkwardness = max(awkwardness, actor.controller.awkwardness or 0.0)
        upset_s = upset_s if actor.controller.is_balanced else time_s
        if time_s < at_s + TICK_S / 2 or not miss.m:
            miss = missed(beat, mark, time_s, actor)
        if time_s > max(min(at_s, shot.clip.duration_s), upset_s + _CALM_S):
            break
    return max(miss_fault(beat, miss), 1) * max(awkwardness / _BEARABLE, 1) ** 2, awkwardness, miss
