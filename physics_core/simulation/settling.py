"""Runs on past the clip's end, until every character is at rest or back in balance.

The run goes on from its last moment, so the clip's own frames are as they would be without this.
"""

from __future__ import annotations

import math
from contextlib import closing
from dataclasses import replace
from itertools import islice

import numpy as np

from ..capture.cycles import period_samples
from ..control.common.base import Phase
from ..control.common.blows import Blow
from ..control.rising.choosing import means_to_rise
from ..diagnosis.pose_error import pose_error_m
from ..maths.rotations import Array, length
from ..rollout.loop import in_overtime
from ..rollout.substepping import Pushes
from ..shot import TICK_HZ, TICK_S, Push, Shot, Take, ticks_for, ticks_in
from ..staging.cropping import cropped, span_samples
from ..staging.lengthening import played_on
from ..staging.stage import Actor, Moment, Stage
from .branching import Branch
from .recorder import take_of
from .splicing import spliced

_RECOVERING_S = 1.0
"""No reaction is over sooner than this after its cause: the muscles' tone takes as long."""
_COLLISION_S = 0.75
"""How long a collision is taken to act, with the behaviours that it sets off."""
_CALM_S, _LONG_CALM_S = 0.4, 1.0
"""A take ends on so much calm. After the longer, any more trouble is the clip's own."""
_STILL_RAD_S, _STILL_M_S = 0.35, 0.05
_STRIDE_S, _IMPATIENCE_M_S = 1.3, 0.04
"""A trimmed take waits up to so long for its first pose to come round."""
_LOOKING_TICKS = ticks_in(0.1)
_UNSETTLED = (
    "The reaction is not over {:g} s after the clip's end, so the take stops "
    "there; start it earlier, or use a longer clip."
)


def may_settle(shot: Shot) -> bool:
    """A span that stops early ends as the source does, and only a cycle can loop a lap later."""
    runs_to_end = span_samples(shot).stop == len(shot.clip.times_s)
    is_open = not any(each.loop for each in shot.characters) or _lap_samples(shot) is not None
    return (shot.settle or shot.trim) and runs_to_end and is_open


def must_settle(stage: Stage, run: Branch) -> bool:
    return stage.shot.settle and bool(_reacting(stage, run.moments, run.pushes))


def settled(shot: Shot, stage: Stage, branches: list[Branch]) -> Take:
    """The take of the whole shot, with as many more samples as its reactions need."""
    *earlier, run = branches
    longer, moments = stage.longer, _run_on(stage, run)
    added = math.floor((len(moments) - len(run.moments)) * shot.clip.rate_hz / TICK_HZ + 1e-6)
    whole, _ = played_on(shot, stage.parts, added)
    recorded = replace(longer, shot=cropped(whole))
    take = spliced(whole, take_of(recorded, [*earlier, run._replace(moments=moments)]))
    reacting = _reacting(longer, moments, run.pushes)
    first, *others = (
        replace(
            against_source(each, own, span_samples(shot)),
            notices=own.notices + (_UNSETTLED.format(shot.longest_settling_s),) * (who in reacting),
        )
        for who, (each, own) in enumerate(zip(shot.characters, (take, *take.others), strict=True))
    )
    return replace(first, others=tuple(others))


def _run_on(stage: Stage, run: Branch) -> list[Moment]:
    moments = list(run.moments)
    with closing(in_overtime(stage, moments[-1], run.pushes)) as coming:
        for _ in range(ticks_in(stage.shot.longest_settling_s) // _LOOKING_TICKS):
            moments += islice(coming, _LOOKING_TICKS)
            if not _reacting(stage.longer, moments, run.pushes):
                break
        spare = stage.longer.reference.last_tick - moments[-1].tick
        if stage.shot.loop and (lap := _lap_samples(stage.shot)):
            ticks = _to_whole_laps(len(moments) - len(run.moments), lap, stage.shot.clip.rate_hz)
            moments += islice(coming, min(ticks, spare))
        elif stage.shot.trim and moments[-1].actors[0].controller.phase is Phase.PERFORMING:
            later = [moments.pop(), *islice(coming, min(ticks_in(_STRIDE_S), spare))]
            moments += later[: _most_like_the_first(stage, moments[0], later) + 1]
    return moments


def _lap_samples(shot: Shot) -> float | None:
    return None if shot.others or shot.span else period_samples(shot.clip, shot.ragdoll.size)


def _to_whole_laps(added_ticks: int, lap_samples: float, rate_hz: float) -> int:
    """How many more ticks it takes."""
    laps = math.ceil(added_ticks * rate_hz / TICK_HZ / lap_samples)
    return max(math.ceil(round(laps * lap_samples) * TICK_HZ / rate_hz) - added_ticks, 0)


def _most_like_the_first(stage: Stage, first: Moment, later: list[Moment]) -> int:
    """The index of the moment at which the pose is, with a bias toward the earliest."""
    rotations = np.array([each.actors[0].state.rotations for each in (first, *later)])
    poses_m = stage.model.offsets(rotations)[0] @ rotations[:, 0] / stage.model.size
    apart_m = length(poses_m[1:] - poses_m[0]).mean(axis=1)
    return int((apart_m + _IMPATIENCE_M_S * TICK_S * np.arange(len(later))).argmin())


def _reacting(stage: Stage, moments: list[Moment], pushes: Pushes) -> list[int]:
    """The characters that have not been calm since they were last disturbed."""
    return [who for who in range(len(pushes)) if _is_reacting(stage, moments, pushes, who)]


def _is_reacting(stage: Stage, moments: list[Moment], pushes: Pushes, who: int) -> bool:
    now, last = moments[-1].actors[who], moments[-1].tick
    causes_s = [*map(_acts_until_s, pushes[who]), *[now.fell_at_s or 0.0] * now.fallen]
    causes_s += (time_s + _COLLISION_S for time_s in now.controller.events.hits_s)
    for tug in (tug for tug in stage.tugs if tug.character == who):
        causes_s += (TICK_S * np.flatnonzero(tug.held[: last + 1])[-1:]).tolist()
    phases = (moment.actors[who].controller.phase for moment in reversed(moments))
    changes = (last - back for back, phase in enumerate(phases) if phase != now.controller.phase)
    causes = [*map(ticks_in, causes_s), *islice(changes, 1)]
    if not causes:
        return False
    if last < max(causes) + ticks_in(_RECOVERING_S):
        return True
    calm_ticks, enough = 0, ticks_in(_CALM_S)
    for moment in moments[: max(causes) : -1]:
        if not is_calm(stage, moment.tick, moment.actors[who]):
            calm_ticks, enough = 0, ticks_in(_LONG_CALM_S)
        elif (calm_ticks := calm_ticks + 1) == enough:
            return False
    return True


def _acts_until_s(push: Push) -> float:
    """Until its force ends, or its behaviours begin to. Writhing shows as a lack of calm."""
    reactions = push.reactions if isinstance(push, Blow) else ()
    ends_s = (each.end_s - _RECOVERING_S for each in reactions if each.behaviour != "writhe")
    return max((push.start_s + push.duration_s, *ends_s))


def is_calm(stage: Stage, tick: int, actor: Actor) -> bool:
    """Whether it is in balance, hangs from a pin, or lies still for good."""
    controller, part = actor.controller, actor.controller.part
    if controller.phase is Phase.PERFORMING:
        rising = part.get_up is not None and (controller.clock or 0.0) <= ticks_for(part.get_up)
        return controller.is_balanced and not rising
    if any(tie.character == part.character and tie.held[tick] for tie in stage.all_ties):
        return True
    if means_to_rise(controller, tick * TICK_S, actor.state):
        return False
    ground_moves = any(fixture.track.moves for fixture in stage.setting.fixtures)
    stopped = ground_moves or length(actor.state.com_m_s) < _STILL_M_S
    quiet = np.abs(actor.state.spins_rad_s).max() < _STILL_RAD_S
    return bool(controller.phase is Phase.FALLING and actor.packed_touches and stopped and quiet)


def against_source(shot: Shot, take: Take, simulated: slice) -> Take:
    """With the error and the times of the real source, which comes round again or holds."""
    if not shot.kind.plays_clip:
        return take
    times_s = take.clip.times_s if take.source_times_s is None else take.source_times_s
    return replace(
        take,
        source_times_s=source_times_s(shot, times_s, repeats=not simulated.start),
        pose_error_m=pose_error_m(shot, take.clip, simulated),
    )


def source_times_s(shot: Shot, times_s: Array, *, repeats: bool = True) -> Array:
    if repeats and (period := period_samples(shot.clip, shot.ragdoll.size)):
        times_s = times_s % (period / shot.clip.rate_hz + 1e-9)
    return np.minimum(times_s, shot.clip.duration_s)
