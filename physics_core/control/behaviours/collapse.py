"""The legs weaken over a span. The body reels along the blow, sags, and goes down at its end.

With less than its full weight the legs never quite give way, and they recover.
"""

import math

import numpy as np

from ...dynamics.rigid_body import Model
from ...maths.signals import smoothstep
from ...shot import Push
from ..common.blows import Blow
from ..common.keyed_inputs import Cue
from ..common.standing import LEAST_TO_STAND
from .base import Behaviour

_RECOVERING_S = 0.8
_SLUMP = 0.5
"""The share of the legs' weakness that shows in the back."""
_REELING_M, _REELING_FROM = 0.14, 0.25
"""How far an adult's sense of balance is out, once this share of the span has gone."""


class Collapse(Behaviour):
    regions = ("leg.L", "leg.R")
    humanoids_only = False

    def cued(self, cue: Cue, time_s: float, pushes: tuple[Push, ...]) -> Cue:
        weakness, way = 0.0, 0j
        for blow in (push for push in pushes if isinstance(push, Blow)):
            for name, start_s, end_s, weight in blow.reactions:
                if name == "collapse" and start_s < time_s < end_s + _RECOVERING_S:
                    gone = min((time_s - start_s) / (end_s - start_s), 1)
                    weight *= cue.weight(name) * (1 - smoothstep((time_s - end_s) / _RECOVERING_S))
                    weakness = max(weakness, min(weight * gone**2, 1))
                    way = complex(*blow.force_n[:2]) / math.hypot(*blow.force_n)
                    way *= min(weight, 1) * smoothstep(gone / _REELING_FROM)
        return reeling(self._model, cue, weakness, way)


def reeling(model: Model, cue: Cue, weakness: float, way: complex) -> Cue:
    """On legs that have lost this share of their strength. A `way` of length 1 is a full reel."""
    if not weakness:
        return cue
    return cue._replace(
        strength=cue.strength * np.where(model.in_leg, 1 - weakness, 1),
        legs=min(cue.legs, 1 - weakness),
        spine=min(cue.spine, 1 - _SLUMP * weakness),
        weakened=True,
        is_usual=False,
        astray_m=-_REELING_M * model.size * way,
        drive=min(cue.drive, 1 - weakness),
        is_felled=1 - weakness < LEAST_TO_STAND,
    )
