"""Steps that a standing clip never had: to catch a fall, then to get its stance back."""

from __future__ import annotations

import math
from typing import NamedTuple

from ...maths import plane
from ...reference.step_sequence import Footfalls
from ...shot import TICK_S
from .state import ANKLE_M, COMMITTED_S, HIP_M, REACH_M, TRANSFER_S, Feeling, Gait, NewStep, Stance
from .swing_trajectory import swing

_CATCHING_S = (0.27, 0.35)
_TIDYING_S = 0.42
_LIFT_M = 0.07
_BEYOND_CAPTURE_M = 0.04
_CROSSING_COST_M, _SAME_FOOT_COST_M = 0.1, 0.15
_FASTEST_FOOT_M_S = 2.8
_AWKWARD_M = 0.09
"""A stance this far from the clip's, or from its path, is worth a step."""
_STRIDE_HOME_M = 0.3


class _Placement(NamedTuple):
    landing_m: complex
    short_m: float
    """How far that is from catching the body."""
    urgency: float
    """0 when the foot can go where the clip has it, 1 when it must catch a fall."""
    capture_m: complex
    """Where the capture point would have to be now for there to be no urgency."""


def stand(gait: Gait, falls: Footfalls, feeling: Feeling) -> Stance | None:
    """With both feet down: starts a step, or returns the shift of weight that prepares one."""
    tick, size = gait.tick, falls.size
    needed = falls.pressure[tick] + feeling.capture_error_m
    outside_m = abs(needed - plane.nearest_in_hull(needed, feeling.support_m))
    if outside_m > 0.01 * size and abs(feeling.capture_error_m - gait.base_m(falls)) > 0.07 * size:
        # After the clip's own landing the capture point takes a moment to settle; assist, longer.
        if gait.stood_s > (0.02 if gait.shaken else 0.2 + 2 * feeling.helped):
            steps = (NewStep(side, seconds) for side in range(2) for seconds in _CATCHING_S)
            gait.step = min(steps, key=lambda step: _price(gait, falls, feeling, step))
        return None
    has_time = falls.both_down_s(tick) > _TIDYING_S and (falls.end - tick) * TICK_S > 0.6
    return _tidy(gait, falls, feeling) if has_time and gait.landings_s else None


def take_step(gait: Gait, falls: Footfalls, feeling: Feeling, step: NewStep) -> Stance:
    tick, side, left_s = gait.tick, step.side, step.duration_s - step.elapsed_s
    if step.elapsed_s == 0:
        gait.feet[side] = gait.feet[side]._replace(left_m=gait.sole_m(falls, side))
    placement = _place(gait, falls, feeling, step)
    if left_s > COMMITTED_S:
        gait.aim(falls, feeling, side, placement.landing_m - falls.sole[side][tick])
    swing(gait, falls, side, step.elapsed_s, step.duration_s, _LIFT_M * falls.size)
    gait.step = step._replace(elapsed_s=step.elapsed_s + TICK_S)
    gait.wanted_pace = min(gait.wanted_pace, falls.both_down_s(tick) / (left_s + 0.25))
    sole_m = gait.sole_m(falls, 1 - side)
    return Stance(sole_m - falls.pressure[tick], placement.capture_m - falls.capture[tick])


def _tidy(gait: Gait, falls: Footfalls, feeling: Feeling) -> Stance | None:
    tick, error = gait.tick, feeling.capture_error_m
    offsets = [foot.offset_m for foot in gait.feet]
    apart_m = abs(offsets[0] - offsets[1])
    if gait.back_to_path and max(map(abs, offsets)) > _AWKWARD_M * falls.size:
        side = max(range(2), key=lambda side: abs(offsets[side]))
    elif apart_m > _AWKWARD_M * falls.size:
        capture = falls.capture[tick] + error
        side = max(range(2), key=lambda side: abs(gait.sole_m(falls, side) - capture))
    else:
        return None
    step = NewStep(side, _TIDYING_S)
    placement = _place(gait, falls, feeling, step)
    remains_m = abs(placement.landing_m - falls.sole[side][tick] - offsets[1 - side])
    # In a wide lunge the weight may never get right over one foot, so it settles for less.
    enough = min(0.4 + 0.6 * max(gait.stood_s - 0.6, 0), 0.9)
    if gait.stood_s > 0.1 and (placement.urgency == 0 or remains_m < enough * apart_m):
        gait.step = step
        return None
    over_stance = gait.sole_m(falls, 1 - side) - falls.capture[tick]
    return Stance(error, error + 0.6 * (over_stance - error))


def _price(gait: Gait, falls: Footfalls, feeling: Feeling, step: NewStep) -> float:
    placement = _place(gait, falls, feeling, step)
    travel_m = abs(placement.landing_m - gait.sole_m(falls, step.side))
    crossing = gait.stance_leg(falls, step.side, gait.tick).is_crossed_by(placement.landing_m)
    hopping = step.side == gait.last_side and gait.stood_s < 0.3
    habits_m = falls.size * (_CROSSING_COST_M * crossing + _SAME_FOOT_COST_M * hopping)
    haste = max(travel_m / step.duration_s - _FASTEST_FOOT_M_S, 0)
    return 3 * placement.short_m + 0.5 * travel_m + habits_m + haste


def _place(gait: Gait, falls: Footfalls, feeling: Feeling, step: NewStep) -> _Placement:
    """Runs the inverted pendulum forward over the stance foot, to the end of the step."""
    tick, side, size = gait.tick, step.side, falls.size
    stance, rate = gait.stance_leg(falls, side, tick), falls.rate[tick]
    left_s = max(step.duration_s - step.elapsed_s, 0)
    growth = math.exp(rate * (left_s + TRANSFER_S))
    capture = falls.capture[tick] + feeling.capture_error_m
    base = gait.feet[1 - side].offset_m
    natural = falls.sole[side][tick] + base + gait.homeward_m(base, _STRIDE_HOME_M * size)
    between = (stance.sole_m + natural) / 2
    pressure = (capture * growth - between) / (growth - 1)
    pressure = stance.sole_m + plane.clamp(pressure - stance.sole_m, (ANKLE_M + 0.01) * size)
    arrives = pressure + (capture - pressure) * growth
    beyond_m = abs(arrives - plane.nearest_on_segment(arrives, stance.sole_m, natural))
    urgency = min(max(beyond_m / (0.08 * size) - 0.3, 0.0), 1.0)
    catching = arrives + _BEYOND_CAPTURE_M * size * stance.outward
    landing = wanted = natural + urgency * (catching - natural)
    if urgency:
        com = falls.com[tick] + feeling.com_error_m
        com += (capture - com) * math.sinh(rate * left_s) + (com - pressure) * (
            math.cosh(rate * left_s) - 1
        )
        # Given no reason to go behind the other leg, it goes in front.
        meant = falls.sole[side][tick] + gait.feet[side].landing_m + 0.02j * falls.right[tick]
        hip = com + HIP_M * size * stance.outward
        landing = stance.foothold_m(
            hip + plane.clamp(wanted - hip, REACH_M * size) + feeling.aim_m,
            hip,
            1.2 * REACH_M * size,
            meant,
        )
    calm = stance.sole_m + (between - stance.sole_m) / growth
    return _Placement(landing, abs(wanted - landing), urgency, calm)
