"""The legs' targets on one tick of a stand, or of a pendulum gait."""

from __future__ import annotations

import math

from ...maths import plane
from ...maths.rotations import UP
from ..legs.dimensions import Physique
from ..legs.sensing import LegSituation
from ..legs.targets import Curve, LegPlan, bearing, heel_up, outline_m
from ..legs.tasks import LegTarget
from .com_height import bouncing_rise, standing_rise, vaulting_rise
from .foot_placement import StepPlan
from .gait_cycle import Cycle
from .state import Stride
from .swing_trajectory import SwingTrajectory

_FOLDING_RAD = -0.9
_ROCKING_PHASE, _PASSED = 0.4, 0.16
"""From this phase a foot may rock off the ground, as the body goes so many legs over its edge."""
_FIRST_LOAD, _LAST_LOAD = 0.3, 0.02
_STANDING_GAIN, _FLAT = 2.5, [0.0, 0.0, 0.0]
_TRAILING_SHARE, _KICK_M_S, _KICK_PER_TICK, _KICK_HEED = 0.6, 1.5, 0.3, 0.1
"""A foot that has pushed off makes for this share of the body's velocity, and this rise."""


def standing(body: Physique, now: LegSituation, goal_m: complex) -> LegPlan:
    """Brings the capture point to the goal."""
    pressure_m = goal_m + now.cue.balance * _STANDING_GAIN * (now.com.capture_m - goal_m)
    return LegPlan(
        [LegTarget(foot.facing, foot.slope, _FLAT, 1.0) for foot in now.feet],
        plane.nearest_in_hull(pressure_m, outline_m(now)),
        standing_rise(body, now),
    )


def stepping(
    body: Physique, cycle: Cycle, stride: Stride, now: LegSituation, step: StepPlan
) -> LegPlan:
    sharing = max(stride.phase, 0) / cycle.lift_off if cycle.lift_off else math.inf
    """From 0 to 1 while the weight changes feet."""
    legs: dict[int, LegTarget] = {}
    if sharing >= 1:
        legs[stride.swing] = SwingTrajectory(body, cycle, stride, now, step).leg()
    pitch = [stride.rocking * each for each in step.curves.stance_pitch]
    if step.flight and stride.phase > 1 - step.flight:
        legs[stride.stance] = _pushed_off(body, now, stride.stance, pitch)
        return LegPlan([legs[0], legs[1]])

    if cycle.gait.flight:
        rise = bouncing_rise(body, stride, now, step)
    else:
        rise = vaulting_rise(body, cycle, stride, now, step)
    if stride.phase > _ROCKING_PHASE:
        foot = now.feet[stride.stance]
        edge_m, way = (body.ball_m, 1) if pitch[0] < 0 else (body.heel_m, -1)
        past_m = way * plane.dot(now.com.at_m - foot.ahead_m(edge_m), foot.facing)
        share = min(max(0.5 + past_m / (_PASSED * body.leg_m), 0), 1)
        pitch = heel_up(body, now, stride.stance, [share * each for each in pitch])
    legs[stride.stance] = bearing(body, now, stride.stance, pitch, _FIRST_LOAD + sharing, rise)
    if sharing < 1:
        pitch = [stride.rocking * each for each in step.curves.swing_pitch]
        pitch = heel_up(body, now, stride.swing, pitch)
        load = max(1 - sharing, _LAST_LOAD)
        legs[stride.swing] = bearing(body, now, stride.swing, pitch, load, rise)
    return LegPlan([legs[0], legs[1]], step.pressure_m, rise)


def _pushed_off(body: Physique, now: LegSituation, side: int, pitch: Curve) -> LegTarget:
    """The stance leg in flight, which folds, and whose heel rises behind."""
    sole = body.sole(now.dynamics, side)
    wanted_m_s = _TRAILING_SHARE * now.dynamics.state.com_m_s + _KICK_M_S * body.speed_scale * UP
    sole[1:] = sole[1] + _KICK_PER_TICK * (wanted_m_s - sole[1]), 0 * UP
    knee = [_FOLDING_RAD, 0.0, 0.0]
    return LegTarget(now.feet[side].facing, 0j, pitch, 0.0, sole, knee, _KICK_HEED)
