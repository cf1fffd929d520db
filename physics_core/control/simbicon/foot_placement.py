"""Where and when the next foot lands, from the body seen as a pendulum over the stance foot.

The pendulum tells what SIMBICON's d and v will be at the landing, and what they would be in a
steady gait at the wanted speed. The feedback gains act on the differences.
"""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

from ...maths import plane
from .dimensions import Physique
from .gait_cycle import Cycle
from .sensing import SensedFoot, WalkerSituation
from .state import Stride

# Lengths are in leg lengths.
_AHEAD, _BEHIND, _OUT, _IN = 0.2, 0.4, 0.2, 0.1
"""A landing that would be further than this from its usual place comes sooner instead."""
_IN_ON_A_BEND, _BEND_RAD_S = 0.2, 0.3
"""Hurried steps are too short to cross over, so on a bend they would shuffle ever wider."""
_QUICKEST_S, _SWING_S = 0.17, 0.21
"""The least time of any swing, and of one that is a leg long."""
_MOST_HASTE, _HASTENING, _SETTLED_PHASE = 2.4, 0.35, 0.8
_FURTHEST, _FURTHEST_AHEAD, _FURTHEST_ACROSS = 0.52, 0.42, 0.4
_ANKLE_SHARE, _ANKLE_TRUSTED = 0.7, 0.6
"""How much of an error the ankle tries to mend, and how much of that the landing counts on."""
_ANKLE_GAIN_AT = 0.32
"""With a lower velocity gain than this, the ankle does less."""
_STRIKE_LOSS_S = 0.02
"""A walking foot lands this much sooner along the way, to make up what its strike costs."""
_LEARNING, _MOST_HABIT = 0.3, 0.12
_SLOWER = 0.7
_FULL_ROCK_RAD = 0.2


class Swaying(NamedTuple):
    """The centre of mass from its pivot: SIMBICON's d and v."""

    d_m: complex
    v_m_s: complex

    def after(self, seconds: float, rate: float) -> Swaying:
        cosh, sinh = math.cosh(rate * seconds), math.sinh(rate * seconds)
        d_m, v_m_s = self
        return Swaying(d_m * cosh + v_m_s * sinh / rate, d_m * rate * sinh + v_m_s * cosh)


class Step(NamedTuple):
    landing_m: complex
    """Of the ankle."""
    pressure_m: complex
    """Where the ground is to push now."""
    com_m: complex
    """At the landing."""
    facing: complex
    """For the foot to land with."""
    rate: float
    """Of the phase [1/s]."""
    haste: float
    flight: float
    missed_m: complex
    upset_m: complex


class Pendulum:
    def __init__(self, cycle: Cycle, body: Physique) -> None:
        self.cycle, self._body, last = cycle, body, cycle.gait.states[-1]
        half_m = body.rocking**2 * (body.ball_m - body.heel_m) / 2
        striking = min(max(last.swing_ankle_rad / _FULL_ROCK_RAD, -1), 1)
        leaving = min(max(last.stance_ankle_rad / _FULL_ROCK_RAD, -1), 0.7)
        self._first_m, self._last_m = -0.35 * half_m * striking, -1.5 * half_m * leaving
        """Where the pressure starts and ends, from the middle of the sole."""

    def plan(self, stride: Stride, now: WalkerSituation) -> Step:
        cycle, body, fall, foot = self.cycle, self._body, now.fall, now.feet[stride.stance]
        step_s, rocking = cycle.step_s(stride.course.speed_m_s), min(stride.rocking, 1)
        flight = cycle.gait.flight * math.sqrt(body.springiness)
        stance_s, rate = (1 - flight) * step_s, fall.rate / math.sqrt(1 - flight)

        # The pressure rolls along the sole, which is a still pivot to one who moves with it.
        # The weight changes feet halfway through the time on both.
        roll_m, handover = rocking * (self._last_m - self._first_m), cycle.lift_off / 2
        rolled = min(max((stride.phase - handover) / (1 - flight), 0), 1)
        first_m = body.middle_m + rocking * self._first_m
        pivot_m = foot.ahead_m(first_m + rolled * roll_m)
        rolling_m_s = roll_m / stance_s * foot.facing
        # Seen from a frame that follows the turn, there is one more force to lean against.
        turning_m_s2 = 1j * stride.course.turning_rad_s * stride.course.velocity_m_s
        leaning_m = fall.leaning_m - turning_m_s2 / fall.rate**2
        sway = Swaying(fall.at_m - pivot_m + leaning_m, fall.velocity_m_s - rolling_m_s)
        left_s = (max(1 - flight - stride.phase, 0) + handover) * step_s
        shared_m = 0j
        if (sharing := cycle.lift_off - stride.phase) > 0 < cycle.lift_off:
            behind_m = now.feet[stride.swing].ahead_m(first_m + roll_m) - pivot_m
            shared_m = behind_m * min(sharing / cycle.lift_off, 1)
            pushing_s = (sharing - min(stride.phase, 0)) * step_s / 2
            sway = sway._replace(v_m_s=sway.v_m_s - rate**2 * shared_m * pushing_s)

        steady = self._steady(stride, rate, stance_s, flight * step_s, roll_m)
        missed_m_s = sway.after(left_s, rate).v_m_s - steady.v_m_s
        share = _ANKLE_SHARE * now.cue.balance * min(cycle.gait.velocity_gain / _ANKLE_GAIN_AT, 1)
        shift_m = share * missed_m_s / (rate * math.sinh(rate * max(left_s, stance_s / 2)))
        shift_m = self._on_sole(foot, pivot_m + shift_m) - pivot_m
        sway = sway._replace(d_m=sway.d_m - _ANKLE_TRUSTED * shift_m)

        late = sway.after(left_s, rate)
        error_m = late.d_m - steady.d_m + (late.v_m_s - steady.v_m_s) / rate
        haste = self._haste(
            stride, now.cue.balance * _perilous_m(error_m, stride, rate), rate, left_s, step_s
        )
        ending = sway.after(left_s / haste, rate)
        flying_s = min(flight, max(1 - stride.phase, 0)) * step_s / haste
        com_m = fall.at_m + ending.d_m - sway.d_m + rolling_m_s * left_s / haste
        com_m += (ending.v_m_s + rolling_m_s) * flying_s
        com_m += turning_m_s2 * (left_s / haste) ** 2 / 2
        facing = stride.course.facing * cmath.rect(
            1, stride.course.turning_rad_s * (left_s / haste + flying_s)
        )
        ahead_m = self._ahead_m(stride, ending, steady, now.cue.balance)
        # What it plans against its own travel turns with it; what it does about a fall does not.
        ahead_m += leaning_m + (facing / stride.course.facing - 1) * (
            steady.d_m + leaning_m - fall.leaning_m
        )
        missed_m = (ending.v_m_s - steady.v_m_s) / rate
        return Step(
            com_m + self._reachable_m(stride, ahead_m - first_m * facing),
            pivot_m + shift_m + shared_m,
            com_m - ending.v_m_s * handover * step_s,
            facing * cmath.rect(1, stride.course.turning_rad_s * stance_s / 3),
            haste / step_s,
            haste,
            flight,
            missed_m,
            _perilous_m(missed_m, stride, rate),
        )

    def learned_m(self, stride: Stride, rate: float) -> complex:
        """The stride's habit, less part of the misplacement that left this step's speed wrong."""
        stance_s = (1 - self.cycle.gait.flight) * self.cycle.step_s(stride.course.speed_m_s)
        growth = min(max(math.sinh(rate * stance_s), 2), 3)
        local_m = stride.missed_m / stride.course.facing
        error_m = complex(local_m.real, local_m.imag * stride.outward / 2) / growth
        return plane.clamp(stride.habit_m + _LEARNING * error_m, _MOST_HABIT * self._body.leg_m)

    def _steady(
        self, stride: Stride, rate: float, stance_s: float, flight_s: float, roll_m: float
    ) -> Swaying:
        """How each step of a gait at the wanted velocity ends."""
        body, facing, step_s = self._body, stride.course.facing, stance_s + flight_s
        walking_m = max(self.cycle.gait.step_width * body.leg_m, body.narrowest_m)
        width_m = body.stance_m + min(2 * stride.rocking, 1) * (walking_m - body.stance_m)
        tanh = math.tanh(rate * stance_s / 2)
        onward_m = (stride.course.velocity_m_s - roll_m / stance_s * facing) * step_s
        onward_m_s = onward_m / (2 * tanh / rate + flight_s)
        across_m_s = -1j * facing * stride.outward * width_m / (2 / tanh / rate + flight_s)
        return Swaying((onward_m_s * tanh + across_m_s / tanh) / rate, onward_m_s + across_m_s)

    def _ahead_m(self, stride: Stride, ending: Swaying, steady: Swaying, balance: float) -> complex:
        """From the centre of mass to the next pivot."""
        gait, body, course = self.cycle.gait, self._body, stride.course
        swing_rad = gait.position_gain * (ending.d_m - steady.d_m) / body.scale
        swing_rad += gait.velocity_gain * (ending.v_m_s - steady.v_m_s) / body.speed_scale
        habit_m = complex(
            stride.habit_m.real * stride.rocking, -stride.habit_m.imag * stride.outward
        )
        lost_m = _STRIKE_LOSS_S * body.time_scale * course.velocity_m_s * (not gait.flight)
        return steady.d_m + balance * body.leg_m * swing_rad + habit_m * course.facing - lost_m

    def _reachable_m(self, stride: Stride, ahead_m: complex) -> complex:
        leg_m, facing, inward = self._body.leg_m, stride.course.facing, stride.outward
        local = plane.clamp(ahead_m / facing / leg_m, _FURTHEST)
        across = inward * min(inward * local.imag, _FURTHEST_ACROSS)
        return complex(min(local.real, _FURTHEST_AHEAD), across) * facing * leg_m

    def _haste(
        self, stride: Stride, error_m: complex, rate: float, left_s: float, step_s: float
    ) -> float:
        """An error grows until the landing, so a large one is cut short if the foot can make it."""
        body = self._body
        if stride.phase > _SETTLED_PHASE or left_s == 0:
            return stride.haste
        error = error_m / stride.course.facing / body.leg_m
        ahead, out = error.real, -error.imag * stride.outward
        ahead /= _AHEAD if ahead > 0 else _BEHIND
        turning = min(abs(stride.course.turning_rad_s) * body.time_scale / _BEND_RAD_S, 1)
        inward = _IN + turning * (_IN_ON_A_BEND - _IN)
        excess = math.hypot(ahead, out / (_OUT if out > 0 else inward))
        haste = left_s / max(left_s - math.log(max(excess, 1)) / rate, left_s / _MOST_HASTE)
        if stride.lift_off:
            way = abs(stride.landing.ankle_m - stride.lift_off.at_m) / body.leg_m
            least_s = body.time_scale * max(_QUICKEST_S, _SWING_S * math.sqrt(way))
            haste = min(haste, max(step_s * (1 - self.cycle.lift_off) / least_s, 1))
        return stride.haste + _HASTENING * (haste - stride.haste)

    def _on_sole(self, foot: SensedFoot, point_m: complex) -> complex:
        body, local_m = self._body, (point_m - foot.ankle_m) / foot.facing
        back_m = body.ball_m if foot.pitch_rad < -0.06 else 0.8 * body.heel_m
        along_m = min(max(local_m.real, back_m), body.ball_m + 0.7 * body.rocking**2 * body.toes_m)
        side_m = 0.65 * body.half_sole_m
        return (
            foot.ankle_m + complex(along_m, min(max(local_m.imag, -side_m), side_m)) * foot.facing
        )


def _perilous_m(error_m: complex, stride: Stride, rate: float) -> complex:
    """An error of the capture point, less any that only means going slower than it would like."""
    usual_m = stride.course.velocity_m_s / rate
    slower = -plane.dot(error_m, usual_m) / (abs(usual_m) ** 2 + 1e-9)
    return error_m + min(max(slower, 0), _SLOWER) * usual_m
