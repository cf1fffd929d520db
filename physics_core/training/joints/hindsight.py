"""What each action should have been, to judge by where its own joint then went.

One reward hardly tells which of thirty actions earned it, so those that matter little wander. But a
servo that overshot was plainly aimed too far, and that is known for each joint alone.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from stable_baselines3.common.buffers import RolloutBuffer

from ...control.joint_policy.observation import overshoots
from ...maths.rotations import Array

_LINGERING = 0.6
"""The share of an action's effect on its joint that is left a period later."""
_KEPT = 0.92
"""Of an action. Below 1, so that it does not grow without end against a floor or a stop."""


def amended(actions: Array, overshot: Array, is_first: Array) -> Array:
    """By period and then by double. Each period has the overshoots that it began with."""
    sums, weights = np.zeros_like(actions), np.zeros_like(actions[..., :1])
    for now in reversed(range(len(actions) - 1)):
        goes_on, better = 1 - is_first[now + 1, :, None], _KEPT * actions[now] - overshot[now + 1]
        sums[now] = goes_on * (better + _LINGERING * sums[now + 1])
        weights[now] = goes_on * (1 + _LINGERING * weights[now + 1])
    return sums / np.maximum(weights, 1)


class HindsightBuffer(RolloutBuffer):
    advised: torch.Tensor
    """The amended actions of the latest batch."""

    def compute_returns_and_advantage(self, *args: Any, **named: Any) -> None:
        super().compute_returns_and_advantage(*args, **named)
        overshot = overshoots(self.observations, self.action_dim)
        self._amended = self.swap_and_flatten(amended(self.actions, overshot, self.episode_starts))

    def _get_samples(self, batch_inds: Array, env: Any = None) -> Any:
        self.advised = self.to_torch(self._amended[batch_inds])
        return super()._get_samples(batch_inds, env)
