"""Tries a joint policy in PyBullet, in the loop that bakes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...control.joint_policy.controller import JointPerformer
from ...control.joint_policy.servos import ServedClip
from ...control.learned.reward import imitation
from ...control.tracker.terrain_adaptation import Terrain
from ...dynamics.rigid_body import State
from ...engine.props import keyed_rows
from ...policy import Layer
from ...rollout.loop import roll_out
from ...shot import ticks_in
from ...staging.initial_state import first_state
from ...staging.stage import Actor, Moment, Stage
from .starts import noisy_starts

_EPISODES, _EPISODE_S, _LONGEST_BAKE_S = 8, 2.0, 15.0


class Showing(NamedTuple):
    stayed_up: bool
    normalised_return: float
    """The paper's reward for each tick, with none after a fall."""


class Verdict(NamedTuple):
    bake: Showing
    """From the clip's first frame."""
    episodes: list[Showing]

    @property
    def score(self) -> float:
        """A bake counts for half, and staying up for as much as the return."""
        return float(np.mean(self.bake) + np.mean(self.episodes)) / 2

    def __str__(self) -> str:
        up, returns = zip(*self.episodes, strict=True)
        return (
            f"In PyBullet a bake {'stays up' if self.bake.stayed_up else 'falls'}, "
            f"and {sum(up)} of {len(up)} noisy starts stay up, "
            f"with a return of {np.mean(returns):.2f}"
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
    states = [moment.actors[0].state for moment in moments]
    wanted = part.prepared(ServedClip).state_on(tick + 1 + np.arange(len(states)))
    rewards = imitation(part.model, State(*map(np.array, zip(*states, strict=True))), wanted).total
    return Showing(not moments[-1].actors[0].fallen, float(rewards.sum()) / (last_tick - tick))
