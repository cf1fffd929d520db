"""The outside help on the pelvis: it pays for a clip's being unphysical, and for nothing else."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...maths import rotations as rot
from ...maths import signals
from ...maths.rotations import UP, Array
from ...shot import ASSIST_LEVER_M, GRAVITY_M_S2, TICK_HZ

TOLERATED_M_S2, ENOUGH_M_S2 = 0.6, 8.0
"""The shortfall at which help begins, and at which it is given most freely."""
_FREEST = 9.0
_SCALES = np.diag(np.repeat([1, ASSIST_LEVER_M**2], 3))
_NEED_SPREAD_S = 0.04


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


def full_ceilings(assist: float, mass_kg: float, ticks: int) -> Array:
    """Force [N] and torque [N·m] per tick, shape (ticks, 2), as the user set them."""
    force_n = assist * mass_kg * GRAVITY_M_S2
    return np.tile([force_n, force_n * ASSIST_LEVER_M], (ticks, 1))


def needed_ceilings(used: list[Array], ticks: int) -> Array:
    """Ceilings for after a hit, from what the undisturbed clip used on each of its ticks."""
    sizes = np.pad(rot.length(np.array(used)), ((0, ticks - len(used)), (0, 0)))
    return signals.smooth(sizes, _NEED_SPREAD_S * TICK_HZ, keep_slope=False)


def carried_on(ceilings: Array, ticks: int) -> Array:
    """Ceilings for a clip that goes on past its end: the most that its last second had."""
    last = ceilings[-TICK_HZ:].max(axis=0)
    return np.concatenate([ceilings, np.tile(last, (ticks - len(ceilings), 1))])
