"""One process's share of a `Pool`. It imports no PyTorch, so that it starts quickly."""

from __future__ import annotations

import signal
from contextlib import suppress
from typing import Any

from ..rotations import Array


class Environments:
    def __init__(self, each: list[Any]) -> None:
        self.each = each

    def call(self, method: str, arguments: Any) -> list[Any]:
        """With an argument for each."""
        return list(map(_METHODS[method], self.each, arguments))


def serve(pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent needs it until it has saved.
    with suppress(EOFError, ConnectionError):
        environments = Environments(pipe.recv()())
        while True:
            pipe.send(environments.call(*pipe.recv()))


def _step(environment: Any, action: Array) -> tuple[Array, float, bool, dict[str, Any]]:
    """An episode that ends is followed at once by the next, as Stable-Baselines3 expects."""
    observation, reward, terminated, truncated, info = environment.step(action)
    if terminated or truncated:
        info |= {"terminal_observation": observation, "TimeLimit.truncated": not terminated}
        observation, first = environment.reset()
        info |= first
    return observation, reward, terminated or truncated, info


_METHODS: dict[str, Any] = {
    "step": _step,
    "reset": lambda environment, seed: environment.reset(seed=seed),
    "get": getattr,
    "set": lambda environment, pair: setattr(environment, *pair),
}
