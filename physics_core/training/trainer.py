"""Trains a policy for a shot's clip, within a budget of time."""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import torch

from .. import storage
from ..learned.likeness import poses_m
from ..learned.spaces import ACTION, OBSERVATION
from ..policy import POLICY_FORMAT, Policy
from ..policy_files import save_policy
from ..shot import Shot
from .checkpoints import Checkpoint
from .curve import plot
from .environment import environments, rehearsal_stage
from .episodes import Conditions
from .learner import Learner
from .plan import Plan, Status, checkpoint_path, curve_path
from .pool import Pool

_ENVIRONMENTS_A_JOB = 6
_SAMPLES_A_ROLLOUT, _FEWEST_ROLLOUTS = 4000, 20
_SAMPLES_A_CORE_S = 200
"""Roughly; it only keeps the rollouts of a very short run short."""
_IMITATED_SAMPLES, _IMITATING_SHARE = 60_000, 0.3
"""Imitation ends at whichever comes first."""
_LESSONS_A_STEP = 4
_FIRST_RATE, _LAST_RATE = 2.5e-4, 3e-5
_STEERED = 0.3
_SAVING_S = 60.0
_EPISODES_SHOWN = 60
_EXPLORATION = np.array([0.02, 0.02, 0.01, 0.04, 0.04, 0.07, 0.05, 0.15, 0.2, *[0.035, 0.035, 0.015, 0.1] * 2])
"""Each action's first spread, in its own units."""


def train(
    shot: Shot,
    out: Path,
    plan: Plan,
    tell: Callable[[Status], None] = lambda status: None,
    stopped: Callable[[], bool] = lambda: False,
    conditions: Conditions | None = None,
) -> Policy:
    """Writes the policy, with its checkpoint and curve beside it, as it goes and at the end.

    A calling script needs the usual `if __name__ == "__main__"` guard.
    """
    began_s = saved_s = time.monotonic()
    before = Checkpoint.load(checkpoint_path(out)) if plan.resume else None
    steers = plan.heading or bool(before and before.policy.steers)
    conditions = conditions or Conditions(steered=_STEERED * steers)
    rehearsal_stage(shot, conditions.seconds)  # Bad input is refused before any process starts.
    policy = Policy(POLICY_FORMAT, (), shot.ragdoll, poses_m(shot.clip), steers, plan.clip_name)
    curve, earlier_s = [], 0.0
    if before:
        before.policy.require_fit(shot.ragdoll)
        policy = replace(policy, samples=before.policy.samples)
        curve, earlier_s = list(before.curve), before.policy.seconds

    jobs, budget_s = plan.jobs or _cores(), 60 * plan.minutes
    torch.set_num_threads(1)  # Its idle threads would spin on the cores that simulate.
    with closing(Pool(partial(environments, shot, conditions, _ENVIRONMENTS_A_JOB), jobs)) as pool:
        samples = min(_SAMPLES_A_ROLLOUT, budget_s * jobs * _SAMPLES_A_CORE_S / _FEWEST_ROLLOUTS)
        learner = Learner(
            pool,
            (OBSERVATION.mirror, ACTION.mirror),
            _EXPLORATION / ACTION.scales,
            max(int(samples / pool.num_envs), 8),
            # A resumed run must not meet the same episodes again.
            int(np.random.default_rng([plan.seed, policy.samples]).integers(2**30)),
        )
        if before:
            before.restore(learner)
        endings: deque[bool] = deque(maxlen=_EPISODES_SHOWN)
        share, stage = 0.0, curve[-1].stage if curve else "imitation"
        while True:
            if policy.samples >= _IMITATED_SAMPLES or share >= _IMITATING_SHARE:
                stage = "reinforcement"
            pool.set_attr("lessons", _LESSONS_A_STEP * (stage == "imitation"))
            learner.rate = _FIRST_RATE + share * (_LAST_RATE - _FIRST_RATE)
            started_s = time.monotonic()
            rewards, ended = learner.advance()
            endings += ended
            now_s = time.monotonic()
            policy = replace(
                policy,
                layers=learner.networks.actor_layers(),
                samples=policy.samples + len(rewards),
                seconds=earlier_s + now_s - began_s,
            )
            # It ends within its budget, so it starts no rollout that it could not finish.
            done = 2 * now_s - started_s - began_s > budget_s
            share = 1.0 if done else (now_s - began_s) / budget_s
            up = fmean(endings or [True])
            curve.append(Status(stage, share, policy.samples, policy.seconds, fmean(rewards), up))
            done |= stopped()
            if done or now_s - saved_s > _SAVING_S:
                _save(Checkpoint.of(learner, policy, curve), out)
                saved_s = now_s
            tell(curve[-1])
            if done:
                return policy


def _save(checkpoint: Checkpoint, out: Path) -> None:
    storage.save(checkpoint, checkpoint_path(out))
    save_policy(checkpoint.policy, out)
    plot(checkpoint.curve, curve_path(out))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
