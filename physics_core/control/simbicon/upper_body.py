"""The pose of a walker's trunk, head and arms."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...maths import rotations as rot
from ...maths.rotations import UP, Array
from ...reference.trajectory import Target
from ...walk import GaitStyle
from ..legs.dimensions import ARM, STANDING_ELBOW_RAD, Physique, facing_turn
from .state import Stride

_LEANS = {"pelvis": 1.1, "spine": 1.0, "chest": 0.9, "head": 0.3}
_TWISTS = {"pelvis": 1.0, "spine": 0.2, "chest": -0.7, "head": -0.1} | dict.fromkeys(ARM, -0.7)
_DROPS = {"pelvis": 1.0, "spine": 0.1, "chest": -0.2}
_SWINGS = {"upper_arm": 1.0, "forearm": 1.45, "hand": 1.6}
"""An elbow bends as its arm comes forward."""
_INWARD = 0.15
"""A bent forearm points toward the middle by this share of the square of its bend."""
_LOOKS_S = {"spine": 0.04, "chest": 0.1, "head": 0.3}
"""Each looks this far into a turn."""
_NO_COM, _NO_LEGS = np.zeros((4, 3)), np.zeros((0, 3))


class UpperBody:
    def __init__(self, gait: GaitStyle, body: Physique) -> None:
        parts, (x, y, z) = body.model.parts, rot.IDENTITY
        right = np.array([1 if name.endswith(".R") else -1 for name in body.model.spec.names])

        def about(axis: Array, shares: dict[str, float], amount: Array | float = 1.0) -> Array:
            return np.outer(amount * np.array([shares.get(part, 0.0) for part in parts]), axis)

        arms, forearms = dict.fromkeys(ARM, 1.0), dict.fromkeys(ARM[1:], 1.0)
        carriage = about(x, forearms, gait.elbow_rad - STANDING_ELBOW_RAD)
        carriage += about(x, arms, gait.arm_rad) + about(x, _LEANS, -gait.lean_rad)
        carriage += about(z, forearms, _INWARD * gait.elbow_rad**2 * right)
        turns = [
            about(x, forearms, STANDING_ELBOW_RAD),
            carriage,
            about(z, _LOOKS_S, body.time_scale),
            about(x, _SWINGS, -right),
            about(z, _TWISTS),
            about(y, _DROPS),
        ]
        self._turns = np.reshape(turns, (len(turns), -1))
        self._spread = rot.from_vector(about(y, arms, -body.arms_out_rad * right))

    def target(self, stride: Stride, swings: Sequence[Sequence[float]]) -> Target:
        """`swings` are the gait's curves for the shoulder, the twist and the drop."""
        turning_rad_s, turn = stride.course.turning_rad_s, facing_turn(stride.course.facing)
        channels = np.array([(1, 0, 0), stride.moving, (turning_rad_s, 0, 0), *swings])
        channels[3:] *= stride.outward * stride.vigour[0]
        angles, spins, turning = (channels.T @ self._turns).reshape(3, -1, 3)
        rotations = turn @ self._spread @ rot.from_vector(angles)
        spins = spins @ turn.T + turning_rad_s * UP
        return Target(rotations, spins, turning @ turn.T, _NO_COM, _NO_LEGS, _NO_LEGS)
