"""How high the hips are carried in a stagger: low enough for the legs to reach, and no lower."""

from __future__ import annotations

from typing import NamedTuple

from ...maths.signals import Eased, ease, smoothstep
from ...shot import TICK_S
from ..legs.dimensions import Physique
from ..legs.sensing import LegSituation
from ..legs.targets import Rise
from .swing_foot import Landing


class HeightGains(NamedTuple):
    """An adult's."""

    crouch: float = 0.1
    """Per metre of upset: bent knees leave room to step."""
    deepest_crouch_m: float = 0.06
    deepest_m: float = 0.16
    knee_rad: float = 0.3
    """How bent a leg is to be at the ends of its reach."""
    dipping_s: float = 0.3
    """The hips go down for a landing over this long."""
    leaping: float = 0.8
    """The share of that dip that a flight makes unnecessary."""
    sinking_per_s: float = 14.0
    rising_per_s: float = 7.0
    rate_per_s: float = 13.0
    hardest_drop_g: float = 0.55
    """Any more would take the weight, and with it the grip, off the feet."""
    hardest_rise_g: float = 1.5
    thrust_s: float = 0.2
    """Before a flight, the stance leg pushes off for this long."""
    thrust: float = 1.0
    """The share of the speed that would keep the flight level."""
    levelling: float = 1.0


HEIGHT = HeightGains()
_STANDING_KNEE_RAD = -0.2
_HEEL_SHARE, _HEEL_UNTIL_M = 0.2, 0.4
"""A foot that is behind its hip rises on its ball by this share of the distance."""
_HIPS_FELT = 0.7
"""The rest of the speed that is damped is the centre of mass's, which is steadier."""


def hips_now_m(body: Physique, now: LegSituation) -> Eased:
    left, right = now.dynamics.origins[body.model.thighs, :2, 2].tolist()
    return (left[0] + right[0]) / 2, (left[1] + right[1]) / 2, 0.0


def wanted_height_m(
    body: Physique,
    now: LegSituation,
    ground_m: float,
    usual_m: float,
    upset_m: float,
    landing: Landing | None,
) -> float:
    """Of the hips, which the gait has `usual_m` over the ground."""
    top_m = ground_m + min(usual_m, body.hip_height_m(_STANDING_KNEE_RAD, 0.0)) - now.sagging_m
    level_m = top_m - min(HEIGHT.crouch * upset_m, HEIGHT.deepest_crouch_m * body.scale)
    if landing is None:
        return level_m
    step = landing.step
    hip_m = -1j * step.facing * (2 * step.side - 1) * body.hips_m / 2
    lift_off_m = step.com_m - now.com.velocity_m_s * step.flight_s - hip_m
    stance_m = now.feet[1 - step.side].ahead_m(body.middle_m)
    leading_m = _reaching_m(body, (landing.ground.ankle_m - step.com_m - hip_m) / step.facing)
    trailing_m = _reaching_m(body, (stance_m - lift_off_m) / step.facing)
    low_m = min(level_m, landing.ground.height_m + leading_m, ground_m + trailing_m)
    late = smoothstep(1.3 - step.lands_in_s / (HEIGHT.dipping_s * body.time_scale))
    wanted_m = level_m + late * (low_m - level_m) * (1 - HEIGHT.leaping * (step.flight_s > 0))
    lowest_m = top_m - HEIGHT.deepest_m * body.scale + min(landing.ground.height_m - ground_m, 0)
    return max(wanted_m, lowest_m)


def rise_toward(
    body: Physique, now: LegSituation, aim: Eased, wanted_m: float, landing: Landing | None
) -> tuple[Eased, Rise]:
    """The hips' eased aim a tick later, and the rise that follows it."""
    gravity, quick = body.gravity_m_s2, 1 / body.time_scale
    ground_m_s = now.feet[1 - landing.step.side if landing else 0].ground_m_s.item(2)
    rate = quick * (HEIGHT.sinking_per_s if wanted_m < aim[0] else HEIGHT.rising_per_s)
    aim = aim[0] + ground_m_s * TICK_S, aim[1], aim[2]
    aim = z, z_s, z_ss = ease(aim, wanted_m, rate, TICK_S, -0.4 * gravity)
    (hips_m, hips_m_s, _), com_m_s = hips_now_m(body, now), now.dynamics.state.com_m_s.item(2)
    rising_m_s = _HIPS_FELT * hips_m_s + (1 - _HIPS_FELT) * com_m_s - ground_m_s
    rate = quick * HEIGHT.rate_per_s
    z_ss += rate * (rate * (z - hips_m) + 2 * (z_s - rising_m_s))
    least, most = -HEIGHT.hardest_drop_g * gravity, HEIGHT.hardest_rise_g * gravity

    flight_s = landing.step.flight_s if landing else 0.0
    if (
        landing
        and flight_s
        and (left_s := landing.step.lands_in_s - flight_s) * quick < HEIGHT.thrust_s
    ):
        leaving_m_s, rising_m_s = HEIGHT.thrust * gravity * flight_s / 2, com_m_s - ground_m_s
        short_m = wanted_m - hips_m - (leaving_m_s + rising_m_s) * left_s / 2
        thrust = (leaving_m_s - rising_m_s) / max(left_s, 0.05)
        thrust += HEIGHT.levelling * short_m / max(left_s, 0.14) ** 2
        z_ss = min(max(z_ss, thrust, least), most)
        return aim, Rise(0.0, com_m_s + 0.03 * z_ss, z_ss)
    return aim, Rise(z - hips_m, z_s + ground_m_s, min(max(z_ss, least), most))


def _reaching_m(body: Physique, sole_m: complex) -> float:
    """The hip's height over a sole that is so far ahead of it, and to its left."""
    ankle_m = sole_m - body.middle_m
    heel_m = _HEEL_SHARE * min(max(-ankle_m.real, 0), _HEEL_UNTIL_M * body.scale)
    return body.hip_height_m(-HEIGHT.knee_rad, abs(ankle_m + 0.7 * heel_m)) + heel_m
