"""The arms circle on the brink of an edge. In a long fall the legs pedal too."""

import math

import numpy as np

from ...dynamics.rigid_body import Model
from ...maths import rotations as rot
from ...maths.rotations import UP
from ...maths.signals import smoothstep
from ..common.blows import pace_of
from ..common.plan import TickPlan
from .base import Addition, Behaviour, toward

_ALOFT_S, _READYING_S, _EASING_S = 0.1, 0.3, 0.2
"""It starts so long after leaving the ground, and has stopped so long before landing."""
_CIRCLING_RAD_S, _ARMS_APART_RAD = 10.0, 2.2
_CIRCLE_AXIS, _CIRCLE_RADIUS = (0.75, 0.3, 0.1), 0.75
"""Of the cone that a right arm sweeps, in the chest's axes."""
_PEDALLING_RAD_S = 8.0
_HIP_RAD, _HIP_SWING_RAD, _KNEE_RAD, _KNEE_SWING_RAD = 0.5, 0.6, -1.0, 0.6


class Windmill(Behaviour):
    regions = ("arm.L", "arm.R", "leg.L", "leg.R")
    acts_off_feet = True

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._chest, self._pace = model.spec.index("chest"), pace_of(model.spec)
        self._limbs = model.spec.pair("upper_arm") + model.thighs + model.shins
        carried = model.subtree[self._limbs]
        carried[2:4] -= carried[4:]
        self._carried = carried.T
        """[body, limb] is 1 where the body turns with that limb."""

    def is_active(self, plan: TickPlan) -> bool:
        return self._weight(plan) > 0

    def addition(self, plan: TickPlan) -> Addition:
        target, time_s, weight = plan.target, plan.time_s / self._pace, self._weight(plan)
        size = max(weight, 1.0)
        circling = _CIRCLING_RAD_S * time_s + np.array([0, _ARMS_APART_RAD])
        around = np.stack([0 * circling, np.cos(circling), np.sin(circling)], axis=1)
        aims = np.multiply(_CIRCLE_AXIS, [(-1, 1, 1), (1, 1, 1)]) + size * _CIRCLE_RADIUS * around
        arms = target.rotations[self._chest] @ rot.between(-UP, aims)

        pedalling = _PEDALLING_RAD_S * time_s + np.array([0, math.pi])
        hips_rad = _HIP_RAD + size * _HIP_SWING_RAD * np.sin(pedalling)
        knees_rad = _KNEE_RAD - size * _KNEE_SWING_RAD * np.cos(pedalling)
        pitches_rad = np.concatenate([hips_rad, hips_rad + knees_rad])
        legs = target.rotations[0] @ rot.from_vector(np.outer(pitches_rad, rot.IDENTITY[0]))

        share = np.array([min(weight, 1.0), 0.0, 0.0])
        turns = toward(target, self._limbs, np.concatenate([arms, legs]), share, self._chest)
        turns[:, self._limbs[2:]] *= plan.fall is not None
        return Addition(self._carried @ turns[:, self._limbs])

    def _weight(self, plan: TickPlan) -> float:
        if plan.fall is None:
            return plan.cue.weight("windmill") * plan.teetering
        aloft_s, lands_in_s = plan.fall.aloft_s / self._pace, plan.fall.lands_in_s / self._pace
        spare_s = min(aloft_s - _ALOFT_S, lands_in_s - _READYING_S)
        return plan.cue.weight("windmill") * float(smoothstep(spare_s / _EASING_S))
