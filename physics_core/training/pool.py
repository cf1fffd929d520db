"""Many environments in a few processes, as one of Stable-Baselines3's vectorised environments.

Its own has a process for each. With several to a process, the network runs less often, and a slow
step holds the others up less.
"""

from __future__ import annotations

import multiprocessing
from collections.abc import Callable
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from ..rotations import Array
from .serving import Environments, serve


class Pool(VecEnv):
    """`make` gives one process's environments. This process is one of the `jobs`."""

    def __init__(self, make: Callable[[], list[Any]], jobs: int) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipes, self._processes = [], []
        for _ in range(jobs - 1):
            pipe, far_end = context.Pipe()
            process = context.Process(target=serve, args=(far_end,), daemon=True)
            process.start()
            far_end.close()
            self._pipes.append(pipe)
            self._processes.append(process)
        self._own = Environments(make())
        for pipe in self._pipes:
            pipe.send(make)
        first = self._own.each[0]
        super().__init__(jobs * len(self._own.each), first.observation_space, first.action_space)

    def reset(self) -> Array:
        observations, self.reset_infos = zip(*self._call("reset", self._seeds), strict=True)
        self._reset_seeds()
        return np.array(observations)

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        observations, rewards, ended, infos = zip(*self._call("step", self._actions), strict=True)
        return np.array(observations), np.array(rewards), np.array(ended), list(infos)

    def close(self) -> None:
        for pipe, process in zip(self._pipes, self._processes, strict=True):
            process.kill()
            process.join()
            pipe.close()
        for environment in self._own.each:
            environment.close()

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        self._call("set", [(attr_name, value)] * self.num_envs)

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return self._call("get", [attr_name] * self.num_envs)

    def env_method(self, method_name: str, *args: Any, **kwargs: Any) -> list[Any]:
        raise NotImplementedError("Training calls no method of a single environment.")

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs

    def _call(self, method: str, arguments: Any) -> list[Any]:
        """With an argument for each environment."""
        count = len(self._own.each)
        for job, pipe in enumerate(self._pipes, 1):
            pipe.send((method, arguments[job * count : (job + 1) * count]))
        results = self._own.call(method, arguments[:count])
        for pipe in self._pipes:
            results += pipe.recv()
        return results
