"""Stable-Baselines3's PPO, after a stage in which the same rollouts serve to imitate a teacher.

That stage is DAgger (Ross, Gordon and Bagnell, 2011): the pupil acts, and the teacher says what
it would have done in each state that the pupil reaches.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper

from ..learned.spaces import Mirror
from ..rotations import Array
from .networks import MirroredPolicy, Networks

_DISCOUNT = 0.975
_LARGEST_VALUE = 4.0
_IMITATION_RATE, _IMITATION_BATCH = 2e-3, 256
_IMITATION_PASSES = 60
"""Of as many samples as a rollout has, drawn from all so far."""
_GUIDANCE = 0.7
"""The teacher takes every step of the first rollout, and this share fewer in each after it."""
_OUTLIER = 0.05
"""The teacher's choices jump, so larger misses than this count less than their square."""


class _Recording(VecEnvWrapper):
    """Notes rewards, endings and advice; and scales the rewards to suit a critic."""

    def __init__(self, environments: VecEnv) -> None:
        super().__init__(environments)
        self.rewards: list[float] = []
        self.endings: list[bool] = []
        self.lessons: list[tuple[Array, Array]] = []

        self.guided = 0.0
        """The chance that the teacher takes a step in the pupil's place."""
        self._advice: dict[int, Array] = {}

    def reset(self) -> Any:
        return self.venv.reset()

    def step_async(self, actions: Array) -> None:
        for index, advice in self._advice.items():
            if torch.rand(()) < self.guided:
                actions[index] = np.where(np.isnan(advice), actions[index], advice)
        self._advice.clear()
        self.venv.step_async(actions)

    def step_wait(self) -> Any:
        observations, rewards, ended, infos = self.venv.step_wait()
        self.rewards += rewards.tolist()
        for index, info in enumerate(infos):
            if ended[index]:
                self.endings.append(info["TimeLimit.truncated"])
            if lessons := info.get("lessons"):
                self.lessons += lessons
                self._advice[index] = lessons[0][1]
        return observations, rewards * (_LARGEST_VALUE * (1 - _DISCOUNT)), ended, infos


class Learner(PPO):
    """It imitates whenever a rollout came with advice, and otherwise learns by reinforcement."""

    def __init__(
        self,
        environments: VecEnv,
        mirrors: tuple[Mirror, Mirror],
        exploration: Array,
        steps: int,
        seed: int,
    ) -> None:
        """`exploration` is each action's first spread; a rollout is `steps` of each environment."""
        self.recording = _Recording(environments)
        self.rate = 1e-4
        """Of learning by reinforcement."""
        super().__init__(
            MirroredPolicy,
            self.recording,
            learning_rate=lambda _: self.rate,
            n_steps=steps,
            batch_size=max(steps * environments.num_envs // 8, 2),
            n_epochs=6,
            gamma=_DISCOUNT,
            gae_lambda=0.92,
            max_grad_norm=5.0,
            policy_kwargs={"mirrors": mirrors},
            seed=seed,
        )
        self.policy.log_std.data[:] = torch.as_tensor(np.log(exploration))
        self.networks: Networks = self.policy.mlp_extractor
        self._imitating = torch.optim.Adam(self.networks.parameters(), _IMITATION_RATE)
        self._lessons: list[list[torch.Tensor]] = []

    def advance(self) -> tuple[list[float], list[bool]]:
        """One rollout and its update. Returns its rewards, and whether each episode that ended
        in it ran its time."""
        recording = self.recording
        recording.rewards, recording.endings, recording.lessons = [], [], []
        recording.guided = _GUIDANCE ** len(self._lessons)
        self.learn(self.n_steps * self.n_envs, reset_num_timesteps=False, log_interval=None)
        return recording.rewards, recording.endings

    def train(self) -> None:
        if self.recording.lessons:
            self._imitate()
        else:
            self._lessons.clear()
            super().train()

    def _imitate(self) -> None:
        self._lessons.append(
            [self._tensor(each) for each in zip(*self.recording.lessons, strict=True)]
        )
        seen, advised = map(torch.cat, zip(*self._lessons, strict=True))
        buffer = self.rollout_buffer
        met, returns = (
            self._tensor(buffer.observations).flatten(0, 1),
            self._tensor(buffer.returns).flatten(),
        )
        batches = max(_IMITATION_PASSES * len(met) // _IMITATION_BATCH, 1)
        for batch in range(batches):
            self._imitating.param_groups[0]["lr"] = _IMITATION_RATE * (1 - batch / batches)
            picks = torch.randint(len(seen), (_IMITATION_BATCH,))
            actions, advice = self.networks.forward_actor(seen[picks]), advised[picks]
            advice = torch.where(advice.isnan(), 0.98 * actions.detach(), advice)
            loss = torch.nn.functional.smooth_l1_loss(actions, advice, beta=_OUTLIER)
            if batch % 4 == 0:  # so that reinforcement starts with a critic
                picks = torch.randint(len(met), (_IMITATION_BATCH,))
                values = self.networks.forward_critic(met[picks])[:, 0]
                loss = loss + torch.nn.functional.mse_loss(values, returns[picks])
            self._imitating.zero_grad()
            loss.backward()
            self._imitating.step()

    def _tensor(self, values: Any) -> torch.Tensor:
        return torch.as_tensor(np.array(values, np.float32), device=self.device)
