"""A policy's network, run in NumPy."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...maths.rotations import Array
from ...policy import Layer
from ...policy_spaces import ACTION, OBSERVATION, Mirror


def evaluate(
    layers: Sequence[Layer],
    observation: Array,
    mirrors: tuple[Mirror, Mirror] = (OBSERVATION.mirror, ACTION.mirror),
) -> Array:
    """The mean of its answer and of its mirror image's, so that it favours neither side."""
    values = np.array([observation, mirrors[0].of(observation)], layers[0].weights.dtype)
    for layer in layers[:-1]:
        values = np.tanh(values @ layer.weights + layer.biases)
    own, mirrored = values @ layers[-1].weights + layers[-1].biases
    return (own + mirrors[1].of(mirrored)) / 2
