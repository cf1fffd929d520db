"""Shot in, take out."""

from __future__ import annotations

import time
from collections.abc import Callable

import numpy as np

from . import rotations as rot
from . import signals
from .controllers import Controller, Passive, PoseFollower
from .dynamics import Model, State
from .ragdoll import as_vector
from .reference import prepare_reference
from .rollout import Moment, Stage, roll_out
from .rotations import UP
from .shot import GRAVITY_M_S2, TICK_HZ, AssistUse, Shot, Take
from .skeleton import Clip
from .tracker import Tracker


def simulate(shot: Shot, progress: Callable[[float], None] | None = None, jobs: int = 1) -> Take:
    """Runs the shot. `progress` is told the share done; `jobs` processes serve final effort."""
    began_s = time.process_time()
    model = Model(shot.ragdoll)
    stage = Stage(shot, model, prepare_reference(shot, model))
    last = stage.reference.ticks - 1

    def report(moment: Moment) -> bool:
        if progress is not None:
            progress(moment.tick / last)
        return True

    first = first_moment(stage)
    first.controller.pushes = shot.pushes
    if shot.pushes and shot.controller == "tracker":
        first.controller.ceilings[round(shot.pushes[0].start_s * TICK_HZ):] = 0
    moments = [first, *roll_out(stage, first, last, shot.pushes, report)]
    return _take(stage, moments, time.process_time() - began_s)


def first_moment(stage: Stage) -> Moment:
    shot, model, reference = stage.shot, stage.model, stage.reference
    state = reference.at(0).state
    balls_m = reference.balls_m[0]
    sunk_m = max(float((model.ball_radii_m - balls_m[:, 2]).max()), 0.0)
    about_com = model.ball_centres_m(state.rotations, model.offsets(state.rotations)[0])
    state = state._replace(com_m=balls_m[0] - about_com[0] + sunk_m * UP)
    controller: Controller
    if shot.controller == "tracker":
        controller = Tracker(shot, model, reference)
    elif shot.controller == "pd":
        controller = PoseFollower(model, reference, shot.muscles)
    else:
        controller = Passive(model, state)
    return Moment(0, state, controller)


def _take(stage: Stage, moments: list[Moment], cpu_s: float) -> Take:
    shot, model, reference = stage.shot, stage.model, stage.reference
    states = State(*map(np.array, zip(*(moment.state for moment in moments), strict=True)))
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
        recovery_steps_s=upright.stepper.landings_s if isinstance(upright, Tracker) else (),
        floor_m=reference.floor_m,
        planted=reference.planted[ticks],
        travel_m_s=as_vector(reference.travel_m_s),
        cpu_s=cpu_s,
    )
