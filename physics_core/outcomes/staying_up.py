"""Stay Up: a search over manners of stepping, and then for the least weakening of the blow."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from ..control.common.blows import Blow
from ..control.footsteps.manners import MANNERS, Manner
from ..control.footsteps.planner import COSTS
from ..ragdoll import as_vector
from .attempts import FELL, Attempt, Beat, Reading, is_falling

_MANNERS, _MANNERS_WHEN_WEAKENED, _HOPELESS_AFTER = 24, 4, 8
_HALVINGS = 5
_CALM_S, _WATCHED_S, _AT_ONCE_S = 1.0, 5.0, 1.0
_SUPERHUMAN = 1.3
"""A stagger that is this awkward is one that no person could have made."""
_MOST_COLLAPSE = 0.55
"""Legs that lose this much of their strength can still step."""


def staying_up(beat: Beat, reading: Reading) -> Attempt:
    reading = _without_collapse(reading)
    fault, best = beat.best(in_manners(reading, _HOPELESS_AFTER), stagger_fault)
    if 1 < fault < FELL - _AT_ONCE_S:
        more = islice(in_manners(reading, _MANNERS), _HOPELESS_AFTER, None)
        _, best = min((fault, best), beat.best(more, stagger_fault), key=lambda pair: pair[0])
    if stagger_fault(best, FELL) < _SUPERHUMAN:
        return best
    weakest, strongest = 0.0, 1.0
    for _ in range(_HALVINGS):
        share = (weakest + strongest) / 2
        readings = in_manners(_weakened(reading, share), _MANNERS_WHEN_WEAKENED)
        fault, attempt = beat.best(readings, stagger_fault)
        if fault >= _SUPERHUMAN:
            attempt.close()
            strongest = share
        else:
            best.close()
            weakest, best = share, attempt
    return best


def in_manners(reading: Reading, count: int) -> Iterator[Reading]:
    """In the usual manners, and then in others that are the same for every shot."""
    for manner in islice(_manners(), count):
        yield reading._replace(manner=manner._replace(gives_up=False))


def stagger_fault(attempt: Attempt, bearable: float) -> float:
    """Its awkwardness; or `FELL`, less the seconds for which it stayed up."""
    push, fault = attempt.reading.push, 0.0
    reactions = push.reactions if isinstance(push, Blow) else ()
    weak_s = (each.end_s for each in reactions if each.behaviour == "collapse")
    upset_s = max((push.start_s + push.duration_s, *weak_s))
    last_s = upset_s + _WATCHED_S
    for time_s, actor in attempt.watch():
        if is_falling(actor):
            return FELL - min(time_s - push.start_s, _WATCHED_S)
        fault = max(fault, actor.controller.awkwardness or 0.0)
        upset_s = upset_s if actor.controller.is_balanced else max(upset_s, time_s)
        if fault > bearable or time_s > min(upset_s + _CALM_S, last_s):
            break
    return fault


def has_fallen(fault: float) -> bool:
    return fault >= FELL - _WATCHED_S


def _manners() -> Iterator[Manner]:
    yield from MANNERS
    random = np.random.default_rng(0)
    while True:
        crossing, flight, turning, haste, lunge = np.exp(random.uniform(-1.4, 1.4, 5)).tolist()
        costs = COSTS._replace(
            crossing=crossing * COSTS.crossing,
            flight=flight * COSTS.flight,
            askew=turning * COSTS.askew,
            haste=haste * COSTS.haste,
            lunge=lunge * COSTS.lunge,
            left_first=random.uniform(-0.3, 0.3),
        )
        crouch_m, tone, give, overstep = random.uniform((0, 0.6, 0, -0.08), (0.06, 1.1, 0.6, 0.16))
        yield Manner(costs, float(crouch_m), float(tone), float(give), overstep=float(overstep))


def _without_collapse(reading: Reading) -> Reading:
    """A kind whose legs give way only sags."""
    if not isinstance(push := reading.push, Blow):
        return reading
    reactions = tuple(
        each._replace(weight=min(each.weight, _MOST_COLLAPSE))
        if each.behaviour == "collapse"
        else each
        for each in push.reactions
    )
    held = reading._replace(push=replace(push, reactions=reactions))
    return reading if reactions == push.reactions else held.taking("held_up")


def _weakened(reading: Reading, share: float) -> Reading:
    push = replace(reading.push, force_n=as_vector(np.multiply(share, reading.push.force_n)))
    return reading._replace(push=push).taking("weakened_hit", share)
