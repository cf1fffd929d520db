"""Runs episodes on every core, with the actor in NumPy. It imports no PyTorch.

An episode depends only on its scene and the actor, so any process may take any.
"""

from __future__ import annotations

import multiprocessing
import signal
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from threading import local
from typing import Any, NamedTuple

import numpy as np

from ..control.learned.network import evaluate
from ..errors import InputError
from ..maths.rotations import Array
from ..policy import Layer
from ..policy_spaces import Mirror

_NO_FORESIGHT = np.zeros(0)


class NoisyActor(NamedTuple):
    """A policy as it acts in training, with noise and a teacher's help."""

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


def rehearse(environment: Any, actor: NoisyActor, scene: Scene) -> Episode:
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
    """Processes that each have an environment from `make`, and a thread here that waits for them.

    `ProcessPoolExecutor` takes only 61 on Windows, and can hang if one is killed as it answers.
    """

    def __init__(self, make: Callable[[], Any], jobs: int) -> None:
        self._make, self._threads, self._own = make, ThreadPoolExecutor(jobs), local()
        self._processes: list[Any] = []

    def run(
        self, actor: NoisyActor, scenes: list[Scene], stopped: Callable[[], bool]
    ) -> list[Episode]:
        """Fewer than asked for, but at least one, if it is stopped."""
        episodes = []
        for episode in self._threads.map(partial(self._ask, actor), scenes):
            episodes.append(episode)
            if stopped():
                break
        return episodes

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        for process in self._processes:
            process.kill()
            process.join()

    def _ask(self, actor: NoisyActor, scene: Scene) -> Episode:
        try:
            if not hasattr(self._own, "pipe"):
                self._own.pipe = self._start()
            self._own.pipe.send((actor, scene))
            answer: Episode | InputError = self._own.pipe.recv()
        except (EOFError, OSError) as fault:
            raise ChildProcessError("One of its processes crashed or was killed.") from fault
        if isinstance(answer, InputError):
            raise answer
        return answer

    def _start(self) -> Any:
        context = multiprocessing.get_context("spawn")
        pipe, far_end = context.Pipe()
        with far_end:
            process = context.Process(target=_serve, args=(far_end,), daemon=True)
            process.start()
        self._processes.append(process)
        pipe.send(self._make)
        return pipe


def _serve(pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides when to stop.
    with suppress(EOFError, ConnectionError):  # The parent has ended.
        environment = pipe.recv()()
        while True:
            actor, scene = pipe.recv()
            try:
                pipe.send(rehearse(environment, actor, scene))
            except InputError as refusal:
                pipe.send(refusal)
