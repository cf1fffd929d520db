"""Moves the clip's own steps, in place and in time, to where the capture point will be."""

from __future__ import annotations

import math

from ...maths.plane import clamp
from ...reference.step_sequence import Footfalls
from ...shot import TICK_HZ, TICK_S, ticks_in
from ..terrain.foothold_search import Finder
from .gait import ANKLE_M, COMMITTED_S, HIP_M, REACH_M, TRANSFER_S, Feeling, Gait, Stance
from .swing_offsets import swing

_PACE_COST_M = 0.27
_FASTEST_FOOT_M_S = 3.1
_FURTHEST_AHEAD_S = 0.04
"""How far an undisturbed clip may be hurried out of step with its source."""
_TRUSTED_GROWTH = 3.8
"""A landing so far off that errors grow more than this is not yet worth aiming for."""
_ASSIST_KEEPS_PATH = 0.6
"""With assist to steady it, an undisturbed clip keeps nearer its own footprints."""
_LIFT_PER_M = 0.18
_HIGHEST_LIFT_M = 0.04
_DRIFT_HOME_M, _DRIFT_HOME_SHARE, _WALK_HOME_M = 0.03, 0.3, 0.33
"""In one step: from a drift, so far or this share of it; and after a hit."""


def follow_clip_steps(gait: Gait, footfalls: Footfalls, feeling: Feeling, time_s: float) -> Stance:
    tick, base = gait.tick, gait.base_m(footfalls)
    first = footfalls.next_to_land(tick)
    land, other_land = footfalls.land[first][tick], footfalls.land[1 - first][tick]
    landings, homeward = [feeling.com_error_m] * 2, 0j
    if land - tick < TICK_HZ and footfalls.on_feet[tick]:
        landing, homeward = _place(gait, footfalls, feeling, first, time_s)
        landings = [landing] * 2
    elif land - tick < 0.4 * TICK_HZ:  # coming off the hands
        landings[first] = feeling.com_error_m + clamp(
            feeling.capture_error_m - feeling.com_error_m, 0.25 * footfalls.size
        )
    freedom = 1 if gait.shaken or gait.sidestepped else 1 - _ASSIST_KEEPS_PATH * feeling.helped
    for side, foot in enumerate(gait.feet):
        if not foot.swinging:
            continue
        with_first = side == first or other_land - land < 0.1 * TICK_HZ
        if not with_first or land - tick > COMMITTED_S * TICK_HZ:
            gait.aim(footfalls, feeling, side, landings[side] * freedom)
        lift, end = footfalls.lift[side][tick], footfalls.land[side][tick]
        if end > footfalls.last:  # the clip ends in mid-swing
            end = max(end, lift + ticks_in(0.4))
        tick_s = TICK_S / max(gait.wanted_pace, gait.pace)
        moved_m = abs(gait.feet[side].landing_m - gait.feet[1 - side].offset_m)
        height_m = min(_LIFT_PER_M * moved_m, _HIGHEST_LIFT_M * footfalls.size)
        swing(gait, footfalls, side, (gait.clock - lift) * tick_s, (end - lift) * tick_s, height_m)
    return Stance(base, base + homeward)


def _room_ahead_m(
    gait: Gait, footfalls: Footfalls, find: Finder, side: int, offset_m: complex
) -> complex:
    """The shift that this landing needs; or, as a walker does, half of what the next one will."""
    land = gait.landing_tick(footfalls, side)
    shift_m, after = find(side, land, offset_m).shift_m, footfalls.land[1 - side][land]
    if not shift_m and after <= min(footfalls.last, land + TICK_HZ):
        shift_m = find(1 - side, after, offset_m).shift_m / 2
        shift_m += find(side, land, offset_m + shift_m).shift_m if shift_m else 0
    gait.sidestepped |= bool(shift_m)
    return shift_m


def _place(
    gait: Gait, footfalls: Footfalls, feeling: Feeling, side: int, time_s: float
) -> tuple[complex, complex]:
    """Sets the pace. Returns the offset to land with, and the lean that makes for the path."""
    tick, size, base = gait.tick, footfalls.size, gait.base_m(footfalls)
    land = min(footfalls.land[side][tick], footfalls.last)
    loaded = min(land + ticks_in(TRANSFER_S), footfalls.last)
    growth = math.exp(footfalls.growth[loaded] - footfalls.growth[tick])
    gained = max(growth - 1, 1e-3)
    drift_m = max(_DRIFT_HOME_M * size, _DRIFT_HOME_SHARE * abs(base))
    homeward = gait.homeward_m(footfalls, base, _WALK_HOME_M * size if gait.shaken else drift_m)
    homeward += feeling.weaving_m
    if feeling.footprint:
        homeward += _room_ahead_m(gait, footfalls, feeling.footprint, side, base + homeward)
    error = feeling.capture_error_m - base
    ankle = clamp((error * growth - homeward) / gained, (ANKLE_M + 0.1 * feeling.helped) * size)
    # The clip's capture point runs away from its mean centre of pressure; a pace changes how far.
    leaving = (footfalls.capture[loaded] - footfalls.capture[tick]) / gained

    stance, in_clip = gait.stance_leg(footfalls, side, land), footfalls.sole[side][land]
    usual_m = abs(stance._replace(sole_m=footfalls.sole[1 - side][land]).clearing_m(in_clip))
    reach_m = max(REACH_M * size, abs(in_clip - footfalls.com[land]) + 0.08 * size)
    walking = footfalls.planted[1 - side][tick] and footfalls.lift[1 - side][tick] >= land
    left_s = (land - gait.clock) * TICK_S

    def option(pace: float) -> tuple[float, float, complex]:
        grown = growth ** (1 / pace) if walking else growth
        needed = ankle + (error - ankle) * grown + leaving * (grown - growth)
        wanted = in_clip + base + needed
        hip = footfalls.com[land] + feeling.com_error_m + feeling.com_error_m_s * left_s / pace
        hip += (
            (feeling.com_error_m_s / footfalls.rate[tick] - ankle) * (grown - 1) ** 2 / (2 * grown)
        )
        hip += HIP_M * size * stance.outward
        landing = hip + clamp(clamp(wanted - hip, reach_m) + feeling.aim_m, 1.2 * reach_m)
        if walking:
            meant = in_clip + gait.feet[side].landing_m
            clearing = stance.foothold_m(landing, hip, 1.2 * reach_m, meant) - landing
            landing += clearing - clamp(clearing, usual_m)
        speed = abs(landing - gait.sole_m(footfalls, side)) * pace / (left_s + 0.04)
        cost = 3 * abs(wanted + feeling.aim_m - landing) + abs(wanted - in_clip - base)
        cost += _PACE_COST_M * size * abs(pace - gait.wanted_pace)
        return cost + 0.5 * max(speed - _FASTEST_FOOT_M_S, 0), pace, landing - in_clip

    paces = [gait.wanted_pace]
    in_step = gait.shaken or abs(gait.clock * TICK_S - time_s) < _FURTHEST_AHEAD_S
    if walking and in_step and abs(error) > 0.06 * size and left_s > 0.03:
        paces += feeling.paces
    _, gait.wanted_pace, offset = min(map(option, paces), key=lambda priced: priced[0])
    body = feeling.com_error_m + feeling.com_error_m_s * min(left_s, 0.3)
    offset = body + clamp(offset - body, 0.75 * size)
    trust = min(_TRUSTED_GROWTH / growth, 1.0) ** 2
    return body + trust * (offset - body), homeward / growth
