"""The rewards of DeepMimic (Peng, Abbeel, Levine and van de Panne, 2018), with its weights."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...dynamics.rigid_body import Model, State
from ...maths import rotations as rot
from ...maths.plane import dot
from ...maths.rotations import Array

GOAL_WEIGHT = 0.3
"""Of the heading's reward, where there is a goal. Imitation has the rest."""


class Imitation(NamedTuple):
    """The terms of the imitation reward, each from 0 to 1."""

    pose: Array
    velocity: Array
    extremities: Array
    centre: Array

    @property
    def total(self) -> Array:
        return 0.65 * self.pose + 0.1 * self.velocity + 0.15 * self.extremities + 0.1 * self.centre


def imitation(model: Model, state: State, clip: State) -> Imitation:
    """Of one state or many. The pelvis is a joint on the world, and lengths are an adult's."""
    (turns, spins), (clip_turns, clip_spins) = _joints(model, state), _joints(model, clip)
    cosines = (np.einsum("...ab,...ab->...", turns, clip_turns) - 1) / 2
    angles_rad = np.arccos(np.clip(cosines, -1, 1))
    apart_m = (state.com_m - clip.com_m) / model.size
    moved_m = model.offsets(state.rotations - clip.rotations)[1][..., model.extremities, :]
    moved_m = moved_m / model.size + apart_m[..., None, :]
    return Imitation(
        np.exp(-2 * np.square(angles_rad).sum(axis=-1)),
        np.exp(-0.1 * np.square(spins - clip_spins).sum(axis=(-2, -1))),
        np.exp(-40 * np.square(moved_m).sum(axis=(-2, -1))),
        np.exp(-10 * np.square(apart_m).sum(axis=-1)),
    )


def heading(velocity_m_s: complex, wanted_m_s: complex) -> float:
    """For going at least as fast as wanted, the way that is wanted."""
    speed = abs(wanted_m_s)
    return math.exp(-2.5 * max(speed - dot(velocity_m_s, wanted_m_s) / (speed + 1e-9), 0) ** 2)


def _joints(model: Model, state: State) -> tuple[Array, Array]:
    """Each body's turn and spin on its parent, in its parent's axes."""
    back = rot.inverse(state.rotations[..., model.parents, :, :])
    turns, spins = state.rotations.copy(), state.spins_rad_s.copy()
    turns[..., 1:, :, :] = back @ turns[..., 1:, :, :]
    spins[..., 1:, :] = rot.rotate(back, model.across_joints @ spins)
    return turns, spins
