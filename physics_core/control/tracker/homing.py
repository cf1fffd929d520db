"""Gets a tracker back to its clip's path and timing. A mark is met by moving that path onto it."""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

import numpy as np

from ...dynamics.rigid_body import State
from ...reference.step_sequence import Footfalls
from ...shot import TICK_S, ticks_in
from ..common.part import Part
from ..footsteps.pendulum import SteadyGait
from ..footsteps.stagger import Goal, Stagger
from ..legs.dimensions import Physique
from ..legs.sensing import LegSituation
from ..terrain.ground_frame import Carriage
from .base import Memory
from .gait import Gait
from .rejoining import ClipGaits


class HomingGains(NamedTuple):
    """An adult's."""

    home_m: float = 0.09
    """Nearer than this, it goes as its clip does."""
    closing_s: float = 0.6
    unhurried_m_s: float = 0.55
    veering_m_s: float = 0.3
    """Of closing the gap, from a stand and in a walk, unless time is short."""
    spare_s: float = 1.2
    walking_spare_s: float = 3.0
    """A walk loses ground for as long as it staggers, so it hurries at once."""
    turning_rad_m: float = 1.2
    """It may turn this far toward its way, per metre still to go."""
    askew: float = 0.2
    """As in `Goal`."""
    landing_short_s: float = 0.025
    """Each landing checks the body more than the planner knows, so it is this much travel short."""
    backing_m: float = 2.0
    """It backs up to a place that is behind it and nearer than this."""
    veered_m: float = 0.22
    """What the clip's own steps are left to make up."""
    off_spot_m: float = 0.1
    """A stand that is further off steps again."""
    longest_step_m: float = 0.55
    shorter_aside: float = 0.3
    """Steps to the side or backward are so much shorter."""
    quickest_step_s: float = 0.3
    jogging_m_s: float = 2.3
    flight_s: float = 0.08


HOMING = HomingGains()
_GIVING_WAY = 0.85
"""On weaker legs it no longer makes for its mark, which would decide the way that it falls."""
_MOST_HOMINGS, _TRAVELLING_M, _SETTLED_S, _STRIDE_S = 3, 1.0, 0.3, 0.8


def homeward(part: Part, gait: Gait, stagger: Stagger, now: LegSituation, goal: Goal) -> Goal:
    """With the velocity and the facing that take it back, if it is to go back."""
    if gait.halts:
        goal = part.prepared(ClipGaits).halting(goal, int(gait.home_by))
    is_staying = not gait.back_to_path if gait.shaken else goal.is_hurried
    is_going_down = gait.halts and now.cue.legs < _GIVING_WAY
    if is_staying or is_going_down or stagger.is_resting:
        return goal
    footfalls, body, usual = part.footfalls, part.prepared(ClipGaits).body, goal.gait
    gap_m = _gap_m(footfalls, gait, now, goal)
    if abs(gap_m) < HOMING.home_m * body.scale:
        return goal
    calm_m_s = (HOMING.unhurried_m_s if goal.stands else HOMING.veering_m_s) * body.speed_scale
    left_s, most_m_s = _left_s(gait, footfalls), stagger.manner.homing_m_s * body.speed_scale
    spare_s = (HOMING.spare_s if goal.stands else HOMING.walking_spare_s) * body.time_scale
    needed_m_s = abs(gap_m) / max(left_s - spare_s, HOMING.closing_s)
    closing_m_s = max(calm_m_s, min(needed_m_s, most_m_s))
    closing_s = max(abs(gap_m) / closing_m_s, HOMING.closing_s * body.time_scale)
    wanted = usual._replace(velocity_m_s=usual.velocity_m_s + gap_m / closing_s)
    if not (gait.is_homing and (goal.stands or most_m_s)):
        return goal._replace(gait=wanted)
    if not goal.stands:
        cut_m_s = _chord_m_s(footfalls, gait, min(closing_s + _STRIDE_S, left_s))
        wanted = wanted._replace(velocity_m_s=(cut_m_s or usual.velocity_m_s) + gap_m / closing_s)
    turn = _turn(usual.velocity_m_s or usual.facing, wanted.velocity_m_s, abs(gap_m) / body.scale)
    return goal._replace(
        gait=_quickened(wanted._replace(facing=usual.facing * turn), body),
        aim_m=-HOMING.landing_short_s * body.time_scale * wanted.velocity_m_s,
        askew=HOMING.askew,
    )


def is_far_from_home(
    part: Part, gait: Gait, stagger: Stagger, now: LegSituation, goal: Goal
) -> bool:
    """Whether a stagger must go on, for the clip's own steps would not get it there."""
    if gait.halts or not gait.is_homing or stagger.is_resting:
        return gait.halts
    gap_m = abs(_gap_m(part.footfalls, gait, now, goal)) / part.model.size
    left_s = max(_left_s(gait, part.footfalls), 0)
    return gap_m > HOMING.veered_m + stagger.manner.veering_m_s * left_s


def is_off_its_spot(gait: Gait, footfalls: Footfalls) -> bool:
    """Whether a stand that is on its clip must step to get there."""
    if not gait.is_homing or gait.homings >= _MOST_HOMINGS or gait.stood_s < _SETTLED_S:
        return False
    return abs(sum(foot.offset_m for foot in gait.feet)) / 2 > HOMING.off_spot_m * footfalls.size


def may_set_out(part: Part, memory: Memory, time_s: float) -> bool:
    """Whether this is the tick on which to make for its mark."""
    if memory.errand is None or time_s < memory.errand.from_s:
        return False
    if stagger := memory.stagger:
        return (stagger.has_landed or stagger.is_resting) and not any(stagger.swings)
    return part.footfalls.on_feet[memory.gait.tick] and not memory.aloft_s


def with_clip_through_mark(part: Part, memory: Memory, time_s: float, state: State) -> Memory:
    """With its clip moved and turned, so that it passes through the mark at the time asked for."""
    assert memory.errand is not None
    place_m, facing, by_s, _, halts = memory.errand
    footfalls, gait, carriage = part.footfalls, memory.gait.copy(), memory.terrain.carriage
    gait.back_to_path, gait.halts = True, halts
    gait.home_by = max(by_s - memory.began_s, 0) / TICK_S
    tick = min(int(gait.home_by), footfalls.last)
    hips_m = part.model.origins_m(part.reference.rotations[tick], part.reference.com[tick, 0])[0]
    place_m -= complex(*carriage.velocity_m_s[:2]) * max(by_s - time_s, 0)
    heading_rad, travel_m = carriage.heading_rad, footfalls.com[tick] - footfalls.com[gait.tick]
    way_m = place_m - complex(*state.com_m[:2])
    if facing is not None:
        heading_rad = cmath.phase(facing / part.prepared(ClipGaits).facing(tick))
    elif halts:
        ahead = part.prepared(ClipGaits).facing
        heading_rad += cmath.phase(ahead(gait.tick) / ahead(tick))
    elif min(abs(travel_m), abs(way_m)) > _TRAVELLING_M * footfalls.size:
        heading_rad = cmath.phase(way_m / travel_m)
    world_m = np.array([place_m.real, place_m.imag, carriage.origin_m[2] + hips_m[2]])
    moved = Carriage.matching(hips_m, world_m, heading_rad)
    moved = carriage._replace(world_from_local=moved.world_from_local, origin_m=moved.origin_m)
    turn_rad = math.remainder(heading_rad - carriage.heading_rad, math.tau)
    gait.twist = gait.twist[0] - turn_rad, *gait.twist[1:]
    return memory._replace(
        gait=gait,
        terrain=memory.terrain._replace(carriage=moved),
        stagger=memory.stagger and memory.stagger.seen_from(turn_rad),
        errand=None,
    )


def _gap_m(footfalls: Footfalls, gait: Gait, now: LegSituation, goal: Goal) -> complex:
    """From where the body is bound, to where the clip would have it."""
    if not gait.is_homing:
        return footfalls.com[gait.tick] - (now.com.capture_m if goal.stands else now.com.at_m)
    astray_m_s = now.com.velocity_m_s - goal.gait.velocity_m_s
    return gait.due_m(footfalls) - now.com.at_m - astray_m_s / now.com.rate


def _chord_m_s(footfalls: Footfalls, gait: Gait, ahead_s: float) -> complex:
    """The clip's mean velocity over the time ahead, which cuts its corners; 0 if that is short."""
    first = min(int(gait.due), footfalls.last)
    last = min(first + ticks_in(ahead_s), footfalls.last)
    lasts_s = (last - first) * TICK_S
    return (footfalls.com[last] - footfalls.com[first]) / lasts_s if lasts_s > _STRIDE_S else 0j


def _left_s(gait: Gait, footfalls: Footfalls) -> float:
    return (min(gait.home_by, footfalls.end) - gait.due) * TICK_S


def _quickened(gait: SteadyGait, body: Physique) -> SteadyGait:
    """With steps as quick as its speed calls for. A fast one is a jog."""
    speed_m_s = abs(gait.velocity_m_s) / body.speed_scale
    way = gait.velocity_m_s / gait.facing / (abs(gait.velocity_m_s) + 1e-9)
    longest_m = HOMING.longest_step_m * (1 - HOMING.shorter_aside * (1 - max(way.real, 0)))
    step_s = max(longest_m / (speed_m_s + 1e-9), HOMING.quickest_step_s) * body.time_scale
    flight_s = HOMING.flight_s * body.time_scale * (speed_m_s > HOMING.jogging_m_s)
    return gait._replace(step_s=min(gait.step_s, step_s), flight_s=max(gait.flight_s, flight_s))


def _turn(usual: complex, way: complex, gap_m: float) -> complex:
    """Toward a way that is not the usual one, so that it does not go crabwise."""
    turn_rad = cmath.phase(way / usual)
    if gap_m < HOMING.backing_m:
        turn_rad = math.remainder(turn_rad, math.pi)
    most_rad = HOMING.turning_rad_m * max(gap_m - HOMING.veered_m, 0)
    return cmath.rect(1, min(max(turn_rad, -most_rad), most_rad))
