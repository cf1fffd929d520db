"""The head turns to where a blow came from, and the shoulders help when that is behind."""

import cmath
import math

import numpy as np

from ...dynamics.rigid_body import Model
from ...maths.rotations import UP
from ..common.blows import facing_of
from ..common.plan import TickPlan
from .base import Addition, Behaviour, bend, responses

_FURTHEST_RAD, _FURTHEST_FOR_A_CREATURE_RAD = 1.6, 0.7
_NECK_ALONE_RAD, _SHOULDERS_SHARE = 0.5, 0.55
"""Of a turn beyond the first, the shoulders take the second."""
_TRUNK_SHARES = {"spine": 0.45, "chest": 1.0, "upper_arm": 1.0, "forearm": 1.0, "hand": 1.0}


class Look(Behaviour):
    regions = ("spine", "head", "arm.L", "arm.R")
    humanoids_only = False

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._head = self._shares({"head": 1.0})
        self._trunk = self._shares(_TRUNK_SHARES) * model.human
        self._eyes = int(self._head.argmax()) if model.feet else 0
        """The body whose facing is the gaze. A creature's head has no known front."""
        self._furthest_rad = _FURTHEST_RAD if model.feet else _FURTHEST_FOR_A_CREATURE_RAD

    def is_active(self, plan: TickPlan) -> bool:
        return bool(plan.pushes and responses("look", plan.time_s, plan.pushes, plan.cue))

    def addition(self, plan: TickPlan) -> Addition:
        turns = np.zeros((3, self._model.count, 3))
        gaze = facing_of(plan.target.rotations[self._eyes])
        for blow, weight in responses("look", plan.time_s, plan.pushes, plan.cue):
            source = -complex(*blow.force_n[:2]) / math.hypot(*blow.force_n)
            # Measured from the first bearing, so that a look behind stays over one shoulder.
            drift = source * (gaze * cmath.rect(1, blow.bearing_rad)).conjugate()
            turn_rad = (blow.bearing_rad + cmath.phase(drift)) * abs(source)
            size_rad = min(abs(turn_rad), self._furthest_rad)
            trunk_rad = _SHOULDERS_SHARE * max(size_rad - _NECK_ALONE_RAD, 0)
            angles_rad = size_rad * self._head + trunk_rad * self._trunk
            turns += bend(angles_rad, np.outer(weight, math.copysign(1, turn_rad) * UP))
        return Addition(turns)
