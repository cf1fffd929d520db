"""The pose that one controller leaves to the next, which fades into that one's own."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...dynamics.rigid_body import State
from ...maths import rotations as rot
from ...maths.rotations import Array
from ...reference.trajectory import Target

_FADING_S = 0.6


class CarriedPose(NamedTuple):
    turns_rad: Array
    """Per body, in its own axes, from the new target to the real pose."""
    since_s: float

    @classmethod
    def between(cls, target: Target, state: State, time_s: float) -> CarriedPose:
        return cls(rot.to_vector(rot.inverse(target.rotations) @ state.rotations), time_s)

    def added_to(self, target: Target, time_s: float) -> Target:
        if (x := (time_s - self.since_s) / _FADING_S) >= 1:
            return target
        left = 1 - x * x * (3 - 2 * x), 6 * x * (x - 1) / _FADING_S, 0.0
        turns_rad = rot.rotate(target.rotations, self.turns_rad)
        return target.turned_by(np.multiply.outer(left, turns_rad))
