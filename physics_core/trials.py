"""Tries many versions of one stretch of a run, on as many processes as there are."""

from __future__ import annotations

import io
import multiprocessing
import os
import pickle
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any, NamedTuple

from .dynamics import Model
from .judging import FALLEN, judge, on_its_clip
from .live_stage import Pushes
from .nudges import with_knots
from .part import Part
from .rollout import roll_out
from .rotations import Array
from .shot import TICK_HZ, Shot, ticks_in
from .stage import Moment, Stage

POPULATION = 12
"""Trials that are run together."""
MISS_TICKS = 4
"""An outcome keeps the misses of one tick in this many."""


class Stretch(NamedTuple):
    """Where trials start and end, and whose tracker they nudge."""

    first: Moment
    last_tick: int
    who: int
    nudges: Array
    pushes: Pushes
    hit: bool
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
        first, who, size = stretch.first, stretch.who, self._stage.parts[stretch.who].model.size
        tracker = on_its_clip(first.actors[who])
        assert tracker is not None
        tick = first.tick - ticks_in(tracker.memory.began_s)
        nudges = with_knots(stretch.nudges, tick, knots, size, stretch.hit)
        return first.with_controller(
            who, tracker.directed(tracker.direction._replace(nudges=nudges))
        )

    def run_one(self, stretch: Stretch, knots: Array) -> Outcome:
        stage, who, start = self._stage, stretch.who, self.start(stretch, knots)
        moments = roll_out(
            stage, start, stretch.last_tick, stretch.pushes, lambda m: not m.actors[who].fallen
        )
        misses, fault, _, _ = judge(stage.parts[who], moments, stretch.hit, stretch.polishing)
        unplayed = stretch.last_tick - moments[-1].tick
        # The end counts extra: it is what the rest of the take has to live with.
        cost = fault.sum() + FALLEN * unplayed + 0.3 * TICK_HZ * fault[-7:].mean()
        return Outcome(float(cost), float(fault.max()), len(moments), misses[::MISS_TICKS])

    def run(self, stretch: Stretch, candidates: list[Array]) -> list[Outcome]:
        if self._pool is None:
            return [self.run_one(stretch, knots) for knots in candidates]
        packed = io.BytesIO()
        _Packer(packed, self._stage).dump(stretch)
        results = list(self._pool.map(partial(_run_in_helper, packed.getvalue()), candidates))
        for _, process, cpu_s in results:
            self._cpu_s[process] = max(cpu_s, self._cpu_s.get(process, 0.0))
        return [outcome for outcome, _, _ in results]


class _Packer(pickle.Pickler):
    """For a helper process, which has the same stage: its parts and models go by name."""

    def __init__(self, file: io.BytesIO, stage: Stage) -> None:
        super().__init__(file)
        self._models = [part.model for part in stage.parts]

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, Part):
            return value.character, value.get_up
        return self._models.index(value) if isinstance(value, Model) else None


class _Unpacker(pickle.Unpickler):
    def persistent_load(self, name: Any) -> Part | Model:
        if isinstance(name, int):
            return _stage.parts[name].model
        part, get_up = _stage.parts[name[0]], name[1]
        return part if get_up is None else part.getting_up(get_up)


_stage: Stage


def _start_helper(shot: Shot) -> None:
    global _stage
    _stage = Stage.of(shot)


def _run_in_helper(packed: bytes, knots: Array) -> tuple[Outcome, int, float]:
    stretch = _Unpacker(io.BytesIO(packed)).load()
    return Trials(_stage).run_one(stretch, knots), os.getpid(), time.process_time()
