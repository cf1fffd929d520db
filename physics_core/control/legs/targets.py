"""Targets for a leg that bears, and for one in the air, within what its length allows."""

from __future__ import annotations

import math
from typing import NamedTuple

from ...maths import plane
from ...maths.rotations import Array
from .bracing import Brace
from .dimensions import SOON_S, Physique
from .sensing import LegSituation
from .tasks import LegTarget

Curve = list[float]
"""A value, with its two rates."""
_TRAILING_KNEE_RAD, _LOCKED_RAD = -0.2, -0.12
_HIGHEST_HEEL_RAD, _FASTEST_HEEL_RAD_S = -1.15, -8.0
_LOWERING_UNTIL, _LOWERING_SHARE, _LEAST_RISING, _UPRIGHT_RISING = 0.85, 0.25, 0.05, 0.3
"""How much a foot that is out of reach is raised, as against drawn back."""
_UPRIGHT_COSINE, _LEAST_ALONG_LEG = 0.968, 0.3


class Rise(NamedTuple):
    """What is wanted of the body's height."""

    further_m: float
    velocity_m_s: float
    acceleration_m_s2: float


class LegPlan(NamedTuple):
    legs: list[LegTarget]
    """The left and the right."""
    pressure_m: complex | None = None
    """This and `rise` are None in flight."""
    rise: Rise | None = None
    pressure_height_m: float | None = None
    """If that is not in the plane of the stance foot."""
    brace: Brace | None = None
    teetering: float = 0.0
    """From 0 to 1: how hard the trunk and arms must work, since no step can be taken."""


def outline_m(now: LegSituation) -> list[complex]:
    """The support polygon of both feet."""
    return plane.hull([complex(x, y) for foot in now.feet for x, y, _ in foot.pads_m])


def bearing(
    body: Physique, now: LegSituation, side: int, pitch: Curve, load: float, rise: Rise
) -> LegTarget:
    """A stance leg, with the knee that would give the hip its rise."""
    foot, model, origins = now.feet[side], body.model, now.dynamics.origins
    ankle = origins[model.feet[side]]
    (x, y, z), (x_s, y_s, _), _ = (origins[model.thighs[side]] - ankle).tolist()
    z, z_s = z + rise.further_m, rise.velocity_m_s - ankle[1, 2]
    longest_m = body.leg_length_m(side, _LOCKED_RAD)
    now_m, soon_m = (math.hypot(x + t * x_s, y + t * y_s, z + t * z_s) for t in (0, SOON_S))
    knee = body.knee_curve(side, min(now_m, longest_m), min(soon_m, longest_m))
    return LegTarget(foot.facing, foot.slope, pitch, min(load, 1), knee=knee)


def heel_up(
    body: Physique,
    now: LegSituation,
    side: int,
    pitch: Curve,
    rising_m_s: float | None = None,
    knee_rad: float = _TRAILING_KNEE_RAD,
) -> Curve:
    """The pitch, with the heel higher if the leg would be too short, or the ankle too bent.

    The hip goes on rising as it is, unless told how fast.
    """
    foot, dynamics, thigh = now.feet[side], now.dynamics, body.model.thighs[side]
    (x, y, z), (_, _, z_s), _ = dynamics.origins[thigh].tolist()
    z_s = z_s if rising_m_s is None else rising_m_s
    ball_x, ball_y, ball_z = ((a + b) / 2 for a, b in zip(*foot.pads_m[2:], strict=True))
    hip_m = complex(x - ball_x, y - ball_y) / foot.facing
    slope_rad = math.atan(plane.dot(foot.slope, foot.facing))
    if hip_m.real > 0:
        moving = (dynamics.state.com_m_s - foot.ground_m_s).tolist()
        onward_m_s = plane.dot(complex(*moving[:2]), foot.facing)
        length_m = math.sqrt(max(body.leg_length_m(side, knee_rad) ** 2 - hip_m.imag**2, 0))
        needed, soon = (
            body.pitch_to_reach_rad(hip_m.real + onward_m_s * t, z - ball_z + z_s * t, length_m)
            - slope_rad
            for t in (0, SOON_S)
        )
        if soon < pitch[0]:
            rate = max((soon - needed) / SOON_S, _FASTEST_HEEL_RAD_S)
            pitch = [max(min(needed, pitch[0]), _HIGHEST_HEEL_RAD), min(rate, pitch[1]), 0.0]
    _, sine, cosine = dynamics.state.rotations[thigh + 1, 2].tolist()
    bent_rad = math.atan2(sine, cosine) + body.bent_ankles_rad[side]
    return [min(pitch[0], bent_rad - slope_rad), *pitch[1:]]


def within_reach(
    body: Physique, now: LegSituation, side: int, sole: Array, share: float, knee_rad: float
) -> tuple[Array, Curve]:
    """A swinging sole's target, drawn in if the leg is too short for it; and the knee's angle.

    `share` is how much of the swing is over, and `knee_rad` the straightest that the knee may be.
    """
    dynamics = now.dynamics
    hip, ankle = (dynamics.origins[each[side]] for each in (body.model.thighs, body.model.feet))
    leg_m = sole[0] - body.sole(dynamics, side)[0] + ankle[0] - hip[0]
    length_m, longest_m = math.hypot(*leg_m), body.leg_length_m(side, knee_rad)
    soon_m = math.hypot(*(leg_m + SOON_S * (sole[1] - hip[1])))
    knee = body.knee_curve(side, min(length_m, longest_m), min(soon_m, longest_m))
    if length_m <= longest_m:
        return sole, knee
    # Near the landing it gives up its length of step sooner than its time.
    way, drawn = leg_m / length_m, sole.copy()
    upright = way[2] < -_UPRIGHT_COSINE  # so that drawing the foot back would gain nothing
    early = min(max((_LOWERING_UNTIL - share) / _LOWERING_SHARE, 0), 1)
    back = way * (1, 1, early + _LEAST_RISING + _UPRIGHT_RISING * upright)
    back /= max(back @ way, _LEAST_ALONG_LEG * math.hypot(*back))
    drawn[0] -= (length_m - longest_m) * back
    drawn[1] -= max((sole[1] - hip[1]) @ way, 0) * back
    drawn[2] -= max(sole[2] @ way, 0) * way
    return drawn, knee
