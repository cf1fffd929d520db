"""Tries many versions of one stretch of a run, on as many processes as there are."""

from collections.abc import Generator, Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..control.common.goal_offsets import with_knots
from ..maths.rotations import Array
from ..rollout.loop import moments_after
from ..rollout.substepping import Pushes
from ..shot import TICK_HZ, ticks_in
from ..staging.stage import Moment, Stage
from .cost import FALLEN, judge, on_its_clip
from .helpers import Helper, Tickets

POPULATION = 12
"""Trials that are run together."""
MISS_TICKS = 4
"""A score keeps the misses of one tick in this many."""


class Stretch(NamedTuple):
    """Where trials start and end, and whose tracker they nudge."""

    first: Moment
    last_tick: int
    who: int
    nudges: Array
    pushes: Pushes
    hit: bool
    polishing: bool


class Score(NamedTuple):
    cost: float
    worst: float
    """The largest fault of any tick."""
    ticks: int
    """How many were simulated."""
    misses: Array


class Trials:
    """A trial depends on its arguments alone, so the number of processes changes nothing.

    For each stretch, call `begin`, then `run` any number of times, then `finish`.
    """

    def __init__(self, stage: Stage, jobs: int = 1) -> None:
        self._stage, self._helpers = stage, list[Helper]()
        self._bench = _Bench(stage, Tickets() if jobs > 1 else None)
        self._joined: list[Helper] = []
        """The helpers that know of the stretch."""
        if tickets := self._bench.tickets:  # They load while this process runs the draft.
            self._helpers += (
                Helper(stage, _Bench, tickets) for _ in range(1, min(jobs, POPULATION))
            )

    def close(self) -> None:
        self._bench.drop_best()
        for helper in self._helpers:
            helper.close()

    @property
    def helpers_cpu_s(self) -> float:
        return sum(helper.cpu_s for helper in self._helpers)

    def begin(self, stretch: Stretch, knots: Array) -> Score:
        """Turns to this stretch, and tries these knots on it."""
        self._stretch, self._joined = stretch, []
        self._bench.turn_to(stretch)
        return self._bench.try_out(knots)

    def run(self, candidates: list[Array]) -> list[Score]:
        if tickets := self._bench.tickets:
            tickets.reset()
        for helper in self._helpers:
            if helper in self._joined:
                helper.ask("share", candidates)
            elif helper.is_ready:
                self._joined.append(helper)
                helper.ask("share", candidates, self._stretch)
        scores = self._bench.share(candidates)
        for helper in self._joined:
            scores |= helper.answer() or {}
        return [scores.get(at) or self._bench.try_out(each) for at, each in enumerate(candidates)]

    def finish(self, knots: Array) -> list[Moment]:
        """The moments after the stretch's first, to the clip's end, with these knots."""
        if moments := self._bench.run_on(knots):
            return moments
        for helper in self._joined:
            helper.ask("run_on", knots)
            if moments := helper.answer():
                return moments
        self._bench.drop_best()
        self._bench.try_out(knots)
        return self._bench.run_on(knots)


class _Trial(NamedTuple):
    cost: float
    knots: Array
    moments: list[Moment]
    coming: Generator[Moment, None, None]


class _Bench:
    """One process's trials. Its best one keeps its engine, so that the winner need only go on."""

    def __init__(self, stage: Stage, tickets: Tickets | None) -> None:
        self._stage, self.tickets = stage, tickets
        self._best: _Trial | None = None

    def turn_to(self, stretch: Stretch) -> None:
        self.drop_best()
        self._stretch = stretch

    def drop_best(self) -> None:
        if self._best is not None:
            self._best.coming.close()
            self._best = None

    def share(self, candidates: list[Array], stretch: Stretch | None = None) -> dict[int, Score]:
        """Tries those that no other process gets to first, on the last stretch or a new one."""
        if stretch is not None:
            self.turn_to(stretch)
        count = len(candidates)
        mine: Iterable[int] = self.tickets.below(count) if self.tickets else range(count)
        return {at: self.try_out(candidates[at]) for at in mine}

    def try_out(self, knots: Array) -> Score:
        stretch, who, moments = self._stretch, self._stretch.who, []
        coming = moments_after(self._stage, self._start(knots), stretch.pushes)
        for moment in islice(coming, stretch.last_tick - stretch.first.tick):
            moments.append(moment)
            if moment.actors[who].fallen:
                break
        misses, fault, _, _ = judge(self._stage.parts[who], moments, stretch.hit, stretch.polishing)
        unplayed = stretch.last_tick - moments[-1].tick
        # The end counts extra: it is what the rest of the take has to live with.
        cost = float(fault.sum() + FALLEN * unplayed + 0.3 * TICK_HZ * fault[-7:].mean())
        if self._best is None or cost < self._best.cost:
            self.drop_best()
            self._best = _Trial(cost, knots, moments, coming)
        else:
            coming.close()
        return Score(cost, float(fault.max()), len(moments), misses[::MISS_TICKS])

    def run_on(self, knots: Array) -> list[Moment]:
        """The best trial, taken to the clip's end; empty unless it had these knots."""
        if self._best is None or not np.array_equal(self._best.knots, knots):
            return []
        _, _, moments, coming = self._best
        moments += islice(coming, self._stage.reference.last_tick - moments[-1].tick)
        self.drop_best()
        return moments

    def _start(self, knots: Array) -> Moment:
        first, _, who, nudges, _, hit, _ = self._stretch
        tracker = on_its_clip(first.actors[who])
        assert tracker is not None
        tick = first.tick - ticks_in(tracker.memory.began_s)
        nudges = with_knots(nudges, tick, knots, self._stage.parts[who].model.size, hit)
        return first.with_controller(who, tracker.nudged(nudges))
