"""Learns from whole episodes: first to imitate a teacher, then by Stable-Baselines3's PPO.

The first is DAgger (Ross, Gordon and Bagnell, 2011): the pupil acts, and the teacher says what it
would have done in each state that the pupil reaches.
"""

from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.logger import Logger
from torch.nn.functional import mse_loss, smooth_l1_loss

from ..maths.rotations import Array
from ..policy import Layer
from ..policy_spaces import Mirror
from .networks import MirroredPolicy, Mirrors, Networks
from .rehearsal import Episode, NoisyActor

_DISCOUNT, _TRACE = 0.975, 0.9
_LARGEST_VALUE = 4.0
"""Rewards are scaled so that a critic's answers stay below this."""
_PASSES, _BATCHES = 5, 8
_CRITIC_RATE, _CRITIC_PASSES = 6e-4, 8
_CRITIC_MEMORY = 3
"""The critic also learns from this many rollouts before the latest."""
_IMITATION_RATE, _BATCH = 2e-3, 256
_IMITATION_PASSES = 12
"""Of as many lessons as a rollout brings, drawn from all so far."""
_OUTLIER = 0.05
"""The teacher's choices jump, so larger misses than this count less than their square."""
_FORGETTING = 0.98
"""Where the teacher has no opinion, an action drifts toward zero."""


class Learner:
    def __init__(self, mirrors: Mirrors, seed: int) -> None:
        self._mirrors: tuple[Mirror, Mirror] = mirrors.observation, mirrors.action
        self._ppo = ppo = PPO(
            MirroredPolicy,
            None,
            n_epochs=_PASSES,
            vf_coef=0.0,  # The critic has its own optimiser, which can go much faster.
            max_grad_norm=10.0,
            policy_kwargs={"mirrors": mirrors},
            seed=seed,
            _init_setup_model=False,
        )
        ppo.observation_space = Box(-np.inf, np.inf, mirrors.critic.order.shape)
        ppo.action_space, ppo.n_envs = Box(-1, 1, mirrors.action.order.shape), 1
        ppo._setup_model()
        ppo.set_logger(Logger(None, []))
        self.policy = ppo.policy
        self._networks: Networks = self.policy.mlp_extractor
        self._imitating = torch.optim.Adam(self._networks.actor.parameters())
        self._judging = torch.optim.Adam(self._networks.critic.parameters(), _CRITIC_RATE)
        self._lessons: list[list[torch.Tensor]] = []
        self._recent: list[list[Episode]] = []

    @property
    def layers(self) -> tuple[Layer, ...]:
        return self._networks.actor_layers()

    def actor(self, exploration: Array) -> NoisyActor:
        """For the next episodes, with this spread of noise on each action."""
        self.policy.log_std.data[:] = self._tensor(np.log(exploration))
        return NoisyActor(self.layers, self._mirrors, exploration)

    def imitate(self, episodes: list[Episode]) -> None:
        lessons = [lesson for episode in episodes for lesson in episode.lessons]
        self._lessons.append([self._tensor(each) for each in zip(*lessons, strict=True)])
        seen, advised = map(torch.cat, zip(*self._lessons, strict=True))
        batches = _IMITATION_PASSES * len(lessons) // _BATCH + 1
        for batch in range(batches):
            self._imitating.param_groups[0]["lr"] = _IMITATION_RATE * (1 - batch / batches)
            picks = torch.randint(len(seen), (_BATCH,))
            actions, advice = self._networks.forward_actor(seen[picks]), advised[picks]
            advice = torch.where(advice.isnan(), _FORGETTING * actions.detach(), advice)
            _descend(self._imitating, smooth_l1_loss(actions, advice, beta=_OUTLIER))
        self._judge(episodes)

    def reinforce(self, episodes: list[Episode], rate: float) -> None:
        """The episodes must be those of its latest actor."""
        self._lessons.clear()
        ppo = self._ppo
        ppo.rollout_buffer = self._rollout(episodes)
        ppo.batch_size = -(-ppo.rollout_buffer.buffer_size // _BATCHES)
        ppo.lr_schedule = lambda _: rate
        ppo.train()
        self._judge(episodes)

    def _judge(self, episodes: list[Episode]) -> None:
        """Fits the critic."""
        self._recent = [*self._recent[-_CRITIC_MEMORY:], [e._replace(lessons=[]) for e in episodes]]
        rollout = self._rollout([episode for each in self._recent for episode in each])
        seen, returns = self._tensor(rollout.observations[:, 0]), self._tensor(rollout.returns)
        for _ in range(_CRITIC_PASSES * len(seen) // (_BATCH * len(self._recent)) + 1):
            picks = torch.randint(len(seen), (_BATCH,))
            values = self._networks.forward_critic(seen[picks])
            _descend(self._judging, mse_loss(values, returns[picks]))

    @torch.no_grad()
    def _rollout(self, episodes: list[Episode]) -> RolloutBuffer:
        """End to end. One that was cut short is paid the value of its last state."""
        ppo = self._ppo
        observations = np.concatenate([each.observations[:-1] for each in episodes])
        actions = np.concatenate([each.actions for each in episodes])
        rewards = np.concatenate([each.rewards for each in episodes])
        values, chances, _ = self.policy.evaluate_actions(
            *map(self._tensor, (observations, actions))
        )
        lasts = self.policy.predict_values(self._tensor([e.observations[-1] for e in episodes]))
        lasts = lasts.numpy(force=True)[:, 0] * [not each.terminated for each in episodes]
        ends = np.cumsum([len(each.rewards) for each in episodes])

        spaces = ppo.observation_space, ppo.action_space
        rollout = RolloutBuffer(len(rewards), *spaces, ppo.device, _TRACE, _DISCOUNT)
        rollout.observations[:, 0], rollout.actions[:, 0] = observations, actions
        rollout.values[:], rollout.log_probs[:, 0] = (
            values.numpy(force=True),
            chances.numpy(force=True),
        )
        rollout.rewards[:, 0] = rewards * _LARGEST_VALUE * (1 - _DISCOUNT)
        rollout.rewards[ends - 1, 0] += _DISCOUNT * lasts
        rollout.episode_starts[ends[:-1]], rollout.full = 1, True
        rollout.compute_returns_and_advantage(torch.zeros(1), np.ones(1))
        return rollout

    def _tensor(self, values: Any) -> torch.Tensor:
        return torch.as_tensor(np.array(values, np.float32), device=self._ppo.device)


def _descend(optimiser: torch.optim.Optimizer, loss: torch.Tensor) -> None:
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
