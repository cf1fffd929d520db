"""Runs one episode, with the actor in NumPy. It imports no PyTorch.

An episode depends only on its scene and the actor, so any process may take any.
"""

from typing import Any, NamedTuple

import numpy as np

from ..control.learned.network import evaluate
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
