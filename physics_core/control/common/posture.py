"""Bends a pose: the trunk leans, the hips turn and the arms go out."""

from __future__ import annotations

import numpy as np

from ...dynamics.rigid_body import Model
from ...kernel import twinned
from ...maths import rotations as rot
from ...maths.rotations import Array
from ...reference.trajectory import Target

LEAN_SHARES = {"pelvis": 0.35, "spine": 0.7, "chest": 1.0, "head": 0.8}
_TWIST_SHARES = {"pelvis": 1.0, "spine": 0.7, "thigh": 0.5, "shin": 0.5, "foot": 0.0}
_LEG_SHARES = {"thigh": 0.7, "shin": 0.7, "foot": 1.0}
_ARM_SHARES = {"upper_arm": 1.0, "forearm": 0.85, "hand": 0.85}


class Posture:
    def __init__(self, model: Model) -> None:
        parts, self._model = model.parts, model
        self._chest, self._arms = model.spec.index("chest"), model.spec.pair("upper_arm")
        leans = [LEAN_SHARES.get(part, 0.0) for part in parts]
        twists = [_TWIST_SHARES.get(part, 0.35) for part in parts]
        arms = model.subtree[self._arms] * [_ARM_SHARES.get(part, 0.0) for part in parts]
        legs = model.subtree[model.thighs] * [_LEG_SHARES.get(part, 0.0) for part in parts]
        self._shares = np.vstack([leans, twists, arms * [[1], [-1]], legs])

    def bent(self, target: Target, lean: Array, angles: list[float]) -> Target:
        """By a `lean`, a rotation vector over its two rates, and by these angles.

        They are four `Eased`, end to end: more lean about X and about Y, the twist and the arms'
        spread; then each leg's turn, with no rates.
        """
        rotations, spins, turning = _bent_bodies(
            self._model, *target[:3], self._shares, lean, angles, (self._chest, *self._arms)
        )
        return Target(rotations, spins, turning, *target[3:])


@twinned(lambda model, *_: ((model.count, 3, 3), (model.count, 3), (model.count, 3)))
def _bent_bodies(
    model: Model,
    turn: Array,
    spins: Array,
    turning: Array,
    shares: Array,
    lean: Array,
    angles: list[float],
    bodies: tuple[int, ...],
) -> list[Array]:
    """`shares` are of the lean, the twist, each arm and each leg. `bodies` are chest and arms."""
    chest, *arms = bodies
    pitch, roll, twist, spread = np.reshape(angles[:12], (4, 3))
    turns = np.zeros((6, 3, 3))
    turns[0], turns[1, :, 2], turns[4:, 0, 2] = lean, twist, angles[12:]
    turns[0, :, :2] += np.transpose([pitch, roll])
    hanging = np.maximum(turn[arms, 2, 2], 0)
    turns[2:4] = np.multiply.outer(np.outer(hanging, spread), turn[chest, :, 1])
    added, faster, harder = shares.T @ turns.swapaxes(0, 1)
    return [rot.from_vector(added) @ turn, spins + faster, turning + harder]
