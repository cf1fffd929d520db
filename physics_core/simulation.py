"""Shot in, take out."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from contextlib import closing

import numpy as np

from . import rotations as rot
from . import signals
from .assist import needed_ceilings
from .controllers import Controller, Passive, PoseFollower
from .ragdoll import as_vector
from .rollout import Moment, Stage, roll_out, stacked
from .rotations import UP
from .search import Search
from .shot import GRAVITY_M_S2, TICK_HZ, AssistUse, Push, Shot, Take
from .skeleton import Clip
from .startle import REACTION_S
from .tracker import Tracker
from .trials import Trials

Progress = Callable[[float], None]


def simulate(shot: Shot, progress: Progress | None = None, jobs: int = 1) -> Take:
    """Runs the shot. `progress` is told the share done; `jobs` processes serve final effort.

    With `jobs` above 1, a calling script needs the usual `if __name__ == "__main__"` guard.
    """
    began_s = time.process_time()
    stage, tell = Stage.of(shot), progress or (lambda share: None)
    first = _first_moment(stage)
    if shot.controller != "tracker":
        moments, helpers_s = _run(stage, [first], shot.pushes, tell), 0.0
    else:
        with closing(Trials(stage, jobs if shot.effort == "final" else 1)) as trials:
            moments = _track(stage, first, trials, tell)
        helpers_s = trials.helpers_cpu_s
    return _take(stage, moments, time.process_time() - began_s + helpers_s)


def _first_moment(stage: Stage) -> Moment:
    shot, model, reference = stage.shot, stage.model, stage.reference
    # Placed by its pose, since the planned centre of mass may be a little off that.
    state, balls_m = reference.at(0).state, reference.balls_m[0]
    about_com = model.ball_centres_m(state.rotations, model.offsets(state.rotations)[0])
    sunk_m = max(float((model.ball_radii_m - balls_m[:, 2]).max()), 0.0)
    state = state._replace(com_m=balls_m[0] - about_com[0] + sunk_m * UP)
    controller: Controller
    if shot.controller == "tracker":
        controller = Tracker(shot, model, reference)
    elif shot.controller == "pd":
        controller = PoseFollower(model, reference, shot.muscles)
    else:
        controller = Passive(model, state)
    return Moment(0, state, controller)


def _track(stage: Stage, first: Moment, trials: Trials, tell: Progress) -> list[Moment]:
    """Bakes the undisturbed clip, then branches off it at each hit in turn.

    So nothing before a hit can know of it, and the assist that the clip itself needs is known.
    """
    shot, search = stage.shot, Search(stage, trials)
    pushes = tuple(sorted(shot.pushes, key=lambda push: push.start_s))
    final = shot.effort == "final"
    # A draft is causal, so its hits can share one branch.
    rounds = [(), *(pushes[:n] for n in range(1, len(pushes) + 1) if final or n == len(pushes))]
    moments, ceilings = [first], None
    for done, felt in enumerate(rounds):
        earliest = 0
        if felt:
            if ceilings is None:
                ceilings = needed_ceilings(
                    [moment.assist for moment in moments], stage.reference.ticks
                )
            hit_s = felt[-1 if final else 0].start_s
            moments = moments[: math.floor(hit_s * TICK_HZ) + 1]
            earliest = math.ceil((hit_s + REACTION_S / 2) * TICK_HZ)
            if isinstance(tracker := moments[-1].controller, Tracker):
                direction = tracker.direction._replace(pushes=felt, ceilings=ceilings)
                tracker = tracker.resumed(tracker.memory, direction)
                moments[-1] = moments[-1]._replace(controller=tracker)

        drafting = 0.05 if final else 1.0
        # An unassisted draft learns nothing from the undisturbed clip past its first hit.
        until_s = pushes[0].start_s if pushes and not (felt or final or shot.assist) else math.inf
        moments = _run(stage, moments, felt, _part(tell, done, drafting, len(rounds)), until_s)
        if final and earliest < len(moments) and not moments[earliest].fallen:
            part = _part(tell, done + drafting, 1 - drafting, len(rounds))
            # The undisturbed bake must not depend on whether hits follow, so it spares nothing.
            moments = search.improve(
                moments, earliest, 1 / (len(rounds) - done) if felt else 1, part
            )
    return moments


def _part(tell: Progress, start: float, length: float, whole: float) -> Progress:
    return lambda share: tell((start + share * length) / whole)


def _run(
    stage: Stage,
    so_far: list[Moment],
    pushes: tuple[Push, ...],
    tell: Progress,
    until_s: float = math.inf,
) -> list[Moment]:
    last = stage.reference.ticks - 1

    def report(moment: Moment) -> bool:
        tell(moment.tick / last)
        return moment.tick < until_s * TICK_HZ

    return so_far + roll_out(stage, so_far[-1], last, pushes, report)


def _take(stage: Stage, moments: list[Moment], cpu_s: float) -> Take:
    shot, model, reference = stage.shot, stage.model, stage.reference
    states = stacked(moments)
    times_s = np.arange(len(moments))[:, None] / TICK_HZ
    com_m = states.com_m + reference.floor_m * UP - times_s * reference.travel_m_s
    ticked = Clip(TICK_HZ, states.rotations, model.origins_m(states.rotations, com_m))
    clip = signals.resample(ticked, shot.clip.rate_hz, len(shot.clip.positions_m))

    apart = clip.positions_m - shot.clip.positions_m
    force, torque = rot.length(np.array([moment.assist for moment in moments[1:]])).T
    force = force / (model.mass_kg * GRAVITY_M_S2)
    ticks = np.minimum(np.round(shot.clip.times_s * TICK_HZ).astype(int), reference.ticks - 1)
    upright = [moment.controller for moment in moments if not moment.fallen][-1]
    return Take(
        clip=clip,
        assist=AssistUse(*map(float, (force.mean(), force.max(), torque.mean(), torque.max()))),
        pose_error_m=float(rot.length(apart - apart[:, :1]).mean()),
        fell_at_s=next((moment.tick / TICK_HZ for moment in moments if moment.fallen), None),
        recovery_steps_s=upright.memory.gait.landings_s if isinstance(upright, Tracker) else (),
        floor_m=reference.floor_m,
        planted=reference.planted[ticks],
        travel_m_s=as_vector(reference.travel_m_s),
        cpu_s=cpu_s,
    )
