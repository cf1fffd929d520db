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

    pose: float
    velocity: float
    extremities: float
    centre: float

    @property
    def total(self) -> float:
        return 0.65 * self.pose + 0.1 * self.velocity + 0.15 * self.extremities + 0.1 * self.centre


def imitation(model: Model, state: State, clip: State) -> Imitation:
    """The pelvis counts as a joint on the world. Distances are scaled to an adult."""
    (turns, spins), (clip_turns, clip_spins) = _joints(model, state), _joints(model, clip)
    cosines = (np.einsum("jab,jab->j", turns, clip_turns) - 1) / 2
    angles_rad = np.arccos(np.clip(cosines, -1, 1))
    apart_m = (state.com_m - clip.com_m) / model.size
    moved_m = model.offsets(state.rotations - clip.rotations)[1][model.extremities] / model.size
    return Imitation(
        math.exp(-2 * angles_rad @ angles_rad),
        math.exp(-0.1 * np.square(spins - clip_spins).sum()),
        math.exp(-40 * np.square(moved_m + apart_m).sum()),
        math.exp(-10 * apart_m @ apart_m),
    )


def heading(velocity_m_s: complex, wanted_m_s: complex) -> float:
    """For going at least as fast as wanted, the way that is wanted."""
    speed = abs(wanted_m_s)
    return math.exp(-2.5 * max(speed - dot(velocity_m_s, wanted_m_s) / (speed + 1e-9), 0) ** 2)


def _joints(model: Model, state: State) -> tuple[Array, Array]:
    """Each body's turn and spin on its parent, in its parent's axes."""
    back = rot.inverse(state.rotations[model.parents])
    spins = rot.rotate(back, model.across_joints @ state.spins_rad_s)
    return (
        np.concatenate([state.rotations[:1], back @ state.rotations[1:]]),
        np.concatenate([state.spins_rad_s[:1], spins]),
    )
