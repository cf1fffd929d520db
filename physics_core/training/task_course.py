"""Teaches a policy that steers the tracker's tasks: by imitation, and then by reinforcement."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import repeat

import numpy as np
import torch

from ..policy import Layer, Policy
from ..policy_spaces import ACTION, OBSERVATION
from ..processes.pool import ProcessPool
from ..shot import Shot
from .curriculum import FIRST_VIGOUR, Curriculum
from .environment import FORESIGHT, ClipEnv
from .episodes import Conditions
from .learner import Learner
from .networks import Mirrors
from .plan import Plan, Status
from .rehearsal import rehearse

MIRRORS = Mirrors(OBSERVATION.mirror, ACTION.mirror, OBSERVATION.mirror.then(FORESIGHT))
_EXPLORATION = np.array(
    [0.025, 0.025, 0.01, 0.06, 0.06, 0.12, 0.06, 0.25, 0.2, *[0.05, 0.05, 0.015, 0.1] * 2]
)
"""Each action's first spread, in its own units."""
_CALMING = 0.45
"""The share of that which is gone at the end, so that it learns for a bake, which has none."""
_EPISODES_A_ROLLOUT = 96
_EPISODES_A_CORE_MINUTE = 5
"""Of the budget. It keeps the rollouts of a run of a few minutes short."""
_LESSONS_A_STEP = 4
_GUIDANCE_SAMPLES = 10_000
"""The teacher's share of the steps falls by a factor of e over so many."""
_STEERED = 0.3


@dataclass(frozen=True)
class Recipe:
    """How to train. Only experiments need another."""

    conditions: Conditions = field(default_factory=Conditions)
    imitated_samples: int = 60_000
    imitating_share: float = 0.4
    """Of the budget. Imitation ends at whichever of these comes first."""
    rates: tuple[float, float] = (1.6e-4, 2e-5)
    """Of reinforcement, at the start and at the end of the budget."""


class TaskCourse:
    def __init__(self, shot: Shot, plan: Plan, recipe: Recipe) -> None:
        torch.set_num_threads(1)  # Its idle threads would spin on the cores that simulate.
        self._seed, self._recipe = plan.seed, recipe
        self._learner = Learner(MIRRORS, plan.seed % 2**32)
        self.network = self._learner.policy
        self._latest_stage: str | None = None
        count = min(round(_EPISODES_A_CORE_MINUTE * plan.minutes * plan.jobs), _EPISODES_A_ROLLOUT)
        self._curriculum = Curriculum(max(count, plan.jobs), FIRST_VIGOUR)
        conditions = replace(recipe.conditions, steered=_STEERED * plan.heading)
        self._pool = ProcessPool(partial(ClipEnv, shot, conditions), plan.jobs)

    @property
    def layers(self) -> tuple[Layer, ...]:
        return self._learner.layers

    def resume(self, policy: Policy, latest: Status) -> None:
        self._curriculum.vigour, self._latest_stage = latest.vigour, latest.stage

    def advance(self, share: float, samples: int, stopped: Callable[[], bool]) -> Status:
        """One rollout and its update."""
        learner, recipe, before = self._learner, self._recipe, self._latest_stage
        imitating = before is None or (before == "imitation" and share < recipe.imitating_share)
        imitating &= samples < recipe.imitated_samples
        actor = learner.actor(_EXPLORATION / ACTION.scales * (1 - _CALMING * share))
        if imitating:
            guided = math.exp(-samples / _GUIDANCE_SAMPLES)
            actor = actor._replace(lessons=_LESSONS_A_STEP, guided=guided)
        scenes = self._curriculum.scenes(np.random.default_rng([self._seed, samples]))
        episodes = []
        for episode in self._pool.map(rehearse, repeat(actor), scenes):
            episodes.append(episode)
            if stopped():
                break
        if imitating:
            learner.imitate(episodes)
        elif len(episodes) == len(scenes):  # A step from a few would be mostly noise.
            learner.reinforce(episodes, float(np.interp(share, (0, 1), recipe.rates)))
        samples += sum(len(episode.rewards) for episode in episodes)
        self._latest_stage = stage = "imitation" if imitating else "reinforcement"
        return Status(stage, share, samples, 0, *self._curriculum.note(episodes), scenes[0].vigour)

    def close(self) -> None:
        self._pool.close()
