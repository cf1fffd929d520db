"""Retakes of a stagger: one that ends in a fall, or looks awkward, is tried in another manner.

Most are good at once, and then cost nothing more.
"""

from __future__ import annotations

from collections.abc import Generator
from contextlib import ExitStack, closing
from typing import NamedTuple

from ..control.footsteps.manners import MANNERS
from ..shot import ticks_in
from ..staging.stage import Moment, Stage
from .loop import moments_after
from .substepping import Pushes

_CALM_S, _WATCHED_S = 0.5, 2.5
"""An attempt is judged until it has gone so long without staggering, or for so long in all."""
_FELL = 100.0


class Attempt(NamedTuple):
    is_retake: bool
    moments: list[Moment]
    coming: Generator[Moment, None, None]
    """The rest of its run."""


def best_moments_after(
    stage: Stage, start: Moment, pushes: Pushes, struck: int
) -> Generator[Moment, None, None]:
    """As `moments_after`, from the moment at which this character's latest push begins."""
    with ExitStack() as runs:
        attempts: list[Attempt] = []
        for manner in range(len(MANNERS)):
            controller = start.actors[struck].controller.in_manner(manner)
            coming = moments_after(stage, start.with_controller(struck, controller), pushes)
            attempts.append(Attempt(manner > 0, [], runs.enter_context(closing(coming))))
            if _watched(stage, start, attempts[-1], struck, 1.0) <= 1:
                best = attempts[-1]
                break
        else:
            best = _least_bad(stage, start, attempts, struck)
        for attempt in attempts:
            if attempt is not best:
                attempt.coming.close()
        yield from best.moments
        yield from best.coming


def _least_bad(stage: Stage, start: Moment, attempts: list[Attempt], struck: int) -> Attempt:
    """The one that is least awkward so far goes on, until one is over."""
    faults = [_watched(stage, start, each, struck, 1.0) for each in attempts]
    while True:
        best = faults.index(min(faults))
        rival = min(fault for index, fault in enumerate(faults) if index != best)
        faults[best] = _watched(stage, start, attempts[best], struck, rival)
        if faults[best] <= rival:
            return attempts[best]


def _watched(stage: Stage, start: Moment, attempt: Attempt, struck: int, bearable: float) -> float:
    """Runs it until its stagger is over or its fault is more than bearable, and gives the fault.

    A first attempt that falls without hoping not to has no fault.
    """
    moments, fault, tried = attempt.moments, 0.0, 0
    for index in range(min(ticks_in(_WATCHED_S), stage.reference.last_tick - start.tick)):
        if index == len(moments):
            moments.append(next(attempt.coming))
        controller = moments[index].actors[struck].controller
        if (awkwardness := controller.awkwardness) is not None:
            fault, tried = max(fault, awkwardness), index
        elif controller.phase is not start.actors[struck].controller.phase:
            return _FELL if tried or attempt.is_retake else fault
        if fault > bearable or index > tried + ticks_in(_CALM_S):
            break
    return fault
