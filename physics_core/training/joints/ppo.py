"""Stable-Baselines3's PPO, set up to learn a skill from a few million samples."""

from __future__ import annotations

import math
import warnings
from typing import Any, NamedTuple

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv

from ...policy import Layer
from .hindsight import HindsightBuffer
from .soap import Soap

_PERIODS, _PASSES, _BATCHES, _HIDDEN = 32, 4, 4, [256, 128]
_DISCOUNT, _CLIP = 0.97, 0.4
_LARGEST_VALUE = 3.0
"""Rewards are scaled so that the critic's answers stay below this."""
_CRITIC_RATE, _FIRST_RATE, _ACTOR_RATES = 1e-3, 1e-4, (1e-5, 1e-2)
_SMALL_AMENDMENT = 0.3


class Boldness(NamedTuple):
    exploration: float
    """The spread of each action's noise."""
    divergence: float
    """How far an update moves the policy. The actor's rate of learning is kept to suit."""
    trace: float
    """The λ of advantages. A long trace is noisy, but finds what pays only strides later."""


class JointLearner(PPO):
    """The actor and the critic each have a rate of their own, and the noise is not learned."""

    rollout_buffer: HindsightBuffer
    hindsight = 0.0
    """The weight of a Huber loss between the actions and what the buffer advises."""

    def __init__(self, environments: VecEnv, seed: int) -> None:
        warnings.filterwarnings("ignore", "You are trying to run PPO on the GPU")
        super().__init__(
            "MlpPolicy",
            environments,
            n_steps=_PERIODS,
            batch_size=environments.num_envs * _PERIODS // _BATCHES,
            n_epochs=_PASSES,
            gamma=_DISCOUNT,
            clip_range=_CLIP,
            vf_coef=2.0,
            max_grad_norm=5.0,
            rollout_buffer_class=HindsightBuffer,
            policy_kwargs={"net_arch": _HIDDEN, "activation_fn": torch.nn.ELU},
            seed=seed % 2**32,
        )
        self.set_logger(Logger(None, []))
        network, hidden = self.policy, self.policy.mlp_extractor
        actor = [*hidden.policy_net.parameters(), *network.action_net.parameters()]
        critic = [*hidden.value_net.parameters(), *network.value_net.parameters()]
        groups = {"params": actor}, {"params": critic, "lr": _CRITIC_RATE}
        network.optimizer = Soap(groups, _FIRST_RATE)
        network.log_std.requires_grad_(False)
        network.action_net.register_forward_hook(self._advise)

    @property
    def layers(self) -> tuple[Layer, ...]:
        linear = *self.policy.mlp_extractor.policy_net[::2], self.policy.action_net
        return tuple(
            Layer(each.weight.numpy(force=True).T.copy(), each.bias.numpy(force=True).copy())
            for each in linear
        )

    def update(self, boldness: Boldness, jobs: int) -> None:
        """One rollout, and what it teaches."""
        self.rollout_buffer.gae_lambda = boldness.trace
        self.policy.log_std.data[:] = math.log(boldness.exploration)
        self.learn(1, _Turns(jobs), log_interval=None, reset_num_timesteps=False)
        moved = self.logger.name_to_value["train/approx_kl"] + 1e-9
        change = np.clip(boldness.divergence / moved, 0.5, 2) ** 0.3
        actor = self.policy.optimizer.param_groups[0]
        actor["lr"] = float(np.clip(actor["lr"] * change, *_ACTOR_RATES))

    def _update_learning_rate(self, optimizers: Any) -> None:
        """It is left to `update`."""

    def _advise(self, _layer: Any, _inputs: Any, actions: torch.Tensor) -> None:
        """Adds that loss's gradient to PPO's own."""
        if actions.requires_grad:
            excess = actions.detach() - self.rollout_buffer.advised
            slopes = excess.clamp(-_SMALL_AMENDMENT, _SMALL_AMENDMENT) / len(actions)
            actions.register_hook((self.hindsight * slopes).add)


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
