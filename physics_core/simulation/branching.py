"""Runs the undisturbed clip, then branches off that run at each hit in turn.

So nothing before a hit can know of it.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from ..control.common.acting import REACTION_S
from ..control.common.blows import dealt
from ..directing import Hit
from ..outcomes.attempts import Beat, Reading
from ..outcomes.briefs import Brief, brief_for, played
from ..rollout.history import History, Run
from ..rollout.loop import first_moment, moments_after
from ..rollout.substepping import Pushes
from ..search.optimiser import Search, with_latest_nudges
from ..search.trials import Trials
from ..shot import TICK_HZ, Push, Shot
from ..staging.stage import Moment, Stage

Progress = Callable[[float], None]
_OVERRUN_TICKS = 4
"""Interpolating the last frame before a hit takes a few ticks after it."""


class Branch(NamedTuple):
    """A run from the first tick. It is the take from `start_s` until the next branch."""

    start_s: float
    moments: list[Moment]
    pushes: Pushes
    """Those that it has felt."""
    readings: tuple[tuple[Reading, ...], ...]
    """How each character has played them."""


def run_branches(
    stage: Stage, trials: Trials | None, tell: Progress, history: History
) -> list[Branch]:
    """Runs the shot, at final effort if given `trials`. `history` supplies and keeps runs."""
    cast, last = stage.shot.characters, stage.reference.last_tick
    searches = [
        Search(stage, trials, who) for who, each in enumerate(cast) if trials and is_searched(each)
    ]
    pushes = [(who, p) for who, each in enumerate(cast) for p in each.disturbances]
    pushes.sort(key=lambda pair: pair[1].start_s)
    felt: Pushes = ((),) * len(cast)
    readings: list[tuple[Reading, ...]] = [()] * len(cast)
    briefs = [brief_for(stage, who, push) for who, push in pushes]
    drafting = 0.05 if searches else 1.0
    branches: list[Branch] = []
    history.first_new_tick = None
    for hits in range(len(pushes) + 1):
        start_s, until = pushes[hits - 1][1].start_s if hits else -math.inf, last
        if hits < len(pushes) and not searches:  # Only the search needs a run past its next hit.
            until = min(math.floor(pushes[hits][1].start_s * TICK_HZ) + _OVERRUN_TICKS, last)
        # The undisturbed run must not depend on whether hits follow, so it spares no effort.
        share = 1 / (len(pushes) + 1 - hits) if hits and searches else 1.0
        cause = pushes[:hits], briefs[:hits], share
        if (run := history.recall(hits, cause, until)) is None:
            if hits:
                history.note_simulating(math.floor(start_s * TICK_HZ))
                run = _struck(stage, branches, *pushes[hits - 1], briefs[hits - 1], cause)
            else:
                start = first_moment(stage)
                run = Run([start], moments_after(stage, start, felt), cause)
            history.add(run)
        if hits:
            felt = run.pushes
            readings[pushes[hits - 1][0]] += (run.reading,)
        if len(run.moments) <= until:
            history.note_simulating(run.moments[-1].tick)
            run.go_on(until, _part(tell, hits, drafting, len(pushes) + 1))
        if until == last:
            run.close()
        if searches and not run.efforts_left:
            told = _part(tell, hits + drafting, 1 - drafting, len(pushes) + 1)
            if not (hits and briefs[hits - 1].would_be_spoilt):
                run.moments = _improved(run.moments, searches, felt, start_s, share, told)
            run.efforts_left = tuple(search.effort_left for search in searches)
        for search, effort_left in zip(searches, run.efforts_left, strict=True):
            search.effort_left = effort_left
        branches.append(Branch(start_s, run.moments[: until + 1], felt, tuple(readings)))
    history.forget(len(branches))
    return branches


def is_searched(character: Shot) -> bool:
    return character.effort == "final" and character.kind.searchable


def _improved(
    moments: list[Moment],
    searches: list[Search],
    felt: Pushes,
    start_s: float,
    share: float,
    tell: Progress,
) -> list[Moment]:
    hits = sum(map(len, felt))
    earliest = math.ceil((start_s + REACTION_S / 2) * TICK_HZ) if hits else 0
    for turn, search in enumerate(searches):
        if hits == 1:
            search.top_up()
        told = _part(tell, turn, 1, len(searches))
        moments = search.improve(moments, felt, earliest, share, told)
    return moments


def _struck(
    stage: Stage, branches: list[Branch], who: int, push: Push | Hit, brief: Brief, cause: object
) -> Run:
    """A hit is aimed at the body as the latest run has it then."""
    moments, tick = branches[-1].moments, math.floor(push.start_s * TICK_HZ)
    start = [*moments[:tick], with_latest_nudges(moments, tick)]
    beat = Beat(stage, start[-1], branches[-1].pushes, who)
    kept = played(beat, dealt(push, beat.part.model, beat.actor.state), brief)
    run = Run([*start, *kept.moments], kept.coming, cause)
    run.own_ticks, run.pushes, run.reading = len(kept.moments), kept.pushes, kept.reading
    return run


def _part(tell: Progress, start: float, length: float, whole: float) -> Progress:
    return lambda share: tell((start + share * length) / whole)
