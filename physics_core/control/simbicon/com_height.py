"""The height of the centre of mass: it vaults over the stance leg, or bounces on it."""

from __future__ import annotations

import math
from typing import NamedTuple

from ...maths import plane
from ...maths.signals import ease
from ...shot import TICK_S
from ..legs.dimensions import STANDING_KNEE_RAD, Physique
from ..legs.sensing import LegSituation
from ..legs.targets import Rise
from .foot_placement import StepPlan
from .gait_cycle import Cycle
from .state import Stride
from .swing_trajectory import sought_m


class _HeightServo(NamedTuple):
    """A critically damped spring on the body's height, at an adult's size."""

    rate_per_s: float
    hardest_rise_g: float
    hardest_drop_g: float = 0.65

    def limited(self, acceleration_m_s2: float, body: Physique) -> float:
        g = body.gravity_m_s2
        return min(max(acceleration_m_s2, -self.hardest_drop_g * g), self.hardest_rise_g * g)


# Lengths are in leg lengths, and rates are an adult's.
_VAULT = _HeightServo(rate_per_s=14.0, hardest_rise_g=1.2)
_BOUNCE = _HeightServo(rate_per_s=9.0, hardest_rise_g=1.8)
_DIP_RATE_PER_S, _RISING_RATE_PER_S, _STAND_RATE_PER_S = 18.0, 8.0, 8.0
_DEEPEST_VAULT, _DEEPEST_DIP, _RUNNING_CROUCH, _DEEPEST_CROUCH = 0.06, 0.2, 0.055, 0.09
_UPSET_CROUCH, _STAGGER_CROUCH, _STAGGER_FROM = 0.3, 0.11, 0.1
"""Per metre of upset in a run, and in a walk beyond this upset: lower hips reach further."""
_PEAKED = 0.65
"""A run's push is this share of the way from a steady force to half a sine wave."""
_HIPS_FELT = 0.7
"""The rest of the speed that is damped is the centre of mass's, which is steadier."""


def standing_rise(body: Physique, now: LegSituation) -> Rise:
    """To where the first knee is as straight as in a stand."""
    model, origins = body.model, now.dynamics.origins[:, 0]
    legs_m = enumerate((origins[model.thighs] - origins[model.feet]).tolist())
    further_m = min(
        math.sqrt(max(body.leg_length_m(side, STANDING_KNEE_RAD) ** 2 - x * x - y * y, 0)) - z
        for side, (x, y, z) in legs_m
    )
    further_m -= now.sagging_m
    ground_m_s, rate = float(now.feet[0].ground_m_s[2]), _STAND_RATE_PER_S / body.time_scale
    slow_m_s = ground_m_s - now.dynamics.state.com_m_s[2]
    return Rise(further_m, ground_m_s, rate * (rate * further_m + 2 * slow_m_s))


def vaulting_rise(
    body: Physique, cycle: Cycle, stride: Stride, now: LegSituation, step: StepPlan
) -> Rise:
    """A cosine from the last landing, over the straight stance leg, down to the next landing."""
    foot, dynamics = now.feet[stride.stance], now.dynamics
    left, right = dynamics.origins[body.model.thighs, :2, 2].tolist()
    hips_m, hips_m_s = (left[0] + right[0]) / 2, (left[1] + right[1]) / 2
    top_m = stride.ground_m + body.hip_height_m(cycle.straightest_rad, 0.0) - now.sagging_m
    turn = math.tau * min(stride.phase - cycle.lift_off / 2, 1)
    speed = math.tau * step.rate * (turn < math.tau)
    dips = (1 + math.cos(turn)) / 2, -speed * math.sin(turn) / 2, -(speed**2) * math.cos(turn) / 2
    if stride.dipped_m is None:
        under_m = top_m - (hips_m if stride.hips_m is None else stride.hips_m)
        stride.dipped_m = min(max(under_m, 0), _DEEPEST_VAULT * body.leg_m)
        stride.dip_m = stride.dipped_m, 0.0, 0.0
        stride.sunk_m = under_m - stride.dipped_m * dips[0], 0.0, 0.0
    if stride.lift_off:
        wanted_m = _dip_m(body, cycle, stride, now, step, top_m + now.sagging_m)
        stride.dip_m = ease(stride.dip_m, wanted_m, _DIP_RATE_PER_S / body.time_scale, TICK_S)
    stagger_m = max(abs(stride.upset_m) - _STAGGER_FROM * body.leg_m, 0)
    crouch_m = _STAGGER_CROUCH * min(stagger_m, body.leg_m / 2)
    stride.sunk_m = ease(stride.sunk_m, crouch_m, _RISING_RATE_PER_S / body.time_scale, TICK_S)
    dip_m, dip_m_s, _ = stride.dip_m if turn > math.pi else (stride.dipped_m, 0.0, 0.0)
    z, z_s, z_ss = (-dip_m * dip - sunk for dip, sunk in zip(dips, stride.sunk_m, strict=True))
    stride.hips_m = z = z + top_m
    z_s += foot.ground_m_s[2] - dip_m_s * dips[0]
    rising_m_s = _HIPS_FELT * hips_m_s + (1 - _HIPS_FELT) * dynamics.state.com_m_s[2]
    rate = _VAULT.rate_per_s / body.time_scale
    z_ss += rate * (rate * (z - hips_m) + 2 * (z_s - rising_m_s))
    return Rise(z - hips_m, z_s, _VAULT.limited(z_ss, body))


def bouncing_rise(body: Physique, stride: Stride, now: LegSituation, step: StepPlan) -> Rise:
    """Down and up again, to leave the ground with the speed that the flight needs."""
    foot, gravity, duty = now.feet[stride.stance], body.gravity_m_s2, 1 - step.flight
    stance_s, x = duty / step.rate, min(max(stride.phase / duty, 0), 1)
    # The push, in its own mean, and its two integrals over the stance.
    peaked, angle = _PEAKED * body.springiness, math.pi * x
    push = 1 + peaked * (math.pi / 2 * math.sin(angle) - 1)
    pushed = x + peaked * ((1 - math.cos(angle)) / 2 - x)
    raised = x * x / 2 + peaked * (x - math.sin(angle) / math.pi - x * x) / 2
    landing_m_s = -gravity * step.flight / step.rate / 2
    z_ss = gravity * (push / duty - 1)
    z_s = landing_m_s + gravity * stance_s * (pushed / duty - x)
    z = landing_m_s * x + gravity * stance_s * (raised / duty - x * x / 2)
    z = z * stance_s + body.com_m - _RUNNING_CROUCH * body.springiness * body.leg_m - now.sagging_m
    z -= min(_UPSET_CROUCH * abs(stride.upset_m), _DEEPEST_CROUCH * body.leg_m)
    z_s += plane.dot(foot.slope, now.com.velocity_m_s) + foot.ground_m_s[2]
    further_m, rate = z - now.com.height_m, _BOUNCE.rate_per_s / body.time_scale
    z_ss += rate * (rate * further_m + 2 * (z_s - now.dynamics.state.com_m_s[2]))
    stride.hips_m = None
    return Rise(further_m / 2, z_s, _BOUNCE.limited(z_ss, body))


def _dip_m(
    body: Physique, cycle: Cycle, stride: Stride, now: LegSituation, step: StepPlan, top_m: float
) -> float:
    """The least that lets the swinging foot reach its landing."""
    hip_m = complex(*now.dynamics.origins[body.model.thighs[stride.swing], 0, :2].tolist())
    ahead_m = abs(stride.landing.ankle_m - (hip_m + step.com_m - now.com.at_m))
    ground_m = stride.landing.height_m - sought_m(stride, body)
    low_m = ground_m + body.hip_height_m(cycle.landing_knee_rad, ahead_m)
    low_m += stride.rocking * cycle.landing_rock_m
    dip_m = max(top_m - low_m, 0) / math.cos(math.pi * cycle.lift_off / 2) ** 2
    return min(dip_m, _DEEPEST_DIP * body.leg_m + max(stride.ground_m - ground_m, 0))
