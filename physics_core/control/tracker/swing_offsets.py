"""Carries a swinging foot to its landing, around the other leg."""

from __future__ import annotations

import math

from ...maths.plane import clamp, dot
from ...reference.step_sequence import Footfalls
from ...shot import TICK_S, ticks_in
from .gait import Foot, Gait

_DODGE = 11.0
_HARDEST_M_S2 = 130.0
_WIDEST_M, _NARROWING_RATE = 0.18, 15.0
_UNSTICKING_S = 0.05
"""A foot gathers speed over this long, so that it is off the floor first."""


def swing(
    gait: Gait,
    footfalls: Footfalls,
    side: int,
    elapsed_s: float,
    duration_s: float,
    height_m: float,
) -> None:
    """Moves the foot's offset one tick along the cubic that ends at rest on its landing."""
    foot, left_s = gait.feet[side], max(duration_s - elapsed_s, 0.04)
    push = (6 * (foot.landing_m - foot.offset_m) / left_s - 4 * foot.offset_m_s) / left_s
    push += _DODGE * _detour_m(gait, footfalls, side, left_s) / max(left_s, 0.12) ** 2
    push = _kept_narrow(gait, footfalls, side, push)
    push = clamp(push, _HARDEST_M_S2 * min(elapsed_s / _UNSTICKING_S, 1.0))
    velocity = foot.offset_m_s + push * TICK_S

    rate = math.pi / duration_s
    angle = min(elapsed_s * rate, math.pi)
    rise_m = height_m * math.sin(angle)
    lift = rise_m, height_m * rate * math.cos(angle), -rise_m * rate * rate
    offset = foot.offset_m + velocity * TICK_S
    gait.feet[side] = Foot(True, offset, velocity, push, foot.landing_m, lift, foot.left_m)


def _kept_narrow(gait: Gait, footfalls: Footfalls, side: int, push_m_s2: complex) -> complex:
    """On its way across, a foot waits beside the other leg; it does not swing out wide."""
    foot, stance = gait.feet[side], gait.stance_leg(footfalls, side, gait.tick)
    crossing = stance.is_crossed_by(footfalls.sole[side][gait.tick] + foot.landing_m)
    if gait.feet[1 - side].swinging or not crossing:
        return push_m_s2
    wide_m = (
        dot(gait.sole_m(footfalls, side) - stance.sole_m, stance.outward)
        - _WIDEST_M * footfalls.size
    )
    most = -_NARROWING_RATE * (_NARROWING_RATE * wide_m + 2 * dot(foot.offset_m_s, stance.outward))
    return push_m_s2 - max(dot(push_m_s2, stance.outward) - max(most, 0), 0) * stance.outward


def _detour_m(gait: Gait, footfalls: Footfalls, side: int, left_s: float) -> complex:
    """The bulge that the rest of the path needs, to pass the other leg as the clip does."""
    foot, other = gait.feet[side], gait.feet[1 - side]
    apart_m = abs(foot.landing_m - other.offset_m) + abs(foot.offset_m - other.offset_m)
    if other.swinging or apart_m < 0.1 * footfalls.size:
        return 0j
    land = min(footfalls.land[side][gait.tick], footfalls.last) if gait.step is None else gait.tick
    stance, landing = (
        gait.stance_leg(footfalls, side, gait.tick),
        footfalls.sole[side][land] + foot.landing_m,
    )
    crossed_at = [landing] if stance.is_crossed_by(landing) else []
    # A foot that starts well across must come back the way it went in; a narrow walk's need not.
    if stance.is_crossed_by(foot.left_m, 0.12) and stance.is_crossed_by(
        gait.sole_m(footfalls, side)
    ):
        crossed_at.append(foot.left_m)
    detour = 0j
    for s in (0.15, 0.3, 0.5, 0.7):
        ahead_s = s * left_s * gait.pace if gait.step is None else 0
        then = min(gait.tick + ticks_in(ahead_s), footfalls.last)
        in_clip, stance = footfalls.sole[side][then], gait.stance_leg(footfalls, side, then)
        offset = foot.offset_m + (foot.landing_m - foot.offset_m) * s * s * (3 - 2 * s)
        offset += foot.offset_m_s * left_s * s * (1 - s) ** 2
        clearing = stance.passing_m(in_clip + offset, crossed_at)
        usual = stance._replace(sole_m=footfalls.sole[1 - side][then]).clearing_m(in_clip)
        detour = max(detour, (clearing - clamp(clearing, abs(usual))) / (s * (1 - s)), key=abs)
    return detour
