"""Runs episodes on every core, with the actor in NumPy. It imports no PyTorch.

An episode depends only on its scene and the actor, so any process may take any.
"""

from __future__ import annotations

import multiprocessing
import os
import signal
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from threading import Thread
from typing import Any, NamedTuple

import numpy as np

from ..learned.network import evaluate
from ..learned.spaces import Mirror
from ..policy import Layer
from ..rotations import Array

_NO_FORESIGHT = np.zeros(0)
_environment: Any = None
"""Each helper process's own."""


class Actor(NamedTuple):
    layers: tuple[Layer, ...]
    mirrors: tuple[Mirror, Mirror]
    """Of its observations and its actions."""
    exploration: Array
    """The spread of the noise on each action."""
    lessons: int = 0
    """How many to ask of the teacher on each step."""
    guided: float = 0.0
    """The chance that the teacher takes a step in its place."""


class Scene(NamedTuple):
    seed: int
    """Decides the start, the pushes, the ground and the heading."""
    vigour: float = 1.0
    tries: int = 0
    """How often it has been rehearsed before, each time with other noise."""


class Episode(NamedTuple):
    observations: Array
    """One more than there are actions. Each ends with what only the critic may know."""
    actions: Array
    rewards: Array
    terminated: bool
    lessons: list[tuple[Array, Array]]


def rehearse(environment: Any, actor: Actor, scene: Scene) -> Episode:
    random, environment.lessons = (
        np.random.default_rng([scene.seed, scene.tries + 1]),
        actor.lessons,
    )
    observation, info = environment.reset(seed=scene.seed, options={"vigour": scene.vigour})
    observations: list[Array] = []
    actions: list[Array] = []
    rewards: list[float] = []
    lessons: list[tuple[Array, Array]] = []
    terminated = truncated = False
    while True:
        observations.append(np.concatenate([observation, info.get("foresight", _NO_FORESIGHT)]))
        if terminated or truncated:
            return Episode(
                np.array(observations), np.array(actions), np.array(rewards), terminated, lessons
            )
        action = evaluate(actor.layers, observation, actor.mirrors)
        if actor.lessons:
            lessons += info["lessons"]
            advice = info["lessons"][0][1]
            action = np.where(~np.isnan(advice) & (random.random() < actor.guided), advice, action)
        actions.append(random.normal(action, actor.exploration))
        observation, reward, terminated, truncated, info = environment.step(actions[-1])
        rewards.append(reward)


class Rehearsals:
    """Processes that each have an environment from `make`."""

    def __init__(self, make: Callable[[], Any], jobs: int) -> None:
        context = multiprocessing.get_context("spawn")
        self._executor = ProcessPoolExecutor(jobs, context, _start, (make,))

    def run(self, actor: Actor, scenes: list[Scene], stopped: Callable[[], bool]) -> list[Episode]:
        """Fewer than asked for, but at least one, if it is stopped."""
        episodes = []
        for episode in self._executor.map(partial(_rehearse_own, actor), scenes):
            episodes.append(episode)
            if stopped():
                break
        return episodes

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)


def _start(make: Callable[[], Any]) -> None:
    global _environment
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides when to stop.
    Thread(target=_end_with_parent, daemon=True).start()
    _environment = make()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _rehearse_own(actor: Actor, scene: Scene) -> Episode:
    return rehearse(_environment, actor, scene)
