"""How a character plays a hit: its seed's habits, and the intensity that it is asked for."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

REACTION_S = 0.1
_REACTION_SPREAD_S, _LEAD, _CROUCH_M, _ARM_RAD = 0.03, 0.12, 0.03, 0.75
_EMPHASES = 0.35, 1.0, 1.6
"""At intensities of 0, 1 and 2."""
_STRIDES = np.sqrt([2, 3, 5, 7, 11, 13, 17]) % 1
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
    emphasis: float = 1.0
    """A factor on all that shows a hit, and not on what it does."""

    @classmethod
    def of(cls, seed: int, character: int) -> Acting:
        if not seed:
            return cls()
        haste, lead, crouch, *arms = (_STRIDES * ((seed + 37 * character) % _SEEDS) % 1).tolist()
        left, right = (complex(1.4 * ahead - 0.3, out) for ahead, out in (arms[:2], arms[2:]))
        return cls(
            REACTION_S + _REACTION_SPREAD_S * (2 * haste - 1),
            _LEAD * (-1) ** seed * (0.5 + lead),
            _CROUCH_M * crouch,
            _ARM_RAD * left,
            _ARM_RAD * right,
        )

    def at(self, intensity: float) -> Acting:
        return self._replace(emphasis=float(np.interp(intensity, (0, 1, 2), _EMPHASES)))

    def played_down(self, share: float) -> Acting:
        """So much of the way from the plain performance to this one."""
        return Acting._make(a + share * (b - a) for a, b in zip(PLAIN, self, strict=True))


PLAIN = Acting()
