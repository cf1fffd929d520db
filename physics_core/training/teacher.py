"""What the tracker would do in a policy's place, as an action."""

from __future__ import annotations

import math

from ..control.common.part import Part
from ..control.footsteps.planner import Footstep
from ..control.footsteps.scaling import Balance, PlannedFoot, footsteps_for
from ..control.learned.controller import Performer
from ..control.learned.servos import FOOT_RATE, STEADY, pressure_m
from ..control.tracker.clip_steps import (
    CAPTURE_GAIN,
    crossover_twist_rad,
    has_lost_its_feet,
    keep_time,
    may_step,
    plan_steps,
)
from ..control.tracker.gait import COMMITTED_S, Feeling, Foot, Gait
from ..control.tracker.leg_reach import crouch_m
from ..control.tracker.rejoining import ClipGaits
from ..control.tracker.situation import Situation
from ..maths.rotations import Array
from ..policy_spaces import FootTargets, Targets
from ..reference.step_sequence import Footfalls
from ..shot import TICK_S

_TURNING_RATE, _FASTEST_TURN_RAD_S = 2.0, 1.0
_PACES, _QUICKEST_S = (0.8, 1.2, 1.5, 1.8, 2.2, 2.6), 0.16
_ARMS_OUT_RAD_M, _MOST_ARMS_OUT_RAD, _CALM_WITHIN_M = 2.0, 0.7, 0.06
_NO_OPINION = complex(math.nan, math.nan)
_STAYING = FootTargets(_NO_OPINION, math.nan, 0.0)
_AWKWARD_M, _SHIFTING_S = 0.15, 0.2


def advice(performer: Performer, now: Situation) -> Array:
    """The target of a foot that is down does nothing, and is NaN."""
    path_m, footfalls = performer.aims.path_m, performer.part.footfalls
    # The tracker makes for offset 0, so it is shown everything from the dragged path.
    gait = now.gait.copy()
    gait.feet = [_moved(foot, -path_m) for foot in gait.feet]
    for side, foot in enumerate(gait.feet):
        # It stops aiming near the end of a swing, where a servo's target is no landing place.
        if foot.swinging and (left_s := gait.swing_left_s(footfalls, side)) < 2 * COMMITTED_S:
            gait.feet[side] = foot._replace(landing_m=foot.offset_m + foot.offset_m_s * left_s / 2)
    gait.shaken = gait.back_to_path = True
    feeling = now.feeling._replace(
        capture_error_m=now.feeling.capture_error_m - path_m,
        com_error_m=now.feeling.com_error_m - path_m,
        sole_errors_m=[error - path_m for error in now.feeling.sole_errors_m],
        support_m=[point - path_m for point in now.feeling.support_m],
        footprint=None,
        paces=_paces(gait, footfalls),
    )
    before, unaimed_m = gait.copy(), pressure_m(gait, footfalls, feeling, 0j)
    if gait.step or _needs_new_step(gait, footfalls, feeling):
        step = _new_step(performer.part, gait, feeling)
        wanted_m, feet = step.pressure_m - footfalls.pressure[gait.tick], [_STAYING] * 2
        place_m = step.landing_m - footfalls.sole[step.side][gait.tick] - feeling.com_error_m
        starts = not gait.step and step.lifts_in_s < TICK_S
        feet[step.side] = FootTargets(place_m, math.nan, float(starts))
        keep_time(gait, footfalls, gait.clock * TICK_S)
    else:
        wanted_m = plan_steps(gait, footfalls, feeling, gait.clock * TICK_S)
        feet = [_clip_foot(before, gait, footfalls, feeling, side) for side in range(2)]
    haste = math.log(max(gait.wanted_pace, 0.1))
    turning = _TURNING_RATE * performer.aims.heading_error_rad
    unsteadiness_m = abs(now.off_balance_m)
    return Targets(
        centre_m=(unaimed_m - wanted_m) / CAPTURE_GAIN,
        rise_m=-crouch_m(max(unsteadiness_m - 0.05 * footfalls.size, 0), footfalls.size),
        lean_rad=0j,
        twist_rad=crossover_twist_rad(gait, footfalls),
        arms_out_rad=_arms_out_rad(unsteadiness_m / footfalls.size),
        haste=haste + math.copysign(STEADY, haste) * (abs(haste) > 0.01),
        turning_rad_s=min(max(turning, -_FASTEST_TURN_RAD_S), _FASTEST_TURN_RAD_S),
        feet=tuple(feet),
    ).action(footfalls.right[gait.tick], footfalls.size)


def _clip_foot(
    before: Gait, gait: Gait, footfalls: Footfalls, feeling: Feeling, side: int
) -> FootTargets:
    """The servo's target that moves a foot as the tracker has just moved it."""
    was, foot = before.feet[side], gait.feet[side]
    goal_m = was.offset_m + (foot.offset_m_s2 / FOOT_RATE + 2 * was.offset_m_s) / FOOT_RATE
    place_m = goal_m - feeling.com_error_m if foot.swinging else _NO_OPINION
    arc = math.sin(math.pi * gait.swing_share(footfalls, side, 0.0))
    return FootTargets(place_m, foot.lift[0] / arc if arc > 0.2 else math.nan, 0.0)


def _needs_new_step(gait: Gait, footfalls: Footfalls, feeling: Feeling) -> bool:
    if not (may_step(gait, footfalls) and feeling.support_m):
        return False
    awkward = abs(gait.feet[0].offset_m - gait.feet[1].offset_m) > _AWKWARD_M * footfalls.size
    return awkward or has_lost_its_feet(gait, footfalls, feeling)


def _new_step(part: Part, gait: Gait, feeling: Feeling) -> Footstep:
    """The footstep planner's, though a policy's steps never turn and have no flight."""
    footfalls, gaits, tick = part.footfalls, part.prepared(ClipGaits), gait.tick
    body, rate, facing = gaits.body, footfalls.rate[tick], gaits.facing(tick)
    com_m = footfalls.com[tick] + feeling.com_error_m
    com_m_s = rate * (footfalls.capture[tick] + feeling.capture_error_m - com_m)
    feet = [
        PlannedFoot(
            gait.sole_m(footfalls, side), facing, foot.offset_m_s if foot.swinging else None
        )
        for side, foot in enumerate(gait.feet)
    ]
    stood_s = gait.step.elapsed_s if gait.step else min(gait.stood_s, _SHIFTING_S)
    balance = Balance(com_m, com_m_s, rate, facing, feet, stood_s)
    return footsteps_for(body, balance, gaits.goal(tick).gait)[0]


def _arms_out_rad(unsteadiness_m: float) -> float:
    return min(_ARMS_OUT_RAD_M * max(unsteadiness_m - _CALM_WITHIN_M, 0), _MOST_ARMS_OUT_RAD)


def _paces(gait: Gait, footfalls: Footfalls) -> tuple[float, ...]:
    """The tracker's; and faster ones for a slow step, from which a policy learns to stumble."""
    side = footfalls.next_to_land(gait.tick)
    swing_s = (footfalls.land[side][gait.tick] - footfalls.lift[side][gait.tick]) * TICK_S
    return tuple(
        pace for pace in _PACES if pace < 2 or swing_s / pace > _QUICKEST_S * footfalls.size**0.5
    )


def _moved(foot: Foot, by_m: complex) -> Foot:
    return foot._replace(
        offset_m=foot.offset_m + by_m, landing_m=foot.landing_m + by_m, left_m=foot.left_m + by_m
    )
