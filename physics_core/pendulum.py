"""Where and when the next foot lands, from the body seen as a pendulum over the stance foot.

The pendulum tells what SIMBICON's d and v will be at the landing, and what they would be in a
steady gait at the wanted speed. The feedback gains act on the differences.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from . import plane
from .cycle import Cycle
from .physique import Physique
from .stride import Foot, Stride
from .walk import GaitStyle

# Lengths are in leg lengths.
_CADENCE_POWER = 0.42
"""People's steps come quicker with this power of their speed (Grieve and Gear, 1966)."""
_SLOWEST_CADENCE = 0.78
_AHEAD, _BEHIND, _OUT, _IN = 0.3, 0.4, 0.2, 0.15
_QUICKEST_S, _SWING_S = 0.2, 0.26
_MOST_HASTE = 2.4
_FURTHEST = 0.58
_FURTHEST_ACROSS = 0.4
_ANKLE_SHARE, _TRUSTED = 0.7, 0.6
_ANKLE_GAIN_AT = 0.33
"""The velocity gain at which the ankle does that share of what it could."""
_BIAS = 0.02
_FULL_ROCK_RAD = 0.2


class Fall(NamedTuple):
    """The centre of mass, as the pendulum has it."""

    at_m: complex
    velocity_m_s: complex
    """Over the ground, with its turning counted as the speed that it will become."""
    height_m: float
    leaning_m: complex
    """How far the outside forces would have the pressure move to balance them."""
    to_come_m: complex
    """How far the rest of a push will move the capture point."""


class Step(NamedTuple):
    landing_m: complex
    """Of the ankle."""
    pressure_m: complex
    com_m: complex
    """At the landing."""
    handing_m: complex
    rate: float
    """Of the phase [1/s]."""
    haste: float
    upset_m: complex


class Pendulum:
    def __init__(self, gait: GaitStyle, body: Physique, cycle: Cycle) -> None:
        self._gait, self._body, self._cycle = gait, body, cycle
        self.middle_m = (body.heel_m + body.ball_m) / 2
        last, half_m = gait.states[-1], (body.ball_m - body.heel_m) / 2
        self._first_m = -0.35 * half_m * min(max(last.swing_ankle_rad / _FULL_ROCK_RAD, -1), 1)
        self._last_m = -1.5 * half_m * min(max(last.stance_ankle_rad / _FULL_ROCK_RAD, -1), 0.7)
        """Where the pressure starts and ends, from the middle of the sole."""

    def rate_s(self, height_m: float) -> float:
        """Of the capture point's divergence, while it stands."""
        return math.sqrt(self._body.gravity_m_s2 / height_m)

    def step_s(self, speed_m_s: float) -> float:
        share = speed_m_s / (self._gait.speed_m_s * self._body.speed_scale)
        return self._cycle.seconds / max(share**_CADENCE_POWER, _SLOWEST_CADENCE)

    def width_m(self, stride: Stride) -> float:
        body = self._body
        walking_m = max(self._gait.step_width * body.leg_m, body.narrowest_m)
        return body.stance_m + min(2 * stride.vigour[0], 1) * (walking_m - body.stance_m)

    def plan(
        self, stride: Stride, feet: list[Foot], fall: Fall, facing: complex, balance: float
    ) -> Step:
        gait, body, course, foot = self._gait, self._body, stride.course, feet[stride.stance]
        step_s, rocking = self.step_s(course.speed_m_s), min(stride.vigour[0], 1)
        flight = gait.flight * stride.moving[0]
        stance_s, flight_s = (1 - flight) * step_s, flight * step_s
        rate = self.rate_s(fall.height_m * (1 - flight))

        # The pressure rolls along the sole, which is a still pivot to one who moves with it.
        roll_m = rocking * (self._last_m - self._first_m)
        handover = self._cycle.lift_off / 2
        rolled = min(max((stride.phase - handover) / (1 - flight), 0), 1)
        along_m = self.middle_m + rocking * self._first_m
        pivot_m = foot.ankle_m + (along_m + rolled * roll_m) * foot.facing
        rolling_m_s = roll_m / stance_s * foot.facing

        # The steady gait, at the moment when the weight changes feet.
        tanh, outward = math.tanh(rate * stance_s / 2), -1j * facing * stride.outward
        onward_m_s = course.velocity_m_s * step_s - roll_m * facing - rolling_m_s * flight_s
        onward_m_s /= 2 * tanh / rate + flight_s
        across_m_s = outward * self.width_m(stride) / (2 / tanh / rate + flight_s)
        steady_m, steady_m_s = (
            (onward_m_s * tanh + across_m_s / tanh) / rate,
            onward_m_s + across_m_s,
        )

        away_m = fall.at_m - pivot_m + fall.leaning_m
        moving_m_s = fall.velocity_m_s - rolling_m_s + rate * fall.to_come_m
        left_s = (max(1 - flight - stride.phase, 0) + handover) * step_s
        shared_m = 0j
        if (sharing := self._cycle.lift_off - stride.phase) > 0:  # the other foot still pushes
            other = feet[stride.swing]
            behind_m = other.ankle_m + (self.middle_m + rocking * self._last_m) * other.facing
            shared_m = (behind_m - pivot_m) * min(sharing / self._cycle.lift_off, 1)
            moving_m_s -= rate**2 * shared_m * (sharing - min(stride.phase, 0)) * step_s / 2
        late_s = max(left_s, 0.02 * body.time_scale)
        missed_m_s = _swung(away_m, moving_m_s, rate, left_s)[1] - steady_m_s
        share = _ANKLE_SHARE * balance * min(gait.velocity_gain / _ANKLE_GAIN_AT, 1)
        shift_m = share * missed_m_s / (rate * math.sinh(rate * max(left_s, 0.5 * stance_s)))
        shift_m = self._on_sole(foot, pivot_m + shift_m) - pivot_m
        away_m -= _TRUSTED * shift_m

        capture_m = (away_m + moving_m_s / rate) * math.exp(rate * left_s)
        usual_m = steady_m + steady_m_s / rate
        haste = self._haste(stride, (capture_m - usual_m) / facing, rate, late_s, step_s, feet)
        ending_m, ending_m_s = _swung(away_m, moving_m_s, rate, left_s / haste)
        flying_s = min(flight_s, max(1 - stride.phase, 0) * step_s) / haste
        com_m = (
            pivot_m + _TRUSTED * shift_m - fall.leaning_m + ending_m + rolling_m_s * left_s / haste
        )
        com_m += (ending_m_s + rolling_m_s) * flying_s

        scale = balance * body.leg_m / body.scale
        feedback_m = gait.position_gain * (ending_m - steady_m) / 1
        feedback_m += gait.velocity_gain * body.time_scale * (ending_m_s - steady_m_s)
        ahead_m = steady_m + scale * feedback_m + fall.leaning_m - along_m * facing
        ahead_m -= _BIAS * course.velocity_m_s * body.time_scale
        ahead_m = plane.clamp(ahead_m, _FURTHEST * body.leg_m)
        across_m = plane.dot(ahead_m, outward)
        ahead_m += outward * max(-_FURTHEST_ACROSS * body.leg_m - across_m, 0)
        upset_m = (ending_m_s - steady_m_s) / rate
        return Step(
            com_m + ahead_m,
            pivot_m + shift_m + shared_m,
            com_m,
            ending_m_s * handover * step_s,
            haste / step_s,
            haste,
            upset_m,
        )

    def _haste(self, stride, error_m, rate, left_s, step_s, feet) -> float:
        """An error grows until the landing, so a large one is cut short, if the foot can make it."""
        body = self._body
        if stride.phase > 0.8:
            return stride.haste
        ahead, out = error_m.real / body.leg_m, -error_m.imag * stride.outward / body.leg_m
        excess = math.hypot(
            ahead / (_AHEAD if ahead > 0 else _BEHIND), out / (_OUT if out > 0 else _IN)
        )
        haste = left_s / max(left_s - math.log(max(excess, 1)) / rate, 1e-3)
        if stride.left_at is not None:
            way_m = abs(stride.landing_m - complex(*stride.left_at[0, :2]))
            least_s = body.time_scale * max(_QUICKEST_S, _SWING_S * math.sqrt(way_m / body.leg_m))
            haste = min(haste, max(step_s * (1 - self._cycle.lift_off) / least_s, 1))
        return stride.haste + 0.35 * (min(haste, _MOST_HASTE) - stride.haste)

    def _on_sole(self, foot: Foot, point_m: complex) -> complex:
        body, local_m = self._body, (point_m - foot.ankle_m) / foot.facing
        back_m = body.ball_m if foot.pitch_rad < -0.06 else 0.8 * body.heel_m
        along_m = min(max(local_m.real, back_m), body.ball_m + 0.7 * body.toes_m)
        side_m = 0.65 * body.half_sole_m
        return (
            foot.ankle_m + complex(along_m, min(max(local_m.imag, -side_m), side_m)) * foot.facing
        )


def _swung(
    away_m: complex, moving_m_s: complex, rate: float, seconds: float
) -> tuple[complex, complex]:
    cosh, sinh = math.cosh(rate * seconds), math.sinh(rate * seconds)
    return away_m * cosh + moving_m_s * sinh / rate, away_m * rate * sinh + moving_m_s * cosh
