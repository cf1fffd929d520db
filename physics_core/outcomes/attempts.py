"""A beat is a hit or a push from the moment that it lands. An attempt is one way to play it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count, islice
from typing import NamedTuple

from ..control.common.base import Errand, Phase
from ..control.common.blows import Dealt
from ..control.common.part import Part
from ..control.footsteps.manners import MANNERS, Manner
from ..rollout.loop import in_overtime, moments_after
from ..rollout.substepping import Pushes
from ..shot import TICK_S, Liberty, ticks_in
from ..staging.stage import Actor, Moment, Stage

FELL = 100.0
"""The fault of an attempt that falls when it should not. One of up to 1 is good enough."""


class Reading(NamedTuple):
    """All that may differ between two attempts."""

    push: Dealt
    manner: Manner = MANNERS[0]
    errand: Errand | None = None
    liberties: tuple[Liberty, ...] = ()
    shortfall: str = ""
    """A sentence about what was asked for and could not be had."""

    def taking(self, kind: str, share: float = 1.0) -> Reading:
        return self._replace(liberties=(*self.liberties, Liberty(kind, self.push.start_s, share)))


class Attempt:
    """A run that goes on only as far as it is watched."""

    def __init__(self, beat: Beat, reading: Reading) -> None:
        self.beat, self.reading, who = beat, reading, beat.struck
        self.pushes = (*beat.felt[:who], (*beat.felt[who], reading.push), *beat.felt[who + 1 :])
        controller = beat.actor.controller.in_manner(reading.manner)
        controller = controller.sent(reading.errand) if reading.errand else controller
        self.moments: list[Moment] = []
        """After the beat's start, and up to the clip's end."""
        self.coming = moments_after(
            beat.stage, beat.start.with_controller(who, controller), self.pushes
        )
        self._overtime: list[Moment] = []
        self._later = self.coming

    def watch(self, *, settling: bool = True) -> Iterator[tuple[float, Actor]]:
        """The time and the struck character on each tick, until the take would have to end."""
        stage, start, who = self.beat.stage, self.beat.start, self.beat.struck
        for index in range(stage.reference.last_tick - start.tick):
            if index == len(self.moments):
                self.moments.append(next(self.coming))
            yield self.moments[index].tick * TICK_S, self.moments[index].actors[who]
        if not (settling and stage.shot.settle and self.moments):
            return
        if not self._overtime:
            self._later = in_overtime(stage, self.moments[-1], self.pushes)
        for index in islice(count(), ticks_in(stage.shot.longest_settling_s)):
            if index == len(self._overtime):
                self._overtime.append(next(self._later))
            yield self._overtime[index].tick * TICK_S, self._overtime[index].actors[who]

    def falls_within(self, seconds: float) -> bool:
        for time_s, actor in self.watch():
            if is_falling(actor) or time_s > self.reading.push.start_s + seconds:
                return is_falling(actor)
        return False

    def close(self, *, but_for_the_clip: bool = False) -> None:
        """Frees its engines."""
        for run in {self.coming, self._later} - ({self.coming} if but_for_the_clip else set()):
            run.close()


@dataclass(frozen=True)
class Beat:
    stage: Stage
    start: Moment
    felt: Pushes
    """Those before it."""
    struck: int
    attempts: list[Attempt] = field(default_factory=list)

    @property
    def actor(self) -> Actor:
        return self.start.actors[self.struck]

    @property
    def part(self) -> Part:
        return self.stage.parts[self.struck]

    def attempt(self, reading: Reading) -> Attempt:
        self.attempts.append(Attempt(self, reading))
        return self.attempts[-1]

    def best(
        self, readings: Iterable[Reading], fault_of: Callable[[Attempt, float], float]
    ) -> tuple[float, Attempt]:
        """The first that is good enough, or else the least bad, with its fault.

        `fault_of` is also told the least so far, and may stop watching once it is over that.
        """
        best = Best()
        for attempt in map(self.attempt, readings):
            if best.offered(attempt, fault_of(attempt, best.fault)) <= 1:
                break
        return best.fault, best.attempt


class Best:
    """Keeps the attempt with the least fault, and frees the others."""

    def __init__(self) -> None:
        self.fault, self._kept = float("inf"), list[Attempt]()

    @property
    def attempt(self) -> Attempt:
        return self._kept[0]

    def offered(self, attempt: Attempt, fault: float) -> float:
        losers = [attempt]
        if fault < self.fault:
            self.fault, self._kept, losers = fault, [attempt], self._kept
        for loser in losers:
            loser.close()
        return self.fault


def is_falling(actor: Actor) -> bool:
    return actor.controller.phase is Phase.FALLING
