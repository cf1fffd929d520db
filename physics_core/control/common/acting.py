"""How a character plays a hit: its seed's habits, and the intensity that it is asked for."""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

import numpy as np

REACTION_S = 0.1
_REACTION_SPREAD_S, _LEAD, _CROUCH_M, _BRIEFEST = 0.03, 0.12, 0.03, 0.5
_ARM_RAD, _ARM_SPREAD_RAD = 0.4 + 0.55j, 0.55
_EMPHASES = 0.35, 1.0, 1.6
"""At intensities of 0, 1 and 2."""
_STRIDES = np.array([0.618034, 0.414214, 0.732051, 0.381966, 0.236068, 0.791288])
"""Each seed goes on round a circle by these, so that no two near ones are alike in everything."""
_SEEDS = 1_000_003


class Acting(NamedTuple):
    """The defaults are the plain performance."""

    reaction_s: float = REACTION_S
    lead: float = 0.0
    """How much it prefers to step with the right foot first, in the planner's costs."""
    crouch_m: float = 0.0
    left_arm: complex = 0j
    right_arm: complex = 0j
    """How far each is thrown forward, and out [rad]."""
    lingering: float = 1.0
    """The share of its span for which it looks round, or holds a wound."""
    emphasis: float = 1.0
    """A factor on all that shows a hit, and not on what it does."""

    @classmethod
    def of(cls, seed: int, character: int) -> Acting:
        if not seed:
            return cls()
        places = (_STRIDES * ((seed + 37 * character) % _SEEDS) % 1).tolist()
        brevity, haste, crouch, left, lead, right = places
        return cls(
            REACTION_S + _REACTION_SPREAD_S * (2 * haste - 1),
            _LEAD * (-1) ** seed * (0.5 + lead),
            _CROUCH_M * crouch,
            _ARM_RAD + cmath.rect(_ARM_SPREAD_RAD, math.tau * left),
            _ARM_RAD + cmath.rect(_ARM_SPREAD_RAD, math.tau * right),
            1 - (1 - _BRIEFEST) * brevity,
        )

    def at(self, intensity: float) -> Acting:
        return self._replace(emphasis=float(np.interp(intensity, (0, 1, 2), _EMPHASES)))

    def played_down(self, share: float) -> Acting:
        """So much of the way from the plain performance to this one."""
        return Acting._make(a + share * (b - a) for a, b in zip(PLAIN, self, strict=True))


PLAIN = Acting()
