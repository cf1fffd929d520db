"""A fall that is asked for: the legs weaken, and the body reels and leans the chosen way."""

import math

import numpy as np

from ...dynamics.rigid_body import Model
from ...maths.signals import smoothstep
from ...shot import Push
from ..common.blows import Dealt, Downfall
from ..common.keyed_inputs import Cue
from ..common.plan import TickPlan
from ..common.posture import LEAN_SHARES
from .base import Addition, Behaviour, bend
from .collapse import reeling

_PITCHES_RAD = {"along": 0.0, "forward": -0.45, "back": 0.35, "knees": 0.0}
"""Of the trunk. Weakness alone would have it hang forward."""
_TIPPING_S, _LINGERING_S = 0.5, 0.3


class GoingDown(Behaviour):
    humanoids_only = False

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._leans = self._shares(LEAN_SHARES) * bool(model.feet)

    def cued(self, cue: Cue, time_s: float, pushes: tuple[Push, ...]) -> Cue:
        for push, fall in _under_way(time_s, pushes):
            gone = min((time_s - fall.start_s) / (fall.end_s - fall.start_s), 1)
            way = fall.reeling * complex(*push.force_n[:2]) / math.hypot(*push.force_n)
            cue = reeling(self._model, cue, gone**2, way * _tipped(time_s, fall))
        return cue

    def is_active(self, plan: TickPlan) -> bool:
        return bool(plan.pushes and _under_way(plan.time_s, plan.pushes))

    def addition(self, plan: TickPlan) -> Addition:
        _, fall = _under_way(plan.time_s, plan.pushes)[-1]
        pitch_rad = _PITCHES_RAD[fall.way] * _tipped(plan.time_s, fall)
        right = plan.target.rotations[0, :, 0]
        return Addition(bend(self._leans, np.outer((pitch_rad, 0, 0), right)))


def _under_way(time_s: float, pushes: tuple[Push, ...]) -> list[tuple[Push, Downfall]]:
    falls = ((push, push.downfall) for push in pushes if isinstance(push, Dealt))
    return [(p, f) for p, f in falls if f and f.start_s < time_s < f.end_s + _LINGERING_S]


def _tipped(time_s: float, fall: Downfall) -> float:
    """From 0 to 1, as the end nears."""
    return float(smoothstep((time_s - fall.end_s) / _TIPPING_S + 1.6))
