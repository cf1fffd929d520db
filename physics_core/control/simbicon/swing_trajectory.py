"""The swing foot's trajectory, from its lift-off to the planned foothold."""

from __future__ import annotations

import cmath
import math

import numpy as np

from ...maths.rotations import UP, Array
from ...maths.signals import STILL, ease
from ...shot import TICK_S
from ..legs.dimensions import Physique
from ..legs.foothold_search import Foothold, obstacle_m, seen_foothold
from ..legs.sensing import LegSituation
from ..legs.targets import Curve, within_reach
from ..legs.tasks import LegTarget
from .foot_placement import StepPlan
from .gait_cycle import Cycle
from .state import LiftOff, Stride

# Lengths are in leg lengths, and rates are per step.
_TOE_OUT_RAD = 0.08
_COMMITTED = 0.93, 1.08
"""Between these phases the landing stays put, unless it is upset, so that the foot cannot skid."""
_UPSET = 0.1
_DECIDING, _FASTEST_RETHINK = 0.35, 0.7
"""After this share of the swing, the height that it aims for changes no faster than this."""
_FORGETTING, _LEAST_FORGETTING, _FORGOTTEN_BY = 0.6, 0.1, 0.95
"""The share of a step in which a swing forgets how it left the ground, and by what phase."""
_PRESSING, _SEEKING = 0.004, 0.45
"""A foot aims this far into the ground, and goes on down at this rate when it is late."""
_LEAST_LIFT = 0.35
"""The share of the gait's own lift that is left in a step on the spot."""
_SHUFFLE_LIFT, _UPSET_LIFT = 0.025, 0.06
_AVOIDING_RATE, _FASTEST_AVOIDING_PER_S = 13.0, 35.0
_DODGE_AHEAD_S, _DODGE_FEET, _DODGING_UNTIL = 0.09, 1.3, 0.7
"""Around the stance foot: how far on it looks, the length that it avoids, and until what share."""
_CLEARANCE_GAIN, _CLEARING_UNTIL = 1.2, 0.85
_FEELING_FROM, _FEELING_RATE, _FEELING_RAD = 1.05, 4, -0.2
"""From this phase a late foot points its toes, to feel for the ground."""
_LEAST_WAY_LEFT = 0.2


def sought_m(stride: Stride, body: Physique) -> float:
    return (_PRESSING + _SEEKING * max(stride.phase - 1, 0)) * body.leg_m


class SwingTrajectory:
    """The swing leg's target on one tick. Finding it changes the stride."""

    def __init__(
        self, body: Physique, cycle: Cycle, stride: Stride, now: LegSituation, step: StepPlan
    ) -> None:
        self._body, self._cycle, self._stride = body, cycle, stride
        self._now, self._step = now, step
        self._share = (stride.phase - cycle.lift_off) / (1 - cycle.lift_off)
        self._facing = step.facing * cmath.rect(1, -_TOE_OUT_RAD * stride.outward)
        self._sole = body.sole(now.dynamics, stride.swing)

    def leg(self) -> LegTarget:
        stride, body, reach = self._stride, self._body, self._step.curves.reach
        committed = _COMMITTED[0] < stride.phase < _COMMITTED[1]
        if not (stride.lift_off and committed and abs(stride.upset_m) < _UPSET * body.leg_m):
            stride.landing = self._foothold()
        lift_m = self._lift_m()
        to_m = stride.landing.ankle_m + body.middle_m * self._facing
        left = stride.lift_off = stride.lift_off or self._leave(reach, lift_m, to_m)
        way_m, climb_m = to_m - left.at_m, stride.landing.height_m - left.ground_m
        sole = np.outer(reach, (way_m.real, way_m.imag, climb_m))
        ground_m = left.ground_m + reach[0] * climb_m
        sole[0] += left.at_m.real, left.at_m.imag, left.ground_m - sought_m(stride, body)
        sole[:, 2] += lift_m
        if stride.phase > 1:
            sole[1, 2] -= _SEEKING * body.leg_m * self._step.rate
        self._forget(sole, left)
        self._avoid(sole, to_m, ground_m)
        knee_rad = self._cycle.landing_knee_rad
        sole, knee = within_reach(body, self._now, stride.swing, sole, self._share, knee_rad)

        pitch = [stride.rocking * each for each in self._step.curves.swing_pitch]
        feeling = min(_FEELING_RATE * max(stride.phase - _FEELING_FROM, 0), 1)
        pitch[0] += feeling * (_FEELING_RAD - pitch[0])
        share = min(max(reach[0], 0), 1)
        facing = left.facing * (self._facing / left.facing) ** share
        return LegTarget(facing, share * stride.landing.slope, pitch, 0.0, sole, knee)

    def _foothold(self) -> Foothold:
        stride, body, stance = self._stride, self._body, self._now.feet[self._stride.stance]
        ankle_m, facing = self._step.landing_m, stride.course.facing
        # It lands beside, before or behind the other foot, but not on it.
        local_m = (ankle_m - stance.ankle_m) / facing
        room_m = body.narrowest_m * _rounded(local_m.real / body.foot_m)
        if abs(local_m.imag) < room_m:
            ankle_m -= 1j * facing * (stride.outward * room_m + local_m.imag)
        height_m = stance.height_at_m(ankle_m + body.middle_m * facing)
        expected = Foothold(ankle_m, height_m, stance.slope)
        sight = self._now.sight
        if sight is None:
            return expected
        if self._share < _DECIDING:
            return seen_foothold(sight, body, expected, self._facing, None)
        seen = seen_foothold(sight, body, expected, self._facing, stride.landing)
        most_m = _FASTEST_RETHINK * body.leg_m * self._step.rate * TICK_S
        change_m = min(max(seen.height_m - stride.landing.height_m, -most_m), most_m)
        return seen._replace(height_m=stride.landing.height_m + change_m)

    def _lift_m(self) -> Curve:
        """Of the middle of the pads. A foot that is hardly rocked, or hurried, is lifted more."""
        stride, body, curves = self._stride, self._body, self._step.curves
        extra = _SHUFFLE_LIFT * max(1 - stride.rocking, 0)
        extra += _UPSET_LIFT * min(abs(stride.upset_m) / (3 * _UPSET * body.leg_m), 1)
        angle, half_m = math.tau * min(self._share, 1), extra * body.leg_m / 2
        rate = math.tau * self._step.rate / (1 - self._cycle.lift_off) * (self._share < 1)
        bell_m = (
            body.pad_m + half_m * (1 - math.cos(angle)),
            half_m * rate * math.sin(angle),
            half_m * rate**2 * math.cos(angle),
        )
        parts = zip(curves.lift_m, curves.rock_m, bell_m, strict=True)
        lifting = min(_LEAST_LIFT + stride.rocking, 1)
        return [lifting * lift + stride.rocking * rock + bell for lift, rock, bell in parts]

    def _leave(self, reach: Curve, lift_m: Curve, to_m: complex) -> LiftOff:
        stride, feet, (x, y, z) = self._stride, self._now.feet, self._sole[0].tolist()
        foot, stride.clearing_m, stride.dodge_m = feet[stride.swing], STILL, STILL
        ground_m = max(foot.height_at_m(complex(x, y)), stride.ground_m - self._body.leg_m / 2)
        way_m = (to_m - complex(x, y)) / max(1 - reach[0], _LEAST_WAY_LEFT)
        velocity_m_s = self._sole[1] - (reach[1] * way_m.real, reach[1] * way_m.imag, lift_m[1])
        above_m = z - ground_m - lift_m[0]
        return LiftOff(stride.phase, to_m - way_m, ground_m, foot.facing, above_m, velocity_m_s)

    def _forget(self, sole: Array, left: LiftOff) -> None:
        """Adds a cubic from how the sole left the ground to nothing."""
        lasting = max(min(_FORGETTING, _FORGOTTEN_BY - left.phase), _LEAST_FORGETTING)
        if (x := (self._stride.phase - left.phase) / lasting) < 1:
            rate = self._step.rate / lasting
            held = 1 + x * x * (2 * x - 3), 6 * x * (x - 1) * rate, (12 * x - 6) * rate**2
            flung = x * (1 - x) ** 2 / rate, (1 - x) * (1 - 3 * x), (6 * x - 4) * rate
            sole += np.array([held, flung]).T @ (left.above_m * UP, left.velocity_m_s)

    def _avoid(self, sole: Array, to_m: complex, ground_m: float) -> None:
        """Bends the path around the stance leg, and over whatever ground is ahead."""
        stride, body, now = self._stride, self._body, self._now
        (x, y, _), (x_s, y_s, _), _ = sole.tolist()
        outward = -1j * stride.course.facing * stride.outward
        soon_m = complex(x, y) + _DODGE_AHEAD_S * body.time_scale * complex(x_s, y_s)
        local_m = (soon_m - now.feet[stride.stance].ahead_m(body.middle_m)) / outward
        room_m = body.narrowest_m * _rounded(local_m.imag / (_DODGE_FEET * body.foot_m))
        wanted_m = min(max(room_m - local_m.real, 0), room_m) * (self._share < _DODGING_UNTIL)
        rate = min(_AVOIDING_RATE * self._step.rate, _FASTEST_AVOIDING_PER_S)
        stride.dodge_m = ease(stride.dodge_m, wanted_m, rate, TICK_S)
        if now.sight:
            here = Foothold(complex(x, y), ground_m, stride.landing.slope)
            clearing = self._share < _CLEARING_UNTIL
            wanted_m = _CLEARANCE_GAIN * obstacle_m(now.sight, body, here, to_m) if clearing else 0
            stride.clearing_m = ease(stride.clearing_m, wanted_m, rate, TICK_S)
        bends_m = zip(stride.dodge_m, stride.clearing_m, strict=True)
        sole += [(out * outward.real, out * outward.imag, up) for out, up in bends_m]


def _rounded(x: float) -> float:
    """The outline of a foot: 1 beside it, and 0 beyond x = ±1."""
    return math.sqrt(max(1 - x**4, 0))
