"""A weakened body droops: the head hangs and the back rounds, as they do before a faint."""

from __future__ import annotations

import numpy as np

from ...dynamics.rigid_body import Model
from ..common.plan import TickPlan
from .base import Addition, Behaviour, bend

_SHARES = {"spine": 0.15, "chest": 0.35, "head": 1.0, "thigh": -0.4, "shin": 0.4}
_LIMP_PITCH_RAD = -0.8


class Drooping(Behaviour):
    regions = ("spine", "head", "leg.L", "leg.R")

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._pitches = np.array([_SHARES.get(part, 0.0) for part in model.parts])

    def is_active(self, plan: TickPlan) -> bool:
        return plan.cue.weakened

    def addition(self, plan: TickPlan) -> Addition:
        pitch_rad, right = _LIMP_PITCH_RAD * (1 - plan.cue.spine), plan.target.rotations[0, :, 0]
        return Addition(bend(self._pitches, np.outer((pitch_rad, 0, 0), right)))
