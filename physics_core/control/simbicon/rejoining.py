"""A gait as the goal of a stagger, and when the walker can take it up again."""

from __future__ import annotations

import cmath

from ..footsteps.pendulum import SteadyGait
from ..footsteps.stagger import Goal, Stagger
from ..legs.dimensions import Physique
from .gait_cycle import Cycle
from .steering import CourseState

_TIDYING_S, _SLOWEST_STEP_S, _TOE_OUT_RAD = 0.42, 0.62, 0.08
_AT_REST_M, _IN_LINE_RAD, _UP_TO_SPEED = 0.07, 0.25, 0.7


def steady_goal(body: Physique, cycle: Cycle, course: CourseState) -> Goal:
    if course.resting:
        gait = SteadyGait(course.facing, 0j, -1j * body.stance_m, _TIDYING_S * body.time_scale)
    else:
        step_s = min(cycle.step_s(course.speed_m_s), _SLOWEST_STEP_S * body.time_scale)
        width_m = max(cycle.gait.step_width * body.leg_m, body.narrowest_m)
        flight_s = cycle.gait.flight * step_s
        gait = SteadyGait(course.facing, course.velocity_m_s, -1j * width_m, step_s, flight_s)
    toes_out = cmath.rect(1, _TOE_OUT_RAD)
    return Goal(gait, body.hip_height_m(cycle.straightest_rad, 0.0), (toes_out, 1 / toes_out))


def is_steadied(body: Physique, stagger: Stagger, goal: Goal) -> bool:
    if stagger.around.are_in_use:
        return False
    if stagger.is_resting:
        return abs(stagger.upset_m) < _AT_REST_M * body.scale
    in_line = abs(stagger.facing - goal.gait.facing) < _IN_LINE_RAD
    calm = stagger.has_landed and stagger.calm_steps > 0 and stagger.drive > _UP_TO_SPEED
    return calm and in_line and not goal.stands
