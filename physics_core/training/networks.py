"""The actor and the critic, in PyTorch. `learned.network` runs the actor in NumPy."""

from itertools import pairwise
from typing import Any, NamedTuple

import torch
from stable_baselines3.common.policies import ActorCriticPolicy
from torch import Tensor, nn

from ..policy import Layer
from ..policy_spaces import Mirror

_HIDDEN = (192, 128)
_ACTION_GAIN = 0.2
"""Useful actions are a small part of their range, and a network learns best at a size near 1."""


class Mirrors(NamedTuple):
    observation: Mirror
    action: Mirror
    critic: Mirror
    """Of the observation, followed by whatever else the critic is told."""


class Mirroring(nn.Module):
    def __init__(self, mirror: Mirror) -> None:
        super().__init__()
        self.register_buffer("order", torch.as_tensor(mirror.order), persistent=False)
        self.register_buffer("signs", torch.as_tensor(mirror.signs).float(), persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        return values[..., self.order] * self.signs


class Networks(nn.Module):
    """Each answers with the mean over a state and its mirror image, so every sample teaches two."""

    def __init__(self, mirrors: Mirrors) -> None:
        super().__init__()
        self._inputs, self.latent_dim_pi, known = (len(mirror.order) for mirror in mirrors)
        self.latent_dim_vf = 1
        self.actor, self.critic = _layers(self._inputs, self.latent_dim_pi), _layers(known, 1)
        self.seen, self.done, self.known = map(Mirroring, mirrors)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        return self.forward_actor(observations), self.forward_critic(observations)

    def forward_actor(self, observations: Tensor) -> Tensor:
        observations = observations[..., : self._inputs]
        own, mirrored = self.actor(torch.stack([observations, self.seen(observations)]))
        return (own + self.done(mirrored)) * (_ACTION_GAIN / 2)

    def forward_critic(self, observations: Tensor) -> Tensor:
        return self.critic(torch.stack([observations, self.known(observations)])).mean(0)

    def actor_layers(self) -> tuple[Layer, ...]:
        *hidden, last = (
            Layer(each.weight.numpy(force=True).T.copy(), each.bias.numpy(force=True).copy())
            for each in self.actor[::2]
        )
        return *hidden, Layer(_ACTION_GAIN * last.weights, _ACTION_GAIN * last.biases)


class MirroredPolicy(ActorCriticPolicy):
    """`Networks` in the place of the library's hidden layers and both of its heads."""

    def __init__(self, *arguments: Any, mirrors: Mirrors, **options: Any) -> None:
        self._mirrors = mirrors
        super().__init__(*arguments, ortho_init=False, **options)

    def _build_mlp_extractor(self) -> None:
        self.mlp_extractor = Networks(self._mirrors)

    def _build(self, lr_schedule: Any) -> None:
        super()._build(lr_schedule)
        self.action_net = self.value_net = nn.Identity()
        learned = self.mlp_extractor.actor.parameters()
        self.log_std.requires_grad_(False)  # It follows a schedule.
        self.optimizer = torch.optim.Adam(learned, lr_schedule(1), eps=1e-5)


def _layers(inputs: int, outputs: int) -> nn.Sequential:
    """It starts by answering zero."""
    layers = nn.Sequential()
    for sizes in pairwise((inputs, *_HIDDEN)):
        layers.extend([nn.Linear(*sizes), nn.Tanh()])
    layers.append(nn.Linear(_HIDDEN[-1], outputs))
    for values in layers[-1].parameters():
        nn.init.zeros_(values)
    return layers
