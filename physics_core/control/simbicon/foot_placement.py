"""Foot placement: where and when the swing foot lands, from a linear inverted pendulum.

The pendulum tells what SIMBICON's d and v will be at the landing, and what they would be in a
steady gait at the wanted speed. The feedback gains act on the differences.
"""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

from ...maths import plane
from ..legs.dimensions import Physique
from ..legs.sensing import LegSituation, SensedFoot
from .gait_cycle import Curves, Cycle
from .state import Stride


class _Timing(NamedTuple):
    """Step timing: a landing that would be beyond these margins comes sooner instead."""

    ahead_legs: float = 0.2
    behind_legs: float = 0.4
    out_legs: float = 0.2
    in_legs: float = 0.1
    in_on_a_bend_legs: float = 0.2
    """Hurried steps are too short to cross over, so on a bend they would shuffle ever wider."""
    bend_rad_s: float = 0.3
    quickest_s: float = 0.17
    leg_long_s: float = 0.21
    """The least time of any swing, and of one that is a leg long."""
    most_haste: float = 2.4
    share_per_tick: float = 0.35
    settled_phase: float = 0.8


class _Ankle(NamedTuple):
    """Ankle strategy: the centre of pressure moves within the stance sole to mend an error."""

    mended: float = 0.7
    trusted: float = 0.6
    """How much of an error it tries to mend, and how much of that the landing counts on."""
    full_gain: float = 0.32
    """With a lower velocity gain than this, it does less."""
    usable: tuple[float, float, float] = 0.8, 0.7, 0.65
    """Shares of the heel's length, of the toes' and of the sole's width."""
    heel_off_rad: float = -0.06


_TIMING, _ANKLE = _Timing(), _Ankle()
_FURTHEST_LEGS, _FURTHEST_AHEAD_LEGS, _FURTHEST_ACROSS_LEGS = 0.52, 0.42, 0.4
_STRIKE_LOSS_S = 0.02
"""A walking foot lands this much sooner along the way, to make up what its strike costs."""
_LEARNED_PER_STEP, _MOST_HABIT_LEGS, _LEAST_GROWTH, _MOST_GROWTH = 0.3, 0.12, 2, 3
_HARMLESS_SLOWING = 0.7
_FULL_ROCK_RAD, _MOST_BACKWARD_ROCK, _HEEL_ROLL, _TOE_ROLL = 0.2, 0.7, 0.35, 1.5
"""At a full rock the pressure starts and ends so many half soles from the middle."""


class PendulumState(NamedTuple):
    """The centre of mass from its pivot: SIMBICON's d and v."""

    d_m: complex
    v_m_s: complex

    def after(self, seconds: float, rate: float) -> PendulumState:
        cosh, sinh = math.cosh(rate * seconds), math.sinh(rate * seconds)
        d_m, v_m_s = self
        return PendulumState(d_m * cosh + v_m_s * sinh / rate, d_m * rate * sinh + v_m_s * cosh)


class StepPlan(NamedTuple):
    """The rest of this step, as planned on one tick."""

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
    curves: Curves


class FootPlacement:
    def __init__(self, cycle: Cycle, body: Physique) -> None:
        self.cycle, self._body, last = cycle, body, cycle.gait.states[-1]
        half_m = body.rocking**2 * (body.ball_m - body.heel_m) / 2
        striking = min(max(last.swing_ankle_rad / _FULL_ROCK_RAD, -1), 1)
        leaving = min(max(last.stance_ankle_rad / _FULL_ROCK_RAD, -1), _MOST_BACKWARD_ROCK)
        self._first_m, self._last_m = -_HEEL_ROLL * half_m * striking, -_TOE_ROLL * half_m * leaving
        """Where the pressure starts and ends, from the middle of the sole."""

    def plan(self, stride: Stride, now: LegSituation) -> StepPlan:
        cycle, body, com, foot = self.cycle, self._body, now.com, now.feet[stride.stance]
        step_s, rocking = cycle.step_s(stride.course.speed_m_s), min(stride.rocking, 1)
        flight = cycle.gait.flight * math.sqrt(body.springiness)
        stance_s, rate = (1 - flight) * step_s, com.rate / math.sqrt(1 - flight)

        # The pressure rolls along the sole, which is a still pivot to one who moves with it.
        # The weight changes feet halfway through the time on both.
        roll_m, handover = rocking * (self._last_m - self._first_m), cycle.lift_off / 2
        rolled = min(max((stride.phase - handover) / (1 - flight), 0), 1)
        first_m = body.middle_m + rocking * self._first_m
        pivot_m = foot.ahead_m(first_m + rolled * roll_m)
        rolling_m_s = roll_m / stance_s * foot.facing
        # Seen from a frame that follows the turn, there is one more force to lean against.
        turning_m_s2 = 1j * stride.course.turning_rad_s * stride.course.velocity_m_s
        leaning_m = com.leaning_m - turning_m_s2 / com.rate**2
        sway = PendulumState(com.at_m - pivot_m + leaning_m, com.velocity_m_s - rolling_m_s)
        left_s = (max(1 - flight - stride.phase, 0) + handover) * step_s
        shared_m = 0j
        if (sharing := cycle.lift_off - stride.phase) > 0 < cycle.lift_off:
            behind_m = now.feet[stride.swing].ahead_m(first_m + roll_m) - pivot_m
            shared_m = behind_m * min(sharing / cycle.lift_off, 1)
            pushing_s = (sharing - min(stride.phase, 0)) * step_s / 2
            sway = sway._replace(v_m_s=sway.v_m_s - rate**2 * shared_m * pushing_s)

        steady = self._steady(stride, rate, stance_s, flight * step_s, roll_m)
        missed_m_s = sway.after(left_s, rate).v_m_s - steady.v_m_s
        keenness = min(cycle.gait.velocity_gain / _ANKLE.full_gain, 1)
        share = _ANKLE.mended * now.cue.balance * keenness
        shift_m = share * missed_m_s / (rate * math.sinh(rate * max(left_s, stance_s / 2)))
        shift_m = self._on_sole(foot, pivot_m + shift_m) - pivot_m
        sway = sway._replace(d_m=sway.d_m - _ANKLE.trusted * shift_m)

        late = sway.after(left_s, rate)
        error_m = late.d_m - steady.d_m + (late.v_m_s - steady.v_m_s) / rate
        peril_m = now.cue.balance * _perilous_m(error_m, stride, rate)
        haste = self._haste(stride, peril_m, rate, left_s, step_s)
        ending = sway.after(left_s / haste, rate)
        flying_s = min(flight, max(1 - stride.phase, 0)) * step_s / haste
        com_m = com.at_m + ending.d_m - sway.d_m + rolling_m_s * left_s / haste
        com_m += (ending.v_m_s + rolling_m_s) * flying_s
        com_m += turning_m_s2 * (left_s / haste) ** 2 / 2
        turn_rad = stride.course.turning_rad_s * (left_s / haste + flying_s)
        facing = stride.course.facing * cmath.rect(1, turn_rad)
        ahead_m = self._ahead_m(stride, ending, steady, now.cue.balance)
        # What it plans against its own travel turns with it; what it does about a fall does not.
        travel_m = steady.d_m + leaning_m - com.leaning_m
        ahead_m += leaning_m + (facing / stride.course.facing - 1) * travel_m
        missed_m = (ending.v_m_s - steady.v_m_s) / rate
        return StepPlan(
            com_m + self._reachable_m(stride, ahead_m - first_m * facing),
            pivot_m + shift_m + shared_m,
            com_m - ending.v_m_s * handover * step_s,
            facing * cmath.rect(1, stride.course.turning_rad_s * stance_s / 3),
            haste / step_s,
            haste,
            flight,
            missed_m,
            _perilous_m(missed_m, stride, rate),
            cycle.at(stride.phase, haste / step_s),
        )

    def learned_m(self, stride: Stride, rate: float) -> complex:
        """The stride's habit, less part of the misplacement that left this step's speed wrong."""
        stance_s = (1 - self.cycle.gait.flight) * self.cycle.step_s(stride.course.speed_m_s)
        growth = min(max(math.sinh(rate * stance_s), _LEAST_GROWTH), _MOST_GROWTH)
        local_m = stride.missed_m / stride.course.facing
        error_m = complex(local_m.real, local_m.imag * stride.outward / 2) / growth
        habit_m = stride.habit_m + _LEARNED_PER_STEP * error_m
        return plane.clamp(habit_m, _MOST_HABIT_LEGS * self._body.leg_m)

    def _steady(
        self, stride: Stride, rate: float, stance_s: float, flight_s: float, roll_m: float
    ) -> PendulumState:
        """How each step of a gait at the wanted velocity ends."""
        body, facing, step_s = self._body, stride.course.facing, stance_s + flight_s
        walking_m = max(self.cycle.gait.step_width * body.leg_m, body.narrowest_m)
        width_m = body.stance_m + min(2 * stride.rocking, 1) * (walking_m - body.stance_m)
        tanh = math.tanh(rate * stance_s / 2)
        onward_m = (stride.course.velocity_m_s - roll_m / stance_s * facing) * step_s
        onward_m_s = onward_m / (2 * tanh / rate + flight_s)
        across_m_s = -1j * facing * stride.outward * width_m / (2 / tanh / rate + flight_s)
        d_m = (onward_m_s * tanh + across_m_s / tanh) / rate
        return PendulumState(d_m, onward_m_s + across_m_s)

    def _ahead_m(
        self, stride: Stride, ending: PendulumState, steady: PendulumState, balance: float
    ) -> complex:
        """From the centre of mass to the next pivot."""
        gait, body, course = self.cycle.gait, self._body, stride.course
        swing_rad = gait.position_gain * (ending.d_m - steady.d_m) / body.scale
        swing_rad += gait.velocity_gain * (ending.v_m_s - steady.v_m_s) / body.speed_scale
        learned_m = stride.habit_m
        habit_m = complex(learned_m.real * stride.rocking, -learned_m.imag * stride.outward)
        lost_m = _STRIKE_LOSS_S * body.time_scale * course.velocity_m_s * (not gait.flight)
        return steady.d_m + balance * body.leg_m * swing_rad + habit_m * course.facing - lost_m

    def _reachable_m(self, stride: Stride, ahead_m: complex) -> complex:
        leg_m, facing, inward = self._body.leg_m, stride.course.facing, stride.outward
        local = plane.clamp(ahead_m / facing / leg_m, _FURTHEST_LEGS)
        across = inward * min(inward * local.imag, _FURTHEST_ACROSS_LEGS)
        return complex(min(local.real, _FURTHEST_AHEAD_LEGS), across) * facing * leg_m

    def _haste(
        self, stride: Stride, error_m: complex, rate: float, left_s: float, step_s: float
    ) -> float:
        """An error grows until the landing, so a large one is cut short if the foot can make it."""
        body = self._body
        if stride.phase > _TIMING.settled_phase or left_s == 0:
            return stride.haste
        error = error_m / stride.course.facing / body.leg_m
        ahead, out = error.real, -error.imag * stride.outward
        ahead /= _TIMING.ahead_legs if ahead > 0 else _TIMING.behind_legs
        turning = min(abs(stride.course.turning_rad_s) * body.time_scale / _TIMING.bend_rad_s, 1)
        inward = _TIMING.in_legs + turning * (_TIMING.in_on_a_bend_legs - _TIMING.in_legs)
        excess = math.hypot(ahead, out / (_TIMING.out_legs if out > 0 else inward))
        haste = left_s / max(left_s - math.log(max(excess, 1)) / rate, left_s / _TIMING.most_haste)
        if stride.lift_off:
            way = abs(stride.landing.ankle_m - stride.lift_off.at_m) / body.leg_m
            least_s = body.time_scale * max(_TIMING.quickest_s, _TIMING.leg_long_s * math.sqrt(way))
            haste = min(haste, max(step_s * (1 - self.cycle.lift_off) / least_s, 1))
        return stride.haste + _TIMING.share_per_tick * (haste - stride.haste)

    def _on_sole(self, foot: SensedFoot, point_m: complex) -> complex:
        body, local_m = self._body, (point_m - foot.ankle_m) / foot.facing
        heel, toes, side = _ANKLE.usable
        back_m = body.ball_m if foot.pitch_rad < _ANKLE.heel_off_rad else heel * body.heel_m
        along_m = min(max(local_m.real, back_m), body.ball_m + toes * body.rocking**2 * body.toes_m)
        across_m = min(max(local_m.imag, -side * body.half_sole_m), side * body.half_sole_m)
        return foot.ankle_m + complex(along_m, across_m) * foot.facing


def _perilous_m(error_m: complex, stride: Stride, rate: float) -> complex:
    """An error of the capture point, less any that only means going slower than it would like."""
    usual_m = stride.course.velocity_m_s / rate
    slower = -plane.dot(error_m, usual_m) / (abs(usual_m) ** 2 + 1e-9)
    return error_m + min(max(slower, 0), _HARMLESS_SLOWING) * usual_m
