"""The pose of a walker's trunk, head and arms."""

from __future__ import annotations

import numpy as np

from . import rotations as rot
from .physique import Physique, facing_turn
from .reference import Target
from .rotations import UP, Array
from .signals import Eased
from .walk import GaitStyle

_STANDING_ELBOW_RAD = 0.25
_ARMS = ("upper_arm", "forearm", "hand")
_LEANS = {"pelvis": 0.6, "spine": 0.9, "chest": 1.1, "head": 0.3}
_TWISTS = {"pelvis": 1.0, "spine": 0.2, "chest": -0.7, "head": -0.1} | dict.fromkeys(_ARMS, -0.7)
_DROPS = {"pelvis": 1.0, "spine": 0.1, "chest": -0.2}
_SWINGS = {"upper_arm": 1.0, "forearm": 1.45, "hand": 1.6}
"""An elbow bends as its arm comes forward."""
_INWARD = 0.22
"""A bent forearm points this share of its bend toward the middle."""
_LOOKS = {"spine": 0.04, "chest": 0.1, "head": 0.3}
"""Each looks this many seconds into a turn."""
_NOTHING = np.zeros((0, 3))


class UpperBody:
    def __init__(self, gait: GaitStyle, body: Physique) -> None:
        model, parts = body.model, body.model.parts
        right = np.array([1 if name.endswith(".R") else -1 for name in model.spec.names])
        x, y, z = rot.IDENTITY

        def about(axis: Array, shares: dict[str, float], sign: Array | float = 1.0) -> Array:
            return np.outer(sign * np.array([shares.get(part, 0.0) for part in parts]), axis)

        arms, forearms = about(x, dict.fromkeys(_ARMS, 1)), about(x, dict.fromkeys(_ARMS[1:], 1))
        inward = about(z, dict.fromkeys(_ARMS[1:], _INWARD * gait.elbow_rad), right)
        carriage = (gait.elbow_rad - _STANDING_ELBOW_RAD) * forearms + gait.arm_rad * arms
        self._turns = np.array(
            [
                _STANDING_ELBOW_RAD * forearms,
                carriage + about(-x, _LEANS, gait.lean_rad),
                about(x, _SWINGS, -right),
                about(z, _TWISTS),
                about(y, _DROPS),
                about(z, _LOOKS, body.time_scale),
            ]
        ).reshape(6, -1)
        out = about(y, dict.fromkeys(_ARMS, -body.arms_out_rad), right)
        self._rest = rot.from_vector(out + 0 * inward)
        self._inward = inward.ravel()
        self._turns[1] += self._inward * (gait.elbow_rad > 0.8)

    def target(
        self, facing: complex, turning_rad_s: float, moving: Eased, swings: list[list[float]]
    ) -> Target:
        """`swings` has the left arm's swing, and the right hip's lead and drop, with their rates."""
        channels = np.array([(1, 0, 0), moving, *swings, (turning_rad_s, 0, 0)])
        angles, spins, turning = (channels.T @ self._turns).reshape(3, -1, 3)
        turn = facing_turn(facing)
        rotations = turn @ self._rest @ rot.from_vector(angles)
        spins = spins @ turn.T + turning_rad_s * UP
        return Target(rotations, spins, turning @ turn.T, np.zeros((4, 3)), _NOTHING, _NOTHING)
