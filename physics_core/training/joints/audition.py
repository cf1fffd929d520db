"""Tries a joint policy in PyBullet, in the loop that bakes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from ...control.joint_policy.controller import JointPerformer
from ...control.joint_policy.servos import ServedClip
from ...control.learned.reward import imitation
from ...control.tracker.terrain_adaptation import Terrain
from ...dynamics.rigid_body import Model, State
from ...engine.props import keyed_rows
from ...maths import rotations as rot
from ...policy import Layer
from ...rollout.loop import roll_out
from ...shot import TICK_HZ, ticks_in
from ...staging.initial_state import first_state
from ...staging.stage import Actor, Moment, Stage
from .starts import noisy_starts

_EPISODES, _EPISODE_S, _LONGEST_BAKE_S = 8, 2.0, 15.0
_ASTRAY_M, _STILL_M_S2 = 0.7, 0.5


class Showing(NamedTuple):
    stayed_up: bool
    normalised_return: float
    """The paper's reward for each tick, with none after a fall."""
    astray_m: float
    """The furthest that it was from the clip's path, for an adult."""
    jitter: float
    """Its joints' root mean square acceleration, over the clip's."""

    @property
    def score(self) -> float:
        """Half is for staying up. The return alone would hardly mind straying or jitter."""
        polish = math.exp(-((self.astray_m / _ASTRAY_M) ** 2)) / max(self.jitter, 1)
        return (self.stayed_up + polish * self.normalised_return) / 2


class Verdict(NamedTuple):
    bake: Showing
    """From the clip's first frame."""
    episodes: list[Showing]

    @property
    def score(self) -> float:
        return (self.bake.score + fmean(each.score for each in self.episodes)) / 2

    def __str__(self) -> str:
        bake, (up, returns, *_) = self.bake, zip(*self.episodes, strict=True)
        stays = f"stays up, within {bake.astray_m:.1f} m of its path"
        return (
            f"In PyBullet a bake {stays if bake.stayed_up else 'falls'}, "
            f"and {sum(up)} of {len(up)} noisy starts stay up, "
            f"with a return of {fmean(returns):.2f}"
        )


def audition(stage: Stage, layers: Sequence[Layer]) -> Verdict:
    """The same episodes every time, so that verdicts can be compared."""
    bake = perform(stage, layers, 0, first_state(stage.parts[0]), _LONGEST_BAKE_S)
    return Verdict(bake, episodes(stage, layers, _EPISODES, _EPISODE_S, seed=0))


def episodes(
    stage: Stage, layers: Sequence[Layer], count: int, seconds: float, seed: int
) -> list[Showing]:
    """From noisy starts that are spread evenly along the clip."""
    latest = max(stage.reference.last_tick - ticks_in(seconds), 0)
    ticks = np.linspace(0, latest, count).astype(int)
    starts = noisy_starts(stage.parts[0], ticks, np.random.default_rng(seed))
    return [
        perform(stage, layers, int(tick), State(*start), seconds)
        for tick, *start in zip(ticks, *starts[:4], strict=True)
    ]


def perform(
    stage: Stage, layers: Sequence[Layer], tick: int, state: State, seconds: float
) -> Showing:
    part, last_tick = stage.parts[0], min(tick + ticks_in(seconds), stage.reference.last_tick)
    performer = JointPerformer(part, layers, Terrain())
    actor = Actor(state, performer, ignored=part.reference.overlaps[tick])
    start = Moment(tick, (actor,), keyed_rows(stage.setting.solids, 0), ())
    moments = roll_out(stage, start, last_tick, ((),), lambda now: not now.actors[0].fallen)
    each_tick = state, *(moment.actors[0].state for moment in moments)
    model, states = part.model, State(*map(np.array, zip(*(s[:4] for s in each_tick), strict=True)))
    wanted = part.prepared(ServedClip).state_on(tick + np.arange(len(each_tick)))
    return Showing(
        not moments[-1].actors[0].fallen,
        float(imitation(model, states, wanted).total[1:].sum()) / (last_tick - tick),
        float(rot.length(states.com_m - wanted.com_m).max()) / model.size,
        _shaking_m_s2(model, states) / _shaking_m_s2(model, wanted),
    )


def _shaking_m_s2(model: Model, states: State) -> float:
    """With a little more, so that a still clip's can be divided by."""
    joints_m = model.origins_m(states.rotations, states.com_m)
    root_sum_m_s2 = float(np.linalg.norm(np.diff(joints_m, 2, axis=0))) * TICK_HZ**2
    return root_sum_m_s2 / math.sqrt(len(joints_m) * model.count) + _STILL_M_S2
