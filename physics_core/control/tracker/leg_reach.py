"""Keeps the feet within reach when steps leave the clip's: heels rise, and the body sinks."""

from __future__ import annotations

import math
from typing import NamedTuple

from ...dynamics.rigid_body import Model
from ...maths.plane import dot
from ...maths.signals import Eased, ease
from ...ragdoll import HUMAN_LEG_M
from ...reference.trajectory import Target
from ...shot import TICK_S
from .gait import Foot

_STRAIGHTEST = 0.985
_LOOK_AHEAD_S = 0.063
_CROUCH = 0.13
"""Depth per metre of capture-point error: bent knees leave room to step."""
_HARDEST_DROP_M_S2 = 3.6
"""Any more would take the weight, and with it the grip, off the feet."""
_SINKING_RATE = 13.0
_RISING_RATE = 7.6
_HEEL_LEVER_M = 0.15
_HIGHEST_HEEL_RAD = 0.8
_DEEPEST_M = 0.25


class LegReach(NamedTuple):
    heels_rad: tuple[float, ...] = (0.0, 0.0)
    """Each foot's added pitch about its ball."""
    heels_rad_s: tuple[float, ...] = (0.0, 0.0)
    flats: tuple[float, ...] = (0.0, 0.0)
    """The share of the clip's heel lift that each foot leaves out, the body not being past it."""
    rise: Eased = (0.0, 0.0, 0.0)
    """The centre of mass's added height [m], never above 0, with its velocity and acceleration."""

    def next(
        self,
        model: Model,
        target: Target,
        astray: tuple[complex, complex],
        feet: list[Foot],
        unsteadiness_m: float,
    ) -> LegReach:
        size = model.size
        ahead = astray[0] + _LOOK_AHEAD_S * astray[1]
        lever_m = _HEEL_LEVER_M * size
        axes = [target.rotations[foot].T.tolist() for foot in model.feet]
        lacking_m, heels_rad_s, flats = crouch_m(unsteadiness_m, size), [], []
        for foot, (x, y, z), (right, forward, _), heel, flat in zip(
            feet, target.legs_m.tolist(), axes, self.heels_rad, self.flats, strict=True
        ):
            longest = max(math.hypot(x, y, z), _STRAIGHTEST * HUMAN_LEG_M * size)
            spread = complex(x, y) - ahead + foot.offset_m + _LOOK_AHEAD_S * foot.offset_m_s
            highest = math.sqrt(max(longest**2 - abs(spread) ** 2, longest**2 / 4))
            short_m = -z - foot.lift[0] - highest if z < -0.6 * longest else 0.0
            heading = 1j * complex(*right[:2])
            trailing = _clip(-dot(spread, heading) / lever_m - 0.7, 1)
            room_rad = trailing * _clip(_HIGHEST_HEEL_RAD + forward[2], _HIGHEST_HEEL_RAD)
            wanted_rad = 0 if foot.swinging else _clip((short_m + self.rise[0]) / lever_m, room_rad)
            heels_rad_s.append(18 * (wanted_rad - heel))
            early = dot(spread - complex(x, y), heading) / lever_m - 0.7
            flats.append(flat + 14 * TICK_S * (_clip(early, 1) * (not foot.swinging) - flat))
            lacking_m = max(lacking_m, short_m - 0.6 * room_rad * lever_m)

        wanted_m = -min(lacking_m, _DEEPEST_M * size)
        rate = _SINKING_RATE if wanted_m < self.rise[0] else _RISING_RATE
        rise = ease(self.rise, wanted_m, rate, TICK_S, -_HARDEST_DROP_M_S2)
        heels = tuple(a + b * TICK_S for a, b in zip(self.heels_rad, heels_rad_s, strict=True))
        return LegReach(heels, tuple(heels_rad_s), tuple(flats), rise)


def crouch_m(unsteadiness_m: float, size: float) -> float:
    return _CROUCH * min(unsteadiness_m, 0.3 * size)


def _clip(value: float, highest: float) -> float:
    return highest if value > highest else value if value > 0 else 0.0
