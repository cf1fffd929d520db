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
from ..maths.rotations import length
from ..rollout.loop import in_overtime
from ..rollout.substepping import Pushes
from ..shot import TICK_HZ, TICK_S, Push, Shot, Take, ticks_for, ticks_in
from ..staging.cropping import cropped, span_samples
from ..staging.lengthening import onward_clip, padded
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
_LOOKING_TICKS = ticks_in(0.1)
_UNSETTLED = (
    "The reaction is not over {:g} s after the clip's end, so the take stops "
    "there; start it earlier, or use a longer clip."
)


def must_settle(shot: Shot, stage: Stage, run: Branch) -> bool:
    """A loop ends as it starts, and a span that stops early ends as the source does."""
    if not shot.settle or any(each.loop for each in shot.characters):
        return False
    runs_to_end = span_samples(shot).stop == len(shot.clip.times_s)
    return runs_to_end and bool(_reacting(stage, run.moments, run.pushes))


def settled(shot: Shot, stage: Stage, branches: list[Branch]) -> Take:
    """The take of the whole shot, with as many more samples as its reactions need."""
    *earlier, run = branches
    longer, moments = stage.longer, _run_on(stage, run)
    added = math.floor((len(moments) - len(run.moments)) * shot.clip.rate_hz / TICK_HZ)
    whole = _played_on(shot, stage, added)
    recorded = replace(longer, shot=cropped(whole))
    take = spliced(whole, take_of(recorded, [*earlier, run._replace(moments=moments)]))
    reacting = _reacting(longer, moments, run.pushes)
    first, *others = (
        replace(
            _against_source(each, own, span_samples(shot)),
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
    return moments


def _reacting(stage: Stage, moments: list[Moment], pushes: Pushes) -> list[int]:
    """The characters that have not been calm since they were last disturbed."""
    return [who for who in range(len(pushes)) if _is_reacting(stage, moments, pushes, who)]


def _is_reacting(stage: Stage, moments: list[Moment], pushes: Pushes, who: int) -> bool:
    now, last = moments[-1].actors[who], moments[-1].tick
    causes_s = [*map(_acts_until_s, pushes[who]), *[now.fell_at_s or 0.0] * now.fallen]
    causes_s += (time_s + _COLLISION_S for time_s in now.controller.events.hits_s)
    phases = (moment.actors[who].controller.phase for moment in reversed(moments))
    changes = (last - back for back, phase in enumerate(phases) if phase != now.controller.phase)
    causes = [*map(ticks_in, causes_s), *islice(changes, 1)]
    if not causes:
        return False
    if last < max(causes) + ticks_in(_RECOVERING_S):
        return True
    calm_ticks, enough = 0, ticks_in(_CALM_S)
    for moment in moments[: max(causes) : -1]:
        if not _is_calm(stage, moment.tick, moment.actors[who]):
            calm_ticks, enough = 0, ticks_in(_LONG_CALM_S)
        elif (calm_ticks := calm_ticks + 1) == enough:
            return False
    return True


def _acts_until_s(push: Push) -> float:
    """Until its force ends, or its behaviours begin to. Writhing shows as a lack of calm."""
    reactions = push.reactions if isinstance(push, Blow) else ()
    ends_s = (each.end_s - _RECOVERING_S for each in reactions if each.behaviour != "writhe")
    return max((push.start_s + push.duration_s, *ends_s))


def _is_calm(stage: Stage, tick: int, actor: Actor) -> bool:
    """Whether it is in balance, hangs from a pin, or lies still for good."""
    controller, part = actor.controller, actor.controller.part
    if controller.phase is Phase.PERFORMING:
        rising = part.get_up is not None and (controller.clock or 0.0) <= ticks_for(part.get_up)
        return controller.is_balanced and not rising
    if any(tie.character == part.character and tie.held[tick] for tie in stage.ties):
        return True
    if means_to_rise(controller, tick * TICK_S, actor.state):
        return False
    ground_moves = any(fixture.track.moves for fixture in stage.setting.fixtures)
    stopped = ground_moves or length(actor.state.com_m_s) < _STILL_M_S
    quiet = np.abs(actor.state.spins_rad_s).max() < _STILL_RAD_S
    return bool(controller.phase is Phase.FALLING and actor.packed_touches and stopped and quiet)


def _played_on(shot: Shot, stage: Stage, added: int) -> Shot:
    """The shot with more samples, on which each clip is what its character was following."""
    count = len(shot.clip.times_s)
    longer = padded(shot, count + added)
    for each, simulated, part in zip(
        longer.characters, stage.shot.characters, stage.parts, strict=True
    ):
        if each.kind.plays_clip and added:
            own = simulated.clip
            onward, _ = onward_clip(own, part, shot.longest_settling_s)
            onward = onward.resampled(own.rate_hz, len(own.times_s) + added)
            each.clip.rotations[count:] = onward.rotations[-added:]
            each.clip.positions_m[count:] = onward.positions_m[-added:]
    return longer


def _against_source(shot: Shot, take: Take, simulated: slice) -> Take:
    """With the error and the times of the real source, which comes round again or holds."""
    if not shot.kind.plays_clip:
        return take
    times_s = take.clip.times_s if take.source_times_s is None else take.source_times_s
    period = None if simulated.start else period_samples(shot.clip, shot.ragdoll.size)
    if period is not None:
        times_s = times_s % (period / shot.clip.rate_hz + 1e-9)
    return replace(
        take,
        source_times_s=np.minimum(times_s, shot.clip.duration_s),
        pose_error_m=pose_error_m(shot, take.clip, simulated),
    )
