"""Runs the undisturbed clip, then branches off that run at each hit in turn.

So nothing before a hit can know of it, and the assist that the clip itself needs is known.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from .assist import needed_ceilings
from .rollout import Moment, Stage, roll_out
from .search import Search, latest_tracker
from .shot import TICK_HZ, Push
from .startle import REACTION_S
from .tracker import Tracker
from .trials import Trials

Progress = Callable[[float], None]
_OVERRUN_TICKS = 4
"""Interpolating the last frame before a hit takes a few ticks after it."""


class Branch(NamedTuple):
    """A run from the first tick. It is the take from `start_s` until the next branch."""

    start_s: float
    moments: list[Moment]


def run_branches(
    stage: Stage, first: Moment, trials: Trials | None, tell: Progress
) -> list[Branch]:
    """With `trials`, at final effort."""
    shot, last = stage.shot, stage.reference.last_tick
    search = None if trials is None else Search(stage, trials)
    pushes = tuple(
        sorted((p for p in shot.pushes if any(p.force_n)), key=lambda push: push.start_s)
    )
    drafting = 0.05 if search else 1.0
    branches: list[Branch] = []
    for hits in range(len(pushes) + 1):
        felt, until = pushes[:hits], last
        start_s = felt[-1].start_s if felt else -math.inf
        so_far = _up_to_hit(stage, branches, felt) if felt else [first]
        # Only the search, and the assist's ceilings, need a run past its next hit.
        if hits < len(pushes) and not search and (felt or shot.assist == 0):
            until = min(math.floor(pushes[hits].start_s * TICK_HZ) + _OVERRUN_TICKS, last)
        moments = _run_on(stage, so_far, until, felt, _part(tell, hits, drafting, len(pushes) + 1))
        if search:
            if hits == 1:
                search.top_up()
            earliest = math.ceil((start_s + REACTION_S / 2) * TICK_HZ) if felt else 0
            # The undisturbed run must not depend on whether hits follow, so it spares no effort.
            share = 1 / (len(pushes) + 1 - hits) if felt else 1.0
            told = _part(tell, hits + drafting, 1 - drafting, len(pushes) + 1)
            moments = search.improve(moments, earliest, share, told)
        branches.append(Branch(start_s, moments))
    return branches


def _run_on(
    stage: Stage, so_far: list[Moment], until: int, pushes: tuple[Push, ...], tell: Progress
) -> list[Moment]:
    def report(moment: Moment) -> bool:
        tell(moment.tick / until)
        return True

    return so_far + roll_out(stage, so_far[-1], until, pushes, report)


def _up_to_hit(stage: Stage, branches: list[Branch], felt: tuple[Push, ...]) -> list[Moment]:
    """The latest run up to the last of these pushes, with a tracker that is about to feel it."""
    *before, at_hit = branches[-1].moments[: math.floor(felt[-1].start_s * TICK_HZ) + 1]
    if isinstance(tracker := at_hit.controller, Tracker):
        used = [moment.assist for moment in branches[0].moments]
        ceilings = needed_ceilings(used, stage.reference.ticks)
        nudges = latest_tracker(branches[-1].moments).direction.nudges
        direction = tracker.direction._replace(pushes=felt, ceilings=ceilings, nudges=nudges)
        at_hit = at_hit._replace(controller=tracker.resumed(tracker.memory, direction))
    return [*before, at_hit]


def _part(tell: Progress, start: float, length: float, whole: float) -> Progress:
    return lambda share: tell((start + share * length) / whole)
