"""Retakes of a stagger: one that ends in a fall, or looks awkward, is tried in another manner.

Most are good at once, and then cost nothing more.
"""

from __future__ import annotations

from itertools import islice

from ..control.footsteps.manners import MANNERS
from ..shot import ticks_in
from .attempts import FELL, Attempt, Beat, Reading

_CALM_S, _WATCHED_S = 0.5, 2.5
"""An attempt is judged until it has gone so long without staggering, or for so long in all."""


def as_it_comes(beat: Beat, reading: Reading) -> Attempt:
    attempts = []
    for manner in MANNERS:
        attempts.append(beat.attempt(reading._replace(manner=manner)))
        if _watched(attempts[-1], 1.0) <= 1:
            return attempts[-1]
    return _least_bad(attempts)


def _least_bad(attempts: list[Attempt]) -> Attempt:
    """The one that is least awkward so far goes on, until one is over."""
    faults = [_watched(each, 1.0) for each in attempts]
    while True:
        best = faults.index(min(faults))
        rival = min(fault for index, fault in enumerate(faults) if index != best)
        faults[best] = _watched(attempts[best], rival)
        if faults[best] <= rival:
            return attempts[best]


def _watched(attempt: Attempt, bearable: float) -> float:
    """Runs it until its stagger is over or its fault is more than bearable, and gives the fault.

    A first attempt that falls without hoping not to has no fault.
    """
    fault, tried, phase = 0.0, 0, attempt.beat.actor.controller.phase
    watched = islice(attempt.watch(settling=False), ticks_in(_WATCHED_S))
    for index, (_, actor) in enumerate(watched):
        if (awkwardness := actor.controller.awkwardness) is not None:
            fault, tried = max(fault, awkwardness), index
        elif actor.controller.phase is not phase:
            return FELL if tried or attempt.reading.manner != MANNERS[0] else fault
        if fault > bearable or index > tried + ticks_in(_CALM_S):
            break
    return fault
