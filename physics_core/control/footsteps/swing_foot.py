"""Carries a foot to a planned landing: within a human foot's speed, and around the other leg."""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

import numpy as np

from ...maths import plane
from ...maths.signals import STILL, Eased, ease, smoothstep
from ...shot import TICK_S
from ..legs.dimensions import Physique
from ..legs.foothold_search import Foothold, obstacle_m
from ..legs.sensing import LegSituation
from ..legs.targets import within_reach
from ..legs.tasks import LegTarget
from .pendulum import fastest_m_s, passing_room_m
from .planner import Footstep


class SwingGains(NamedTuple):
    """An adult's."""

    spare_m_s: float = 0.3
    foot_m_s2: float = 64.0
    """A little over what the planner counts on, to make up for errors."""
    trailing: float = 0.6
    """The share of that for the trailing foot in flight, where the trunk takes the recoil."""
    guidance: float = 6.0
    """6 gives a cubic. More hurries the start of a swing, to leave its end easier."""
    leash_m: float = 0.1
    """A foot that is blocked drags its path along from this far."""
    despair: float = 2.5
    """For each second that it has been stuck, so many are counted."""
    lift_m: float = 0.045
    lift_per_m: float = 0.08
    toe_clearance_m: float = 0.02
    toes_share: float = 0.7
    heel_first_rad: float = 0.08
    toes_first_rad: float = 0.45
    """For a landing well ahead of the body, and well behind it."""
    trailing_rad_m: float = 1.0
    heed: float = 1.4
    heed_in_flight: float = 0.8


SWING = SwingGains()
_SHORTEST_S, _UNSTICKING_S, _CLEARING_S = 0.045, 0.04, 0.1
_WELL_AWAY_M, _DROOP_RAD, _PITCH_RATE_PER_S, _CLEARING_RATE_PER_S = 0.3, 0.1, 22.0, 30.0
_PRESSING_M, _SEEKING_M_S, _LONGEST_SEEK_S = 0.004, 0.7, 0.3
"""A foot aims this far into the ground, and goes on down when it is late."""
_STRAIGHTEST_RAD, _STUCK_M_S = -0.18, 1.2


class Swing(NamedTuple):
    """The path of the middle of a sole in the air. Velocities are over the ground."""

    at_m: complex
    velocity_m_s: complex
    facing: complex
    pitch: Eased
    from_m: float
    """The height at which it started."""
    lift_m: float
    lifted_s: float = TICK_S
    share: float = 0.0
    """How much of it is over."""
    clearing_m: Eased = STILL
    stuck_s: float = 0.0

    @classmethod
    def begun(
        cls, body: Physique, now: LegSituation, side: int, to_m: complex | None = None
    ) -> Swing:
        """From how the foot is now. One that is already up has no landing yet."""
        foot, ((x, y, z), moving, _) = now.feet[side], body.sole(now.dynamics, side)
        at_m, velocity_m_s = complex(x, y), complex(*(moving - foot.ground_m_s).tolist()[:2])
        lift_m = SWING.lift_m * body.scale
        if to_m is not None:
            lift_m += SWING.lift_per_m * abs(to_m - at_m)
        lifted_s = TICK_S if to_m is not None else _UNSTICKING_S * body.time_scale
        return cls(at_m, velocity_m_s, foot.facing, (foot.pitch_rad, 0, 0), z, lift_m, lifted_s)


class Landing(NamedTuple):
    step: Footstep
    ground: Foothold
    """With the middle of the sole for its ankle."""
    facing: complex
    """Of the foot."""


def swung(
    body: Physique,
    now: LegSituation,
    swing: Swing,
    landing: Landing,
    *,
    around: tuple[complex, complex] | None,
    trailing: bool,
) -> tuple[Swing, LegTarget]:
    """The path a tick later, and the leg's target now.

    `around` is the stance foot and the way that the pelvis faces; None in flight.
    """
    side, left_s = landing.step.side, landing.step.lands_in_s
    ground_m_s = now.feet[1 - side].ground_m_s
    swing = _dragged(body, now, swing, side)
    velocity_m_s = _velocity_m_s(body, now, swing, landing, around, trailing)
    push_m_s2 = (velocity_m_s - swing.velocity_m_s) / TICK_S
    rate = (1 - swing.share) / max(left_s, TICK_S)
    pitch, landing_rad = _pitch(body, now, swing, landing)
    clearing_m = _clearing_m(body, now, swing, landing)
    heights = _heights(body, now, swing._replace(clearing_m=clearing_m), landing, landing_rad, rate)
    level = swing.at_m, swing.velocity_m_s, push_m_s2
    sole = np.array([(at.real, at.imag, z) for at, z in zip(level, heights, strict=True)])
    sole[1] += ground_m_s
    sole, knee = within_reach(body, now, side, sole, swing.share, _STRAIGHTEST_RAD)
    turning = min(1.5 * TICK_S / max(left_s - 0.03, 0.04), 1)
    after = swing._replace(
        at_m=swing.at_m + (velocity_m_s + complex(*ground_m_s.tolist()[:2])) * TICK_S,
        velocity_m_s=velocity_m_s,
        facing=swing.facing * (landing.facing / swing.facing) ** turning,
        pitch=pitch,
        lifted_s=swing.lifted_s + TICK_S,
        share=min(swing.share + rate * TICK_S, 1.0),
        clearing_m=clearing_m,
    )
    slope, heed = swing.share * landing.ground.slope, SWING.heed if around else SWING.heed_in_flight
    return after, LegTarget(after.facing, slope, list(pitch), 0.0, sole, knee, heed)


def _dragged(body: Physique, now: LegSituation, swing: Swing, side: int) -> Swing:
    (x, y, _), moving, _ = body.sole(now.dynamics, side)
    ahead_m, leash_m = swing.at_m - complex(x, y), SWING.leash_m * body.scale
    if abs(ahead_m) < leash_m:
        return swing._replace(stuck_s=0.0) if swing.stuck_s else swing
    real_m_s = complex(*(moving - now.feet[side].ground_m_s).tolist()[:2])
    return swing._replace(
        stuck_s=swing.stuck_s
        + SWING.despair * TICK_S * (abs(real_m_s) < _STUCK_M_S * body.speed_scale),
        at_m=complex(x, y) + plane.clamp(ahead_m, leash_m),
        velocity_m_s=swing.velocity_m_s + 0.3 * (real_m_s - swing.velocity_m_s),
    )


def _velocity_m_s(
    body: Physique,
    now: LegSituation,
    swing: Swing,
    landing: Landing,
    around: tuple[complex, complex] | None,
    trailing: bool,
) -> complex:
    """A tick later, on the way to stopping over the landing."""
    way_m, velocity_m_s = landing.ground.ankle_m - swing.at_m, swing.velocity_m_s
    left_s = max(landing.step.lands_in_s, _SHORTEST_S)
    push_m_s2 = (SWING.guidance * (way_m / left_s - velocity_m_s / 2) - velocity_m_s) / left_s
    if around and left_s > _SHORTEST_S + TICK_S:
        push_m_s2 += _dodge_m_s2(body, swing, landing, around, push_m_s2)
    hardest_m_s2 = SWING.foot_m_s2 * body.speed_scale / body.time_scale
    hardest_m_s2 *= min(swing.lifted_s / (_UNSTICKING_S * body.time_scale), 1)
    push_m_s2 = plane.clamp(push_m_s2, hardest_m_s2 * (SWING.trailing if trailing else 1))
    top_m_s = float(fastest_m_s(abs(now.com.velocity_m_s) / body.speed_scale)) + SWING.spare_m_s
    return plane.clamp(velocity_m_s + push_m_s2 * TICK_S, top_m_s * body.speed_scale)


def _dodge_m_s2(
    body: Physique,
    swing: Swing,
    landing: Landing,
    around: tuple[complex, complex],
    push_m_s2: complex,
) -> complex:
    """What must be added to the push, for the foot to have room when it passes the other."""
    (stance_m, facing), mirrored = around, landing.step.side == 1

    def seen(vector: complex) -> complex:
        """Ahead, and toward the swing leg's own side."""
        return (vector / facing).conjugate() if mirrored else vector / facing

    from_m, to_m = seen(swing.at_m - stance_m), seen(landing.ground.ankle_m - stance_m)
    length_m = abs(to_m - from_m) + 1e-9
    way = (to_m - from_m) / length_m
    nearest = -plane.dot(from_m, way) / length_m
    if not 0.02 < nearest < 0.95:
        return 0j
    away = -1j * way * math.copysign(1, cmath.phase(-1j * to_m) - cmath.phase(-1j * from_m))
    velocity_m_s, mean_m_s = seen(swing.velocity_m_s), length_m / landing.step.lands_in_s
    soon_s = nearest * length_m / max(plane.dot(velocity_m_s, way), mean_m_s)
    soon_s = max(soon_s, _SHORTEST_S + TICK_S)
    room_m = body.scale * float(
        passing_room_m(from_m / body.scale, to_m / body.scale, body.girth_m)
    )
    lacking_m = room_m - plane.dot(from_m + velocity_m_s * soon_s, away)
    needed_m_s2 = max(2 * lacking_m / soon_s**2 - plane.dot(seen(push_m_s2), away), 0)
    dodge_m_s2 = needed_m_s2 * min(8 * nearest * (1 - nearest), 1) * away
    return facing * (dodge_m_s2.conjugate() if mirrored else dodge_m_s2)


def _pitch(
    body: Physique, now: LegSituation, swing: Swing, landing: Landing
) -> tuple[Eased, float]:
    """The foot hangs while it trails, and meets the ground with the end that is nearer the body."""
    ahead_m = plane.dot(landing.ground.ankle_m - landing.step.com_m, landing.facing)
    ahead = min(max(ahead_m / (_WELL_AWAY_M * body.scale), -1), 1)
    landing_rad = (
        ahead * body.rocking * (SWING.heel_first_rad if ahead > 0 else SWING.toes_first_rad)
    )
    trailing_m = min(plane.dot(swing.at_m - now.com.at_m, swing.facing), 0) / body.scale
    hanging_rad = body.rocking * (SWING.trailing_rad_m * trailing_m - _DROOP_RAD)
    wanted_rad = hanging_rad + smoothstep(2 * swing.share - 0.6) * (landing_rad - hanging_rad)
    rate = _PITCH_RATE_PER_S / max(body.time_scale, 0.85)
    return ease(swing.pitch, wanted_rad, rate, TICK_S), landing_rad


def _clearing_m(body: Physique, now: LegSituation, swing: Swing, landing: Landing) -> Eased:
    """What the swing adds to its height, to pass over the ground."""
    if now.sight is None:
        return STILL
    climb_m = landing.ground.height_m - swing.from_m
    here = Foothold(swing.at_m, swing.from_m + climb_m * smoothstep(swing.share), 0j)
    wanted_m = obstacle_m(now.sight, body, here, landing.ground.ankle_m) * (swing.share < 0.8)
    return ease(swing.clearing_m, wanted_m, _CLEARING_RATE_PER_S, TICK_S)


def _heights(
    body: Physique,
    now: LegSituation,
    swing: Swing,
    landing: Landing,
    landing_rad: float,
    rate: float,
) -> Eased:
    """An arch from the lift-off to the landing, with two rates. `rate` is that of its share."""
    half_m, left_s, x = (body.ball_m - body.heel_m) / 2, landing.step.lands_in_s, swing.share
    to_m = landing.ground.height_m + body.pad_m + abs(math.sin(landing_rad)) * half_m
    to_m -= _PRESSING_M * body.scale
    if left_s <= 0:
        return to_m - _SEEKING_M_S * min(-left_s, _LONGEST_SEEK_S), -_SEEKING_M_S, 0.0
    climb_m, sine, cosine = to_m - swing.from_m, math.sin(math.pi * x), math.cos(math.pi * x)
    z = swing.from_m + climb_m * smoothstep(x) + swing.lift_m * sine
    z_s = rate * (6 * x * (1 - x) * climb_m + math.pi * swing.lift_m * cosine)
    z_ss = rate**2 * ((6 - 12 * x) * climb_m - math.pi**2 * swing.lift_m * sine)
    # A bent knee points the foot down whatever the ankle does, and its toes must not drag.
    foot = now.feet[landing.step.side]
    hanging_m = max(-math.sin(foot.pitch_rad), 0) * (half_m + SWING.toes_share * body.toes_m)
    lowest_m = min(foot.ground_m, z) + body.pad_m + hanging_m + SWING.toe_clearance_m * body.scale
    z += (
        max(lowest_m - z, 0) * min(left_s / _CLEARING_S, 1) * min(swing.lifted_s / _UNSTICKING_S, 1)
    )
    return z + swing.clearing_m[0], z_s + swing.clearing_m[1], z_ss + swing.clearing_m[2]
