"""Shot in, take out."""

from __future__ import annotations

import time
from contextlib import closing

import numpy as np

from . import rotations as rot
from . import signals
from .branching import Branch, Progress, run_branches
from .controllers import Controller, Passive, PoseFollower
from .ragdoll import as_vector
from .rollout import Moment, Stage, stacked
from .rotations import UP
from .search import latest_tracker
from .shot import GRAVITY_M_S2, TICK_HZ, AssistUse, Shot, Take
from .skeleton import Clip
from .tracker import Tracker
from .trials import Trials


def simulate(shot: Shot, progress: Progress | None = None, jobs: int = 1) -> Take:
    """Runs the shot. `progress` is told the share done; `jobs` processes serve final effort.

    With `jobs` above 1, a calling script needs the usual `if __name__ == "__main__"` guard.
    """
    began_s = time.process_time()
    stage, tell = Stage.of(shot), progress or (lambda share: None)
    first = _first_moment(stage)
    if shot.effort == "final" and shot.controller == "tracker":
        with closing(Trials(stage, jobs)) as trials:
            branches = run_branches(stage, first, trials, tell)
        helpers_s = trials.helpers_cpu_s
    else:
        branches, helpers_s = run_branches(stage, first, None, tell), 0.0
    tell(1.0)
    return _take(stage, branches, time.process_time() - began_s + helpers_s)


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


def _sampled(stage: Stage, branches: list[Branch]) -> Clip:
    """The take on the source's samples and in the source's place."""
    source, reference = stage.shot.clip, stage.reference
    rotations, positions_m = np.empty_like(source.rotations), np.empty_like(source.positions_m)
    for start_s, moments in branches:
        states = stacked(moments)
        times_s = np.arange(len(moments))[:, None] / TICK_HZ
        com_m = states.com_m + reference.floor_m * UP - times_s * reference.travel_m_s
        ticked = Clip(TICK_HZ, states.rotations, stage.model.origins_m(states.rotations, com_m))
        clip = signals.resample(ticked, source.rate_hz, len(positions_m))
        after = source.times_s > start_s + 1e-9
        rotations[after], positions_m[after] = clip.rotations[after], clip.positions_m[after]
    return Clip(source.rate_hz, rotations, positions_m)


def _take(stage: Stage, branches: list[Branch], cpu_s: float) -> Take:
    shot, model, reference = stage.shot, stage.model, stage.reference
    clip, moments = _sampled(stage, branches), branches[-1].moments
    apart = clip.positions_m - shot.clip.positions_m
    force, torque = rot.length(np.array([moment.assist for moment in moments[1:]])).T
    force = force / (model.mass_kg * GRAVITY_M_S2)
    ticks = np.minimum(np.round(shot.clip.times_s * TICK_HZ).astype(int), reference.ticks - 1)
    tracked = shot.controller == "tracker"
    return Take(
        clip=clip,
        assist=AssistUse(*map(float, (force.mean(), force.max(), torque.mean(), torque.max()))),
        pose_error_m=float(rot.length(apart - apart[:, :1]).mean()),
        fell_at_s=next((moment.tick / TICK_HZ for moment in moments if moment.fallen), None),
        recovery_steps_s=latest_tracker(moments).memory.gait.landings_s if tracked else (),
        floor_m=reference.floor_m,
        planted=reference.planted[ticks],
        travel_m_s=as_vector(reference.travel_m_s),
        cpu_s=cpu_s,
    )
