"""How far a stagger strays from what people do: feet that whip or skid, and hips that sink."""

from __future__ import annotations

import math
from typing import NamedTuple

from ...shot import TICK_S
from ..legs.dimensions import Physique
from ..legs.sensing import LegSituation


class HumanBounds(NamedTuple):
    """An adult's, a little inside the worst of captured stumbles."""

    foot_m_s: float = 6.4
    foot_m_s2: float = 78.0
    skid_m: float = 0.17
    drop_m: float = 0.23


BOUNDS = HumanBounds()
_FRAME_TICKS = 3
"""Feet are judged as a viewer sees them, at about a film's frame rate."""
_FRAME_S = _FRAME_TICKS * TICK_S
_ROLLING_M_S, _DOWN_M = 0.2, 0.01
"""An ankle moves this fast over a foot that does not slip, and is this near its standing height."""
Place = list[float]


class Awkwardness(NamedTuple):
    worst: float = 0.0
    """The largest share of its bound that any figure has reached."""
    skid_m: float = 0.0
    ankles_m: tuple[list[Place], ...] = ()
    """On the ticks of the last two frames."""

    def next(self, body: Physique, now: LegSituation, drop_m: float) -> Awkwardness:
        """`drop_m` is how far the hips are under their usual height."""
        ankles_m = now.dynamics.origins[body.model.feet, 0].tolist()
        if len(self.ankles_m) < 2 * _FRAME_TICKS:
            return self._replace(ankles_m=(*self.ankles_m, ankles_m))
        shares, slips_m_s, is_down = [self.worst, drop_m / (BOUNDS.drop_m * body.scale)], [], False
        frames = zip(self.ankles_m[0], self.ankles_m[_FRAME_TICKS], ankles_m, strict=True)
        for foot, (first_m, then_m, now_m) in zip(now.feet, frames, strict=True):
            before_m_s, moving_m_s = _velocity_m_s(first_m, then_m), _velocity_m_s(then_m, now_m)
            ground_m_s = foot.ground_m_s.tolist()
            speed_m_s = math.dist(moving_m_s, ground_m_s) / body.speed_scale
            push_m_s2 = math.dist(moving_m_s, before_m_s) / _FRAME_S
            push_m_s2 *= body.time_scale / body.speed_scale
            shares += speed_m_s / BOUNDS.foot_m_s, push_m_s2 / BOUNDS.foot_m_s2
            slips_m_s.append(math.dist(moving_m_s[:2], ground_m_s[:2]))
            is_down |= max(then_m[2], now_m[2]) < foot.ground_m + body.ankle_m + _DOWN_M
        # The slower foot's, so that a low swing is not taken for a skid.
        skid_m = self.skid_m + is_down * max(min(slips_m_s) - _ROLLING_M_S, 0) * TICK_S
        worst = max(*shares, skid_m / (BOUNDS.skid_m * body.scale))
        return Awkwardness(worst, skid_m, (*self.ankles_m[1:], ankles_m))


def _velocity_m_s(from_m: Place, to_m: Place) -> Place:
    return [(b - a) / _FRAME_S for a, b in zip(from_m, to_m, strict=True)]
