"""Bends the clip's pose for a stagger: the trunk leans, the hips turn and the arms go out."""

from __future__ import annotations

import numpy as np

from ...dynamics.rigid_body import Model
from ...kernel import twinned
from ...maths import rotations as rot
from ...maths.rotations import UP, Array
from ...maths.signals import Eased, ease
from ...reference.trajectory import Target
from ...shot import TICK_S

_LEAN_SHARES = {"pelvis": 0.35, "spine": 0.7, "chest": 1.0, "head": 0.8}
_TWIST_SHARES = {"pelvis": 1.0, "spine": 0.7, "thigh": 0.5, "shin": 0.5, "foot": 0.0}
_LEG_SHARES = {"thigh": 0.7, "shin": 0.7, "foot": 1.0}
_ARM_SHARES = {"upper_arm": 1.0, "forearm": 0.85, "hand": 0.85}
_ARMS_OUT_RAD_M, _MOST_ARMS_OUT_RAD = 2.0, 0.7
_CALM_WITHIN_M = 0.06
_RAISING_RATE, _LOWERING_RATE = 11.0, 4.5


class Posture:
    def __init__(self, model: Model) -> None:
        parts, self._model, self._size = model.parts, model, model.size
        self._lean_shares = np.array([_LEAN_SHARES.get(part, 0.0) for part in parts])
        self._twist_shares = np.array([_TWIST_SHARES.get(part, 0.35) for part in parts])
        self._chest, self._arms = model.spec.index("chest"), model.spec.pair("upper_arm")
        shares = np.array([_ARM_SHARES.get(part, 0.0) for part in parts])
        self._arm_shares = model.subtree[self._arms] * shares * [[1], [-1]]
        legs = model.subtree[model.thighs] * [_LEG_SHARES.get(part, 0.0) for part in parts]
        self._shares = np.vstack([self._lean_shares, self._twist_shares, self._arm_shares, legs])

    def spread_rad(self, unsteadiness_m: float) -> float:
        """How far the arms would go out."""
        wanted = _ARMS_OUT_RAD_M * max(unsteadiness_m / self._size - _CALM_WITHIN_M, 0)
        return min(wanted, _MOST_ARMS_OUT_RAD)

    def arms_out(self, now: Eased, unsteadiness_m: float) -> Eased:
        """How far the arms are spread [rad] a tick later."""
        wanted = self.spread_rad(unsteadiness_m)
        return ease(now, wanted, _RAISING_RATE if wanted > now[0] else _LOWERING_RATE, TICK_S)

    def bent_at_once(self, target: Target, lean: Array, angles: list[float]) -> Target:
        """Like `bent`, in one rotation a body. `angles` are four `Eased`, end to end: more lean
        about X and about Y, the twist and the arms' spread; then each leg's turn, with no rates."""
        rotations, spins, turning = _bent_bodies(
            self._model, *target[:3], self._shares, lean, angles, (self._chest, *self._arms)
        )
        return Target(rotations, spins, turning, *target[3:])

    def bent(self, target: Target, lean: Array, twist: Eased, arms_out: Eased) -> Target:
        if abs(arms_out[0]) > 1e-4:
            hanging = np.maximum(target.rotations[self._arms, 2, 2], 0)
            turn = np.outer(arms_out, target.rotations[self._chest, :, 1])
            target = target.bent(hanging @ self._arm_shares, turn)
        if np.count_nonzero(lean):
            target = target.bent(self._lean_shares, lean)
        if abs(twist[0]) > 1e-4:
            target = target.bent(self._twist_shares, np.outer(twist, UP))
        return target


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
