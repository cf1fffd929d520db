"""Final effort: where a run goes wrong, rewind and search for nudges that get it through.

In the line of SAMCON (Liu et al., 2010), but the samples move the tracker's goals rather than
joint targets, so each one is already balanced and smooth.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from . import signals
from .judging import FALLEN, faults
from .nudges import CHANNELS, KNOT_TICKS
from .rollout import Moment, Stage, roll_out
from .rotations import Array
from .shot import TICK_HZ
from .tracker import Tracker
from .trials import Stretch, Trials

EFFORT = 70
"""Ticks simulated per tick of the clip, at most. A count, so that speed cannot change the take."""
_LEAST_EFFORT = 15
"""What a hit still gets, when the clip itself took everything."""
_TROUBLE = 2.0
_REWINDS_S = (0.7, 1.1, 0.5, 1.5, 0.9, 1.9)
"""One for each attempt at the same trouble."""
_AFTER_S = 0.8
_POPULATION, _ELITE, _GENERATIONS = 14, 4, 7


class Search:
    """Improves runs of one shot. They share one allowance of effort."""

    def __init__(self, stage: Stage, trials: Trials) -> None:
        self._stage, self._trials = stage, trials
        self._last = stage.reference.ticks - 1
        self._left = EFFORT * self._last

    def improve(
        self, draft: list[Moment], earliest: int, share: float, progress: Callable[[float], None]
    ) -> list[Moment]:
        """A run that is no worse than the draft, and the same up to tick `earliest`.

        It may spend this `share` of the effort that is left.
        """
        random = np.random.default_rng([self._stage.shot.seed, earliest])
        self._left = budget = max(self._left, _LEAST_EFFORT * self._last)
        reserve = (1 - share) * budget
        best, fault = draft, self._faults(draft)
        settled, attempt, searched = earliest, 0, False

        def told() -> bool:
            """Reports progress, and says whether there is effort left."""
            spent = (budget - self._left) / max(budget - reserve, 1)
            progress(min(max(spent, (settled - earliest) / (self._last - earliest)), 1.0))
            return self._left > reserve

        while earliest < self._last - KNOT_TICKS and told():
            felt = signals.smooth(fault, 0.08 * TICK_HZ, keep_slope=False)
            troubled = np.flatnonzero(felt[settled:] > _TROUBLE)
            if searched and not len(troubled):
                break
            # A run with no trouble still has its worst moment polished.
            tick = settled + int(troubled[0] if len(troubled) else felt[settled:].argmax())
            if best[tick].fallen:
                break
            searched = True
            first = max(tick - round(_REWINDS_S[attempt] * TICK_HZ), earliest)
            rerun = self._retry(best, first, tick, random, told)
            new_fault = self._faults(rerun)
            if _rank(new_fault) < _rank(fault):
                best, fault = rerun, new_fault
            # Trouble that passes by itself is tried once; trouble that ends badly, again and again.
            soon = fault[tick : tick + round(2 * _AFTER_S * TICK_HZ)]
            if soon.max() > 2 * _TROUBLE and attempt + 1 < len(_REWINDS_S):
                attempt += 1 if soon.max() == FALLEN or attempt < 1 else 2
                attempt = min(attempt, len(_REWINDS_S) - 1)
            else:
                settled, attempt = min(tick + round(0.5 * TICK_HZ), self._last + 1), 0
        return best

    def _faults(self, moments: list[Moment]) -> Array:
        return faults(self._stage, moments, bool(_tracker_at(moments).direction.pushes))

    def _retry(
        self,
        moments: list[Moment],
        first: int,
        trouble: int,
        random: np.random.Generator,
        told: Callable[[], bool],
    ) -> list[Moment]:
        """The run with the best nudges that a cross-entropy search finds around the trouble."""
        tracker, latest = moments[first].controller, _tracker_at(moments)
        assert isinstance(tracker, Tracker)
        fall = next((moment.tick for moment in moments if moment.fallen), self._last)
        last = min(trouble + round(_AFTER_S * TICK_HZ), self._last)
        if fall < last + 0.7 * TICK_HZ:
            last = min(max(last, fall + round(0.4 * TICK_HZ)), self._last)
        stretch = Stretch(first, last, moments[first].state, tracker.memory, latest.direction)
        mean = np.zeros((max((last - first) // KNOT_TICKS - 2, 1), CHANNELS))
        best, outcome = mean, self._trials.run_one(stretch, mean)
        spread = min(0.4 + 0.2 * outcome.worst, 1.2)
        for generation in range(_GENERATIONS):
            steps = [spread * _variation(random, len(mean)) for _ in range(_POPULATION // 2)]
            candidates = [mean + sign * step for step in steps for sign in (1, -1)]
            candidates[-1] = mean if generation else candidates[-1]
            outcomes = self._trials.run(stretch, candidates)
            self._left -= sum(each.ticks for each in outcomes)
            order = np.argsort([each.cost for each in outcomes], kind="stable")
            before = outcome.cost
            if outcomes[order[0]].cost < outcome.cost:
                best, outcome = candidates[order[0]], outcomes[order[0]]
            elite = [best, best, *(candidates[i] for i in order[1:_ELITE])]
            mean = np.mean(elite, axis=0)
            spread *= 0.85 if outcome.worst < FALLEN else 1.0
            stalled = outcome.worst < 2 * _TROUBLE and outcome.cost > 0.9 * before
            if not told() or outcome.worst < 0.7 * _TROUBLE or stalled:
                break
        self._left -= self._last - first
        start = self._trials.start(stretch, best)
        return moments[: first + 1] + roll_out(self._stage, start, self._last, latest.direction.pushes)


def _tracker_at(moments: list[Moment]) -> Tracker:
    """The tracker as it last was. Its direction holds every nudge so far."""
    return next(m.controller for m in reversed(moments) if isinstance(m.controller, Tracker))


def _rank(fault: Array) -> tuple[int, float]:
    """Lower is better: first the time spent fallen, then everything else."""
    return int((fault == FALLEN).sum()), float(fault.sum())


def _variation(random: np.random.Generator, knots: int) -> Array:
    """Changes some of the channels, for longer than one knot at a time."""
    noise = signals.smooth(random.standard_normal((knots + 4, CHANNELS)), 0.7, keep_slope=False)
    return 1.5 * noise[2:-2] * (random.random(CHANNELS) < 0.6)
