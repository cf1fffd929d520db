"""The outside help on the pelvis: it pays for a clip's being unphysical, and for nothing else."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...maths import rotations as rot
from ...maths.rotations import UP, Array
from ...shot import ASSIST_LEVER_M, GRAVITY_M_S2

TOLERATED_M_S2, ENOUGH_M_S2 = 0.6, 8.0
"""The shortfall at which help begins, and at which it is given most freely."""
_FREEST = 9.0
_SCALES = np.diag(np.repeat([1, ASSIST_LEVER_M**2], 3))


class Allowance(NamedTuple):
    """The most assist that one tick may use."""

    force_n: float
    torque_nm: float
    hits: tuple[Array, ...] = ()
    """Directions of hits. No help is given along them, or against the tipping they cause."""

    def willingness(self, shortfall: float, mass_kg: float) -> Array | None:
        """Assist per unit of strain, shape (6, 6); None while the contacts can manage.

        `shortfall` is the weighted square of the accelerations that they cannot give.
        """
        lacking = min((max(shortfall, 0) / mass_kg) ** 0.5, ENOUGH_M_S2) - TOLERATED_M_S2
        if lacking <= 0:
            return None
        return self.freest(mass_kg) * (lacking / (ENOUGH_M_S2 - TOLERATED_M_S2))

    def freest(self, mass_kg: float) -> Array:
        """The most willing that it gets."""
        willing = _SCALES * (mass_kg * _FREEST)
        if self.hits:
            ways = rot.unit(np.array(self.hits))
            for block, barred in ((slice(3), ways), (slice(3, 6), rot.cross(UP, ways))):
                across = rot.IDENTITY - np.linalg.pinv(barred, 1e-6) @ barred
                willing[block, block] = willing[block, block] @ across
        return willing


def full_ceilings(assist: float, mass_kg: float) -> tuple[float, float]:
    """Force [N] and torque [N·m], as the user set them."""
    force_n = assist * mass_kg * GRAVITY_M_S2
    return force_n, force_n * ASSIST_LEVER_M
