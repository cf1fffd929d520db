"""A body that lies hurt draws up one knee and then the other, curls, and rocks from side to side.

A kind of hit asks for it over a span. A keyed weight above 1 asks for it with no hit.
"""

import numpy as np

from ...dynamics.rigid_body import Model
from ...maths import rotations as rot
from ...maths.signals import smoothstep
from ..common.blows import pace_of
from ..common.plan import TickPlan
from .base import Addition, Behaviour, responses

_STUNNED_S, _STIRRING_S, _RELEASE = 0.2, 0.6, 0.3
_PITCHES_RAD = {"spine": -0.25, "chest": -0.25, "head": -0.3, "upper_arm": 0.5, "forearm": 1.6}
_PITCHES_RAD |= {"thigh": 1.7, "shin": -1.7}
"""Each joint's at the height of a spasm."""
_TWISTS_RAD = {"spine": 0.25, "chest": 0.35, "head": 0.5}
_SPASMS_RAD_S, _ROCKING_RAD_S = np.array([3.4, 2.1]), 2.6
"""Rates that share no period, so that it never repeats."""
_LAGS_RAD = {"L": 0.0, "R": 2.6, "": 1.3}
_FACE_DOWN_HIPS = 0.3
"""The share of the hips' bend that is left face down, where it would lift them into the air."""
_TONE = 0.5


class Writhe(Behaviour):
    acts_off_feet = True

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._pace, self._hips = pace_of(model.spec), np.equal(model.parts, "thigh")
        self._pitches_rad, self._twists_rad = (
            np.array([angles_rad.get(part, 0.0) for part in model.parts])
            for angles_rad in (_PITCHES_RAD, _TWISTS_RAD)
        )
        sides = (name.partition(".")[2] for name in model.spec.names)
        self._lags_rad = np.array([_LAGS_RAD.get(side, 0.0) for side in sides])

    def is_active(self, plan: TickPlan) -> bool:
        return self._weight(plan) > 0

    def addition(self, plan: TickPlan) -> Addition:
        model, rotations = self._model, plan.target.rotations
        time_s, weight = plan.time_s / self._pace, min(self._weight(plan), 1.0)
        waves = np.sin(np.add.outer(self._lags_rad, _SPASMS_RAD_S * time_s))
        face_down = max(-rotations.item(0, 2, 1), 0.0)
        pitches_rad = self._pitches_rad * (0.5 + waves @ (0.35, 0.15))
        pitches_rad *= 1 - self._hips * face_down * (1 - _FACE_DOWN_HIPS)
        twists_rad = self._twists_rad * np.sin(_ROCKING_RAD_S * time_s)
        own_rad = np.stack([pitches_rad, 0 * pitches_rad, twists_rad], axis=1)
        turns = np.zeros((3, model.count, 3))
        turns[0] = weight * model.subtree.T @ rot.rotate(rotations, own_rad)
        return Addition(turns, strength=1 + weight * _TONE)

    def _weight(self, plan: TickPlan) -> float:
        if plan.fall is None or (stirring_s := plan.fall.lain_s - _STUNNED_S) <= 0:
            return 0.0
        asked = responses("writhe", plan.time_s, plan.pushes, plan.cue, release=_RELEASE)
        weight = max(plan.cue.weight("writhe") - 1, sum(each.weight[0] for each in asked))
        return float(weight * smoothstep(stirring_s / _STIRRING_S))
