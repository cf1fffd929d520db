"""Tries many versions of one stretch of a run, on as many processes as there are."""

from __future__ import annotations

import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import NamedTuple

from .dynamics import State
from .judging import FALLEN, judge
from .nudges import with_knots
from .rollout import Moment, Stage, roll_out
from .rotations import Array
from .shot import TICK_HZ, Shot
from .tracker import Direction, Memory, Tracker

POPULATION = 12
"""Trials that are run together."""
MISS_TICKS = 4
"""An outcome keeps the misses of one tick in this many."""


class Stretch(NamedTuple):
    """Where trials start and end: small enough to send to another process."""

    first_tick: int
    last_tick: int
    state: State
    memory: Memory
    direction: Direction
    polishing: bool


class Outcome(NamedTuple):
    cost: float
    worst: float
    """The largest fault of any tick."""
    ticks: int
    """How many were simulated."""
    misses: Array


class Trials:
    """A trial depends on its arguments alone, so the number of processes changes nothing."""

    def __init__(self, stage: Stage, jobs: int = 1) -> None:
        self._stage = stage
        self._tracker = Tracker(stage.shot, stage.model, stage.reference)
        self._cpu_s: dict[int, float] = {}
        self._pool = None
        if jobs > 1:  # its processes start with its first task
            context = multiprocessing.get_context("spawn")
            self._pool = ProcessPoolExecutor(
                min(jobs, POPULATION), context, _start_helper, (stage.shot,)
            )

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)

    @property
    def helpers_cpu_s(self) -> float:
        return sum(self._cpu_s.values())

    def start(self, stretch: Stretch, knots: Array) -> Moment:
        direction, size = stretch.direction, self._stage.model.size
        nudges = with_knots(
            direction.nudges, stretch.first_tick, knots, size, bool(direction.pushes)
        )
        tracker = self._tracker.resumed(stretch.memory, direction._replace(nudges=nudges))
        return Moment(stretch.first_tick, stretch.state, tracker)

    def run_one(self, stretch: Stretch, knots: Array) -> Outcome:
        pushes, start = stretch.direction.pushes, self.start(stretch, knots)
        moments = roll_out(self._stage, start, stretch.last_tick, pushes, lambda m: not m.fallen)
        misses, fault, _, _ = judge(self._stage, moments, bool(pushes), stretch.polishing)
        unplayed = stretch.last_tick - moments[-1].tick
        # The end counts extra: it is what the rest of the take has to live with.
        cost = fault.sum() + FALLEN * unplayed + 0.3 * TICK_HZ * fault[-7:].mean()
        return Outcome(float(cost), float(fault.max()), len(moments), misses[::MISS_TICKS])

    def run(self, stretch: Stretch, candidates: list[Array]) -> list[Outcome]:
        if self._pool is None:
            return [self.run_one(stretch, knots) for knots in candidates]
        results = list(self._pool.map(partial(_run_in_helper, stretch), candidates))
        for _, process, cpu_s in results:
            self._cpu_s[process] = max(cpu_s, self._cpu_s.get(process, 0.0))
        return [outcome for outcome, _, _ in results]


_helper: Trials


def _start_helper(shot: Shot) -> None:
    global _helper
    _helper = Trials(Stage.of(shot))


def _run_in_helper(stretch: Stretch, knots: Array) -> tuple[Outcome, int, float]:
    return _helper.run_one(stretch, knots), os.getpid(), time.process_time()
