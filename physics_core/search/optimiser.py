"""Final effort: where a run goes wrong, rewind and search for nudges that get it through.

In the line of SAMCON (Liu et al., 2010), but the samples move the tracker's goals rather than
joint targets, so each one is already balanced and smooth.
"""

from collections.abc import Callable

import numpy as np

from ..control.common.acting import REACTION_S
from ..control.common.goal_offsets import CHANNELS, KNOT_TICKS
from ..control.tracker.base import Tracker
from ..maths import signals
from ..rollout.substepping import Pushes
from ..shot import TICK_HZ, ticks_in
from ..staging.stage import Moment, Stage
from .cost import FALLEN, TROUBLE, Judgement, judge, on_its_clip
from .sampler import Sampler
from .trials import Stretch, Trials

EFFORT = 70
"""Ticks simulated per tick of the clip. A count, so that speed cannot change the take."""
_LEAST_EFFORT = 15
_NO_ASSIST_N = 0.2
"""A change of mean assist that is only noise."""
_POLISHES = 3
_NOTICING_TICKS = ticks_in(REACTION_S / 2)
_WINDOWS_S = ((0.7, 0.8), (1.1, 1.0), (0.3, 1.0), (1.5, 0.9), (0.7, 1.4), (1.9, 1.0))
"""How far before and after the trouble to look, on each attempt at it."""


class Search:
    """Improves one character's runs of a shot. They share one allowance of effort."""

    def __init__(self, stage: Stage, trials: Trials, who: int) -> None:
        self._stage, self._trials, self._who = stage, trials, who
        self._pushes: Pushes = ()
        self._hit = False
        self._last = stage.reference.last_tick
        self.effort_left = EFFORT * self._last

    def top_up(self) -> None:
        """Leaves the hits some effort, even if the undisturbed clip took it all."""
        self.effort_left = max(self.effort_left, _LEAST_EFFORT * self._last)

    def improve(
        self,
        draft: list[Moment],
        pushes: Pushes,
        earliest: int,
        share: float,
        progress: Callable[[float], None],
    ) -> list[Moment]:
        """A run that is no worse than the draft, and the same up to tick `earliest`.

        It may spend this `share` of the effort that is left.
        """
        who, self._pushes = self._who, pushes
        if (latest := latest_tracker(draft, who)) is None:
            return draft
        self._hit = latest.memory.gait.shaken or bool(pushes[who])
        random = np.random.default_rng([self._stage.shot.seed, earliest])
        budget = self.effort_left
        reserve = (1 - share) * budget
        best, verdict = draft, self._judge(draft)
        settled, attempt, polishes = earliest, 0, _POLISHES

        def told() -> bool:
            """Reports progress, and says whether there is effort left."""
            spent = (budget - self.effort_left) / max(budget - reserve, 1)
            progress(min(max(spent, (settled - earliest) / (self._last - earliest)), 1.0))
            return self.effort_left > reserve

        while earliest < self._last - KNOT_TICKS and told():
            felt = signals.smooth(verdict.faults, 0.08 * TICK_HZ, keep_slope=False)
            troubled = np.flatnonzero(felt[settled:] > TROUBLE)
            if not len(troubled) and not polishes:
                break
            # A run with no trouble still has its worst moment polished.
            if len(troubled):
                tick = settled + int(troubled[0])
            else:
                tick = settled + int(self._judge(best, polishing=True).faults[settled:].argmax())
            if not on_its_clip(best[tick].actors[who]):
                break
            before_s, after_s = _WINDOWS_S[attempt]
            # Nothing may be done about a collision before it happens.
            surprises = self._surprises(best)
            since = max([earliest, *(at + _NOTICING_TICKS for at in surprises if at <= tick)])
            until = min([self._last, *(at for at in surprises if at > tick)])
            first = min(max(tick - ticks_in(before_s), since), self._last - 1)
            while first < tick and not on_its_clip(best[first].actors[who]):  # it has just landed
                first += 1
            last = min(tick + ticks_in(after_s), until)
            if last <= first or not on_its_clip(best[first].actors[who]):
                settled, polishes = min(tick + _NOTICING_TICKS + 1, self._last + 1), 0
                continue
            rerun = self._retry(best, first, last, not len(troubled), random, told)
            new = self._judge(rerun)
            harmless = _others_fallen(rerun, who) <= _others_fallen(best, who)
            if kept := harmless and _is_better(new, verdict, polishing=not len(troubled)):
                best, verdict = rerun, new
            if not len(troubled):
                polishes, attempt = 0 if kept else polishes - 1, attempt + 1
                continue
            polishes = 0
            # Trouble that passes by itself is tried once; trouble that ends badly, again and again.
            ends_badly = verdict.faults[tick : tick + ticks_in(1.5)].max() > 3 * TROUBLE
            if ends_badly and attempt + 1 < len(_WINDOWS_S):
                attempt += 1
            else:
                settled, attempt = min(tick + ticks_in(0.5), self._last + 1), 0
        return best

    def _surprises(self, moments: list[Moment]) -> list[int]:
        """The ticks on which something loose first touches it, or a pin takes hold."""
        who = self._who
        touched = np.array([any(t.loose for t in each.actors[who].touches) for each in moments])
        felt = [signals.without_flicker(touched, 0, ticks_in(0.5))]
        felt += [tie.held for tie in self._stage.all_ties if tie.character == who]
        return [start - 1 for flags in felt for start, _ in signals.spans(flags) if start > 0]

    def _judge(self, moments: list[Moment], polishing: bool = False) -> Judgement:
        return judge(self._stage.parts[self._who], moments, self._hit, polishing)

    def _retry(
        self,
        moments: list[Moment],
        first: int,
        last: int,
        polishing: bool,
        random: np.random.Generator,
        told: Callable[[], bool],
    ) -> list[Moment]:
        """The run with the best nudges that sampling finds between these ticks."""
        latest = latest_tracker(moments, self._who)
        assert latest is not None
        start, nudges = with_latest_nudges(moments, first), latest.nudges
        stretch = Stretch(start, last, self._who, nudges, self._pushes, self._hit, polishing)
        zero = np.zeros((max((last - first) // KNOT_TICKS - 1, 1), CHANNELS))
        sampler = Sampler(zero, self._trials.begin(stretch, zero), random)
        while not sampler.done and told():
            candidates = sampler.ask()
            scores = self._trials.run(candidates)
            self.effort_left -= sum(each.ticks for each in scores)
            sampler.tell(candidates, scores)
        self.effort_left -= self._last - first
        return moments[: first + 1] + self._trials.finish(sampler.best)


def latest_tracker(moments: list[Moment], who: int) -> Tracker | None:
    """The tracker as it last was before any fall. It holds every nudge so far."""
    return next(filter(None, (on_its_clip(m.actors[who]) for m in reversed(moments))), None)


def with_latest_nudges(moments: list[Moment], tick: int) -> Moment:
    """That moment, with every tracker knowing of the nudges that were found for it since."""
    moment = moments[tick]
    for who, actor in enumerate(moment.actors):
        if (tracker := on_its_clip(actor)) and (latest := latest_tracker(moments, who)):
            moment = moment.with_controller(who, tracker.nudged(latest.nudges))
    return moment


def _others_fallen(moments: list[Moment], who: int) -> int:
    return sum(actor.fallen for each in moments for i, actor in enumerate(each.actors) if i != who)


def _is_better(new: Judgement, old: Judgement, polishing: bool) -> bool:
    """By the time spent fallen, then by all else. Only trouble is worth trading pose or assist."""
    if polishing:
        untroubled = new.faults.max() <= max(old.faults.max(), TROUBLE / 2)
        return bool(
            untroubled and new.pose_m < old.pose_m and new.assist_n <= old.assist_n + _NO_ASSIST_N
        )
    ranks = [((each.faults == FALLEN).sum(), each.faults.sum()) for each in (new, old)]
    return bool(ranks[0] < ranks[1])
