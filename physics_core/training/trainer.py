"""Trains a policy for a shot's clip, within a budget of time."""

import math
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import repeat
from pathlib import Path

import numpy as np
import torch

from .. import storage
from ..control.learned.clip_match import poses_m
from ..cores import all_cores
from ..files.atomic import is_in_use
from ..files.ownership import Results
from ..policy import POLICY_FORMAT, Policy
from ..policy_files import save_policy
from ..policy_spaces import ACTION, OBSERVATION
from ..processes.pool import ProcessPool
from ..shot import Shot
from .checkpoints import Checkpoint
from .curriculum import FIRST_VIGOUR, Curriculum
from .environment import FORESIGHT, ClipEnv, rehearsal_stage
from .episodes import Conditions
from .learner import Learner
from .learning_curve import plot
from .networks import Mirrors
from .plan import CHECKPOINT_END, CURVE_END, Plan, Status, checkpoint_path, training_files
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
_SAVING_S = 60.0


@dataclass(frozen=True)
class Recipe:
    """How to train. Only experiments need another."""

    conditions: Conditions = field(default_factory=Conditions)
    imitated_samples: int = 60_000
    imitating_share: float = 0.4
    """Of the budget. Imitation ends at whichever of these comes first."""
    rates: tuple[float, float] = (1.6e-4, 2e-5)
    """Of reinforcement, at the start and at the end of the budget."""


def train(
    shot: Shot,
    out: Path,
    plan: Plan,
    tell: Callable[[Status], None] = lambda status: None,
    stopped: Callable[[], bool] = lambda: False,
    recipe: Recipe = Recipe(),
    files: Results | None = None,
) -> Policy:
    """Writes the policy, with its checkpoint and curve beside it, as it goes and at the end.

    They go to `files`, by default `training_files(out)`, so they replace only an unedited training.
    A calling script needs the usual `if __name__ == "__main__"` guard.
    """
    began_s = saved_s = time.monotonic()
    rehearsal_stage(shot, recipe.conditions.seconds)  # to refuse bad input before any work
    jobs, budget_s = plan.jobs or all_cores(), 60 * plan.minutes
    files = files or training_files(out)
    own = files.path(CHECKPOINT_END)
    run = _Run(shot, plan, recipe, jobs, own if own.exists() else checkpoint_path(out))
    conditions = replace(recipe.conditions, steered=_STEERED * run.policy.steers)
    with closing(ProcessPool(partial(ClipEnv, shot, conditions), jobs)) as pool:
        while True:
            started_s = time.monotonic()
            # Loading alone can outlast a tiny budget.
            status = run.advance(pool, min((started_s - began_s) / budget_s, 1.0), stopped)
            now_s = time.monotonic()
            # It starts no rollout that would run over the budget.
            spent = 2 * now_s - started_s - began_s > budget_s
            status = replace(status, share=1.0 if spent else (now_s - began_s) / budget_s)
            run.record(status, now_s - began_s)
            done = spent or stopped()
            if done or status.stage == "imitation" or now_s - saved_s > _SAVING_S:
                run.save(files, is_last=done)
                saved_s = now_s
            tell(run.curve[-1])
            if done:
                files.tell()
                return run.policy


class _Run:
    """A learner, with the record of how far it has come."""

    def __init__(self, shot: Shot, plan: Plan, recipe: Recipe, jobs: int, checkpoint: Path) -> None:
        torch.set_num_threads(1)  # Its idle threads would spin on the cores that simulate.
        self._seed, self._recipe = plan.seed, recipe
        self._learner = Learner(MIRRORS, plan.seed % 2**32)
        poses = poses_m(shot.clip)
        self.policy = Policy(POLICY_FORMAT, (), shot.ragdoll, poses, plan.heading, plan.clip_name)
        self.curve: list[Status] = []
        if plan.resume:
            self._resume(Checkpoint.load(checkpoint))
        self._earlier_s = self.policy.seconds
        count = min(round(_EPISODES_A_CORE_MINUTE * plan.minutes * jobs), _EPISODES_A_ROLLOUT)
        vigour = self.curve[-1].vigour if self.curve else FIRST_VIGOUR
        self._curriculum = Curriculum(max(count, jobs), vigour)

    def advance(self, pool: ProcessPool, share: float, stopped: Callable[[], bool]) -> Status:
        """One rollout and its update, this far through the budget."""
        learner, recipe, samples = self._learner, self._recipe, self.policy.samples
        imitating = not self.curve or self.curve[-1].stage == "imitation"
        imitating &= samples < recipe.imitated_samples
        imitating &= not self.curve or share < recipe.imitating_share
        actor = learner.actor(_EXPLORATION / ACTION.scales * (1 - _CALMING * share))
        if imitating:
            guided = math.exp(-samples / _GUIDANCE_SAMPLES)
            actor = actor._replace(lessons=_LESSONS_A_STEP, guided=guided)
        scenes = self._curriculum.scenes(np.random.default_rng([self._seed, samples]))
        episodes = []
        for episode in pool.map(rehearse, repeat(actor), scenes):
            episodes.append(episode)
            if stopped():
                break
        if imitating:
            learner.imitate(episodes)
        elif len(episodes) == len(scenes):  # A step from a few would be mostly noise.
            learner.reinforce(episodes, float(np.interp(share, (0, 1), recipe.rates)))
        samples += sum(len(episode.rewards) for episode in episodes)
        stage = "imitation" if imitating else "reinforcement"
        return Status(stage, share, samples, 0, *self._curriculum.note(episodes), scenes[0].vigour)

    def record(self, status: Status, spent_s: float) -> None:
        seconds, layers = self._earlier_s + spent_s, self._learner.layers
        self.curve.append(replace(status, seconds=seconds))
        self.policy = replace(self.policy, layers=layers, samples=status.samples, seconds=seconds)

    def save(self, files: Results, is_last: bool) -> None:
        """A file that a viewer holds waits for the next save. In the last, all get another name."""
        checkpoint = Checkpoint.of(self._learner, self.policy, self.curve)
        writers: dict[str | None, Callable[[Path], None]] = {
            CHECKPOINT_END: partial(storage.save, checkpoint),
            None: partial(save_policy, self.policy),
            CURVE_END: partial(plot, self.curve),
        }
        stem = None
        while stem != files.stem:  # If the name is taken on the way, the three move together.
            stem = files.stem
            for end, write in writers.items():
                if is_last or not is_in_use(files.path(end)):
                    with files.writing(end) as unfinished:
                        write(unfinished)

    def _resume(self, checkpoint: Checkpoint) -> None:
        before, policy = checkpoint.policy, self.policy
        before.require_fit(policy.ragdoll)
        checkpoint.restore(self._learner)
        steers = policy.steers or before.steers
        self.policy = replace(policy, steers=steers, samples=before.samples, seconds=before.seconds)
        self.curve = list(checkpoint.curve)
