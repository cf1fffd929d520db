"""SOAP (Vyas and others, 2024): Adam, in the principal axes of each layer's gradients.

A policy's inputs are strongly correlated, so plain Adam spends an update's allowance of change on
the few ways in which they vary most, and needs more samples.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import torch

_MOMENTUM, _MEMORY, _LONGEST_STEP = 0.9, 0.99, 3.0
_REFRESH_STEPS = 32
"""From one search for the axes to the next, after the first few."""


class Soap(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[Any], lr: float) -> None:
        super().__init__(parameters, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weights in (each for each in group["params"] if each.grad is not None):
                gradient = weights.grad.reshape(len(weights), -1)
                if weights not in self.state:
                    self.state[weights] = _Moments(gradient)
                weights -= group["lr"] * self.state[weights].ascent(gradient).view_as(weights)


class _Moments:
    """Running means for one layer."""

    def __init__(self, gradient: torch.Tensor) -> None:
        self._steps, self._axes = 0, list[torch.Tensor]()
        self._mean, self._square = torch.zeros_like(gradient), torch.zeros_like(gradient)
        self._spreads = [1e-12 * torch.eye(size).to(gradient) for size in gradient.shape]
        """Of the outputs, and of the inputs."""

    def ascent(self, gradient: torch.Tensor) -> torch.Tensor:
        self._steps = steps = self._steps + 1
        for spread, side in zip(self._spreads, (gradient, gradient.T), strict=True):
            spread.lerp_(side @ side.T, 1 - _MEMORY)
        if steps % _REFRESH_STEPS == 0 or steps.bit_count() == 1:
            self._axes = [torch.linalg.eigh(each.double())[1].to(each) for each in self._spreads]
        left, right = self._axes
        self._mean.lerp_(gradient, 1 - _MOMENTUM)
        self._square.lerp_((left.T @ gradient @ right) ** 2, 1 - _MEMORY)
        mean = left.T @ self._mean @ right / (1 - _MOMENTUM**steps)
        scale = (self._square / (1 - _MEMORY**steps)).sqrt() + 1e-8
        return left @ (mean / scale).clamp(-_LONGEST_STEP, _LONGEST_STEP) @ right.T
