"""The arms make something of a hit: each seed throws them its own way, and intensity wider."""

import math

import numpy as np

from ...dynamics.rigid_body import Model
from ...maths.rotations import Array
from ..common.blows import pace_of
from ..common.hit_reaction import surprise_s
from ..common.plan import TickPlan
from .base import Addition, Behaviour, step_response

_THEATRICAL_RAD, _ELBOW = 0.8 + 1.1j, 0.9
"""Forward and out, per unit of emphasis over 1; and the elbow's bend per radian of either."""
_THROWING_S, _HELD_S, _LOWERING_S, _OVER_S = 0.07, 0.45, 0.13, 1.6
_FAINTEST_M_S, _LIGHT, _HEAVY_M_S = 0.02, 0.6, 0.6
"""A light blow gets this share of what a heavy one does."""


class Flourish(Behaviour):
    regions = ("arm.L", "arm.R")

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._pace, self._is_left = pace_of(model.spec), np.equal(model.regions, "arm.L")
        self._below_elbow = self._shares({"forearm": 1.0, "hand": 1.0})

    def is_active(self, plan: TickPlan) -> bool:
        acting = plan.cue.acting
        return bool((acting.left_arm or acting.emphasis > 1) and self._weight(plan).any())

    def addition(self, plan: TickPlan) -> Addition:
        acting, chest = plan.cue.acting, plan.target.rotations[self._model.spec.index("chest")]
        arms_rad = np.where(self._is_left, acting.left_arm, acting.right_arm)
        arms_rad *= min(acting.emphasis, 1)
        arms_rad += _THEATRICAL_RAD * max(acting.emphasis - 1, 0)
        forward_rad = arms_rad.real + _ELBOW * np.abs(arms_rad) * self._below_elbow
        out_rad = arms_rad.imag * np.where(self._is_left, 1, -1)
        turns = np.outer(forward_rad, chest[:, 0]) + np.outer(out_rad, chest[:, 1])
        return Addition(np.multiply.outer(self._weight(plan), turns))

    def _weight(self, plan: TickPlan) -> Array:
        """That of the blow which has most, with its two rates."""
        weights = [np.zeros(3)]
        for push in plan.pushes:
            since_s = plan.time_s - push.start_s - plan.cue.acting.reaction_s / 2
            kick_m_s = math.hypot(*push.force_n) * surprise_s(push) / self._model.mass_kg
            if 0 < since_s < _OVER_S * self._pace and kick_m_s > _FAINTEST_M_S:
                thrown = step_response(since_s, _THROWING_S * self._pace)
                thrown -= step_response(since_s - _HELD_S * self._pace, _LOWERING_S * self._pace)
                weights.append(min(_LIGHT + (1 - _LIGHT) * kick_m_s / _HEAVY_M_S, 1) * thrown)
        return max(weights, key=lambda weight: weight[0])
