"""Teaches a joint policy by Stable-Baselines3's PPO, and keeps whichever is best in PyBullet."""

from __future__ import annotations

import math
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

from ...control.joint_policy.servos import PERIOD_STEPS
from ...policy import Layer, Policy
from ...staging.stage import Stage
from ..plan import Plan, Status
from .audition import audition
from .soap import Soap
from .troupe import Troupe

_DOUBLES, _PERIODS, _PASSES, _BATCHES = 256, 32, 4, 4
_HIDDEN = [256, 128]
_DISCOUNT, _TRACE, _CLIP = 0.97, 0.85, 0.4
_LARGEST_VALUE = 3.0
"""Rewards are scaled so that the critic's answers stay below this."""
_CRITIC_RATE, _ACTOR_RATES = 1e-3, (1e-5, 1e-2)
_SMALL_ACTION = 0.1
_STAYING_UP, _LEAST_VIGOUR = 0.85, 0.1
"""Pushes grow while a larger share of the episodes than this ends with no fall. There are always
some, or the policy would meet in PyBullet states that it has never been in."""
_REPORTS = 150
_AUDITIONING = 0.04, 0.1
"""The share of the time so far that may have gone to auditions: usually, and near the end."""


class _Regime(NamedTuple):
    """A course starts bold and cares for staying up. It ends careful, and cares for the pose."""

    exploration: float
    """The spread of each action's noise."""
    divergence: float
    """How far an update moves the policy. The actor's rate of learning is kept to suit."""
    balance_weight: float
    restraint: float
    """The weight of a Huber loss on the actions. Without it, those that matter little wander."""

    @staticmethod
    def at(share: float) -> _Regime:
        return _Regime(*(np.power(_FIRST, 1 - share) * np.power(_LAST, share)).tolist())


_FIRST, _LAST = _Regime(0.42, 0.15, 1.5, 0.01), _Regime(0.08, 0.012, 0.2, 3.0)
_COARSE_STEPS, _COARSE_SHARE = 5, 0.6
"""Physics takes so few steps in a period for this much of a course, and then PyBullet's number."""


def stage_for(rehearsal: Stage, policy: Policy) -> Stage:
    """With the reference that a joint policy follows, which is not the tracker's."""
    return Stage.of(replace(rehearsal.shot, controller="learned", policy=policy))


class JointCourse:
    def __init__(self, stage: Stage, plan: Plan) -> None:
        self._stage, self._jobs, self._budget_s = stage, plan.jobs, 60 * plan.minutes
        self._troupe = Troupe(stage.parts[0], _DOUBLES, plan.jobs, plan.seed, steered=plan.heading)
        self._earlier_s = self._auditions_s = 0.0
        self._best: tuple[float, tuple[Layer, ...]] = -1.0, ()
        warnings.filterwarnings("ignore", "You are trying to run PPO on the GPU")
        self._ppo = _Learner(
            "MlpPolicy",
            self._troupe,
            n_steps=_PERIODS,
            batch_size=_DOUBLES * _PERIODS // _BATCHES,
            n_epochs=_PASSES,
            gamma=_DISCOUNT,
            gae_lambda=_TRACE,
            clip_range=_CLIP,
            vf_coef=2.0,
            max_grad_norm=5.0,
            policy_kwargs={"net_arch": _HIDDEN, "activation_fn": torch.nn.ELU},
            seed=plan.seed % 2**32,
        )
        self._ppo.set_logger(Logger(None, []))
        self.network = self._ppo.policy

    @property
    def layers(self) -> tuple[Layer, ...]:
        return self._best[1] or self._latest_layers

    def resume(self, policy: Policy, latest: Status) -> None:
        self._troupe.vigour, self._earlier_s = latest.vigour, latest.seconds
        self._best = audition(self._stage, policy.layers).score, policy.layers

    def advance(self, share: float, samples: int, stopped: Callable[[], bool]) -> Status:
        ppo, troupe = self._ppo, self._troupe
        until_s, before = time.monotonic() + self._budget_s / _REPORTS, ppo.num_timesteps
        along = (self._earlier_s + share * self._budget_s) / (self._earlier_s + self._budget_s)
        regime = _Regime.at(along)
        troupe.balance_weight = regime.balance_weight
        troupe.doubles.take_steps(_COARSE_STEPS if along < _COARSE_SHARE else PERIOD_STEPS)
        while ppo.num_timesteps == before or (time.monotonic() < until_s and not stopped()):
            ppo.update(regime, self._jobs)
        reward, stayed_up = troupe.take_record()
        vigour, samples = troupe.vigour, samples + ppo.num_timesteps - before
        troupe.vigour = float(np.clip(vigour + (stayed_up - _STAYING_UP) / 3, _LEAST_VIGOUR, 1))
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


class _Learner(PPO):
    """The actor and the critic each have a rate of their own, and the noise is not learned."""

    def _setup_model(self) -> None:
        super()._setup_model()
        network, hidden = self.policy, self.policy.mlp_extractor
        actor = [*hidden.policy_net.parameters(), *network.action_net.parameters()]
        critic = [*hidden.value_net.parameters(), *network.value_net.parameters()]
        network.optimizer = Soap([{"params": actor}, {"params": critic, "lr": _CRITIC_RATE}], 1e-4)
        network.log_std.requires_grad_(False)
        network.action_net.register_forward_hook(self._restrain)

    def _update_learning_rate(self, optimizers: Any) -> None:
        """It is left to `update`."""

    def update(self, regime: _Regime, jobs: int) -> None:
        """One rollout, and what it teaches."""
        self._restraint = regime.restraint
        self.policy.log_std.data[:] = math.log(regime.exploration)
        self.learn(1, _Turns(jobs), log_interval=None, reset_num_timesteps=False)
        moved = self.logger.name_to_value["train/approx_kl"] + 1e-9
        change = np.clip(regime.divergence / moved, 0.5, 2) ** 0.3
        actor = self.policy.optimizer.param_groups[0]
        actor["lr"] = float(np.clip(actor["lr"] * change, *_ACTOR_RATES))

    def _restrain(self, _layer: Any, _inputs: Any, actions: torch.Tensor) -> None:
        if actions.requires_grad:
            slopes = actions.detach().clamp(-_SMALL_ACTION, _SMALL_ACTION) / len(actions)
            actions.register_hook((self._restraint * slopes).add)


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
