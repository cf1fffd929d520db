"""Teaches a joint policy by Stable-Baselines3's PPO, and keeps whichever is best in PyBullet."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

from ...policy import Layer, Policy
from ...staging.stage import Stage
from ..plan import Plan, Status
from .audition import audition
from .troupe import Troupe

_DOUBLES, _PERIODS, _PASSES, _BATCHES = 256, 24, 4, 4
_HIDDEN = [256, 128]
_DISCOUNT, _TRACE = 0.97, 0.92
_LARGEST_VALUE = 3.0
"""Rewards are scaled so that the critic's answers stay below this."""
_EXPLORATION = 0.3, 0.1
"""The spread of each action's noise, at the start and at the end of the budget."""
_DIVERGENCES, _RATES = (0.03, 0.012), (1e-5, 1e-3)
"""The rate of learning is kept so that an update moves the policy so far: at first, and at last."""
_STAYING_UP = 0.85
"""Pushes grow while a larger share of the episodes than this ends with no fall."""
_REPORTS = 150
_AUDITIONING = 0.04, 0.1
"""The share of the time so far that may have gone to auditions: usually, and near the end."""


def stage_for(rehearsal: Stage, policy: Policy) -> Stage:
    """With the reference that a joint policy follows, which is not the tracker's."""
    return Stage.of(replace(rehearsal.shot, controller="learned", policy=policy))


class JointCourse:
    def __init__(self, stage: Stage, plan: Plan) -> None:
        self._stage, self._jobs, self._budget_s = stage, plan.jobs, 60 * plan.minutes
        self._troupe = Troupe(stage.parts[0], _DOUBLES, plan.jobs, plan.seed)
        self._rate, self._auditions_s = 3e-4, 0.0
        self._best: tuple[float, tuple[Layer, ...]] = -1.0, ()
        warnings.filterwarnings("ignore", "You are trying to run PPO on the GPU")
        self._ppo = PPO(
            "MlpPolicy",
            self._troupe,
            learning_rate=lambda _: self._rate,
            n_steps=_PERIODS,
            batch_size=_DOUBLES * _PERIODS // _BATCHES,
            n_epochs=_PASSES,
            gamma=_DISCOUNT,
            gae_lambda=_TRACE,
            vf_coef=2.0,
            max_grad_norm=5.0,
            policy_kwargs={"net_arch": _HIDDEN, "activation_fn": torch.nn.ELU},
            seed=plan.seed % 2**32,
        )
        self._ppo.set_logger(Logger(None, []))
        self.network = self._ppo.policy
        self.network.log_std.requires_grad_(False)  # It follows a schedule.

    @property
    def layers(self) -> tuple[Layer, ...]:
        return self._best[1] or self._latest_layers

    def resume(self, policy: Policy, latest: Status) -> None:
        self._troupe.vigour = latest.vigour
        self._best = audition(self._stage, policy.layers).score, policy.layers

    def advance(self, share: float, samples: int, stopped: Callable[[], bool]) -> Status:
        ppo, troupe = self._ppo, self._troupe
        until_s, before = time.monotonic() + self._budget_s / _REPORTS, ppo.num_timesteps
        self.network.log_std.data[:] = float(np.interp(share, (0, 1), np.log(_EXPLORATION)))
        while ppo.num_timesteps == before or (time.monotonic() < until_s and not stopped()):
            ppo.learn(1, _Turns(self._jobs), log_interval=None, reset_num_timesteps=False)
            moved = ppo.logger.name_to_value["train/approx_kl"] + 1e-9
            change = np.clip(np.interp(share, (0, 1), _DIVERGENCES) / moved, 0.5, 2) ** 0.3
            self._rate = float(np.clip(self._rate * change, *_RATES))
        reward, stayed_up = troupe.take_record()
        vigour, samples = troupe.vigour, samples + ppo.num_timesteps - before
        troupe.vigour = float(np.clip(vigour + (stayed_up - _STAYING_UP) / 3, 0, 1))
        allowed_s = _AUDITIONING[share > 0.85] * share * self._budget_s
        note = self._audition() if self._auditions_s <= allowed_s else ""
        return Status("reinforcement", share, samples, 0, reward, stayed_up, vigour, note)

    def close(self) -> None:
        self._troupe.close()

    @property
    def _latest_layers(self) -> tuple[Layer, ...]:
        linear = *self.network.mlp_extractor.policy_net[::2], self.network.action_net
        return tuple(
            Layer(each.weight.numpy(force=True).T.copy(), each.bias.numpy(force=True).copy())
            for each in linear
        )

    def _audition(self) -> str:
        began_s, layers = time.monotonic(), self._latest_layers
        verdict = audition(self._stage, layers)
        self._auditions_s += time.monotonic() - began_s
        if verdict.score < self._best[0]:
            return f"{verdict}."
        self._best = verdict.score, layers
        return f"{verdict}; kept as the best so far."


class _Turns(BaseCallback):
    """Gives PyTorch the cores only while it learns, as its idle threads would spin on them."""

    def __init__(self, jobs: int) -> None:
        super().__init__()
        self._jobs = jobs

    def _on_rollout_start(self) -> None:
        torch.set_num_threads(1)

    def _on_step(self) -> bool:
        rewards: Any = self.locals["rewards"]
        rewards *= _LARGEST_VALUE * (1 - _DISCOUNT)
        return True

    def _on_rollout_end(self) -> None:
        torch.set_num_threads(self._jobs)
