"""The PD servos that a policy aims. Each eases an offset from the clip toward its target."""

from __future__ import annotations

import math
from typing import NamedTuple

from ...maths.plane import clamp
from ...maths.signals import Eased, ease
from ...policy_spaces import STEPS, Targets
from ...reference.step_sequence import Footfalls
from ...shot import TICK_S
from ..tracker.clip_steps import CAPTURE_GAIN, may_step
from ..tracker.gait import Feeling, Foot, Gait, NewStep

FOOT_RATE = 18.0
"""Of a critically damped spring [1/s], as are the other rates."""
_LIFT_RATE, _POSE_RATE, _TURN_RATE, _UNWINDING_RATE = 30.0, 14.0, 8.0, 10.0
_HARDEST_M_S2 = 130.0
_UNSTICKING_S = 0.05
"""A foot gathers speed over this long, so that it is off the floor first."""
_STEP_S, _STEP_LIFT_M = 0.3, 0.07
STEADY = 0.15
"""Less haste than this is none, so that an undisturbed take keeps its source's time."""
_REST: Eased = (0.0, 0.0, 0.0)


class Bend(NamedTuple):
    """Where the servos of the trunk and the arms have got to."""

    rise: Eased = _REST
    pitch: Eased = _REST
    roll: Eased = _REST
    """These two are about the terrain's X and Y."""
    twist: Eased = _REST
    arms_out: Eased = _REST
    turning_rad_s: float = 0.0
    feet_rad: tuple[float, ...] = (0.0, 0.0)
    """How far each foot has been left behind by the turning."""

    def next(self, targets: Targets, feet: list[Foot], steered: bool) -> Bend:
        turning, feet_rad = self.turning_rad_s, self.feet_rad
        if steered:
            turning += _TURN_RATE * TICK_S * (targets.turning_rad_s - turning)
            feet_rad = tuple(
                behind - TICK_S * (_UNWINDING_RATE * behind if foot.swinging else turning)
                for behind, foot in zip(feet_rad, feet, strict=True)
            )
        return Bend(
            ease(self.rise, targets.rise_m, _POSE_RATE, TICK_S),
            ease(self.pitch, targets.lean_rad.real, _POSE_RATE, TICK_S),
            ease(self.roll, targets.lean_rad.imag, _POSE_RATE, TICK_S),
            ease(self.twist, targets.twist_rad, _POSE_RATE, TICK_S),
            ease(self.arms_out, targets.arms_out_rad, _POSE_RATE, TICK_S),
            turning,
            feet_rad,
        )


def pressure_m(gait: Gait, footfalls: Footfalls, feeling: Feeling, centre_m: complex) -> complex:
    """The centre of pressure that a PD law on the centre of mass asks for, less the clip's."""
    base_m = gait.base_m(footfalls)
    return base_m + CAPTURE_GAIN * (feeling.capture_error_m - base_m - centre_m)


def hasten(gait: Gait, haste: float) -> None:
    gait.wanted_pace *= math.exp(haste - min(max(haste, -STEADY), STEADY))


def move_feet(gait: Gait, footfalls: Footfalls, feeling: Feeling, targets: Targets) -> None:
    """Starts a step if one is asked for, and takes each swinging foot a tick toward its target."""
    side = int(targets.feet[1].step > targets.feet[0].step)
    if targets.feet[side].step > STEPS and may_step(gait, footfalls):
        gait.step = NewStep(side, _STEP_S * footfalls.size**0.5)
        gait.feet[side] = gait.feet[side]._replace(
            swinging=True, left_m=gait.sole_m(footfalls, side)
        )
    for side, (place_m, lift_m, _) in enumerate(targets.feet):
        if gait.feet[side].swinging:
            gait.aim(footfalls, feeling, side, feeling.com_error_m + place_m)
            gait.feet[side] = _swung(gait, footfalls, side, max(lift_m, 0.0))
    if step := gait.step:
        left_s = step.duration_s - step.elapsed_s
        gait.wanted_pace = min(gait.wanted_pace, footfalls.both_down_s(gait.tick) / (left_s + 0.25))
        gait.step = step._replace(elapsed_s=step.elapsed_s + TICK_S)


def swung_s(gait: Gait, footfalls: Footfalls, side: int) -> float:
    if gait.step and gait.step.side == side:
        return gait.step.elapsed_s
    return (gait.clock - footfalls.lift[side][gait.tick]) * TICK_S / gait.pace


def _swung(gait: Gait, footfalls: Footfalls, side: int, lift_m: float) -> Foot:
    foot = gait.feet[side]
    push = FOOT_RATE * (FOOT_RATE * (foot.landing_m - foot.offset_m) - 2 * foot.offset_m_s)
    push = clamp(push, _HARDEST_M_S2 * min(swung_s(gait, footfalls, side) / _UNSTICKING_S, 1.0))
    velocity = foot.offset_m_s + push * TICK_S
    if gait.step:
        lift_m += _STEP_LIFT_M * footfalls.size
    # The spring lags by this long, so its goal is read as far ahead.
    lift_m *= math.sin(math.pi * gait.swing_share(footfalls, side, 2 / _LIFT_RATE))
    lift = ease(foot.lift, lift_m, _LIFT_RATE, TICK_S)
    offset = foot.offset_m + velocity * TICK_S
    return Foot(True, offset, velocity, push, foot.landing_m, lift, foot.left_m)
