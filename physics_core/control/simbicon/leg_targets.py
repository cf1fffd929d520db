"""The legs' targets on one tick of a stand, or of a pendulum gait."""

from __future__ import annotations

import math
from typing import NamedTuple

from ...maths import plane
from ...maths.rotations import UP
from .com_height import Rise, bouncing_rise, standing_rise, vaulting_rise
from .dimensions import SOON_S, Physique
from .foot_placement import StepPlan
from .gait_cycle import Curve, Cycle
from .sensing import WalkerSituation
from .state import Stride
from .swing_trajectory import SwingTrajectory
from .tasks import LegTarget

_TRAILING_KNEE_RAD, _LOCKED_RAD, _FOLDING_RAD = -0.2, -0.12, -0.9
_HIGHEST_HEEL_RAD, _FASTEST_HEEL_RAD_S, _BENT_ANKLE_RAD = -1.15, -8.0, 0.52
_ROCKING_PHASE, _PASSED = 0.4, 0.16
"""From this phase a foot may rock off the ground, as the body goes so many legs over its edge."""
_FIRST_LOAD, _LAST_LOAD = 0.3, 0.02
_STANDING_GAIN, _FLAT = 2.5, [0.0, 0.0, 0.0]
_TRAILING_SHARE, _KICK_M_S, _KICK_PER_TICK, _KICK_HEED = 0.6, 1.5, 0.3, 0.1
"""A foot that has pushed off makes for this share of the body's velocity, and this rise."""


class LegPlan(NamedTuple):
    legs: list[LegTarget]
    """The left and the right."""
    pressure_m: complex | None = None
    """This and `rise` are None in flight."""
    rise: Rise | None = None


def standing(body: Physique, now: WalkerSituation, goal_m: complex) -> LegPlan:
    """Brings the capture point to the goal."""
    pressure_m = goal_m + now.cue.balance * _STANDING_GAIN * (now.com.capture_m - goal_m)
    return LegPlan(
        [LegTarget(foot.facing, foot.slope, _FLAT, 1.0) for foot in now.feet],
        plane.nearest_in_hull(pressure_m, outline_m(now)),
        standing_rise(body, now),
    )


def outline_m(now: WalkerSituation) -> list[complex]:
    return plane.hull([complex(x, y) for foot in now.feet for x, y, _ in foot.pads_m])


def stepping(
    body: Physique, cycle: Cycle, stride: Stride, now: WalkerSituation, step: StepPlan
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
        pitch = _heel_up(body, now, stride.stance, [share * each for each in pitch])
    legs[stride.stance] = _bearing(body, now, stride.stance, pitch, _FIRST_LOAD + sharing, rise)
    if sharing < 1:
        pitch = [stride.rocking * each for each in step.curves.swing_pitch]
        pitch = _heel_up(body, now, stride.swing, pitch)
        load = max(1 - sharing, _LAST_LOAD)
        legs[stride.swing] = _bearing(body, now, stride.swing, pitch, load, rise)
    return LegPlan([legs[0], legs[1]], step.pressure_m, rise)


def _bearing(
    body: Physique, now: WalkerSituation, side: int, pitch: Curve, load: float, rise: Rise
) -> LegTarget:
    """With the knee that would give the hip its rise."""
    foot, model, origins = now.feet[side], body.model, now.dynamics.origins
    ankle = origins[model.feet[side]]
    (x, y, z), (x_s, y_s, _), _ = (origins[model.thighs[side]] - ankle).tolist()
    z, z_s = z + rise.further_m, rise.velocity_m_s - ankle[1, 2]
    longest_m = body.leg_length_m(side, _LOCKED_RAD)
    now_m, soon_m = (math.hypot(x + t * x_s, y + t * y_s, z + t * z_s) for t in (0, SOON_S))
    knee = body.knee_curve(side, min(now_m, longest_m), min(soon_m, longest_m))
    return LegTarget(foot.facing, foot.slope, pitch, min(load, 1), knee=knee)


def _heel_up(body: Physique, now: WalkerSituation, side: int, pitch: Curve) -> Curve:
    """The heel rises further if the leg would be too short, or the ankle too bent."""
    foot, dynamics, thigh = now.feet[side], now.dynamics, body.model.thighs[side]
    (x, y, z), (_, _, z_s), _ = dynamics.origins[thigh].tolist()
    ball_x, ball_y, ball_z = ((a + b) / 2 for a, b in zip(*foot.pads_m[2:], strict=True))
    hip_m = complex(x - ball_x, y - ball_y) / foot.facing
    slope_rad = math.atan(plane.dot(foot.slope, foot.facing))
    if hip_m.real > 0:
        moving = (dynamics.state.com_m_s - foot.ground_m_s).tolist()
        onward_m_s = plane.dot(complex(*moving[:2]), foot.facing)
        leg_m = body.leg_length_m(side, _TRAILING_KNEE_RAD)
        length_m = math.sqrt(max(leg_m**2 - hip_m.imag**2, 0))
        needed, soon = (
            body.pitch_to_reach_rad(hip_m.real + onward_m_s * t, z - ball_z + z_s * t, length_m)
            - slope_rad
            for t in (0, SOON_S)
        )
        if soon < pitch[0]:
            rate = max((soon - needed) / SOON_S, _FASTEST_HEEL_RAD_S)
            pitch = [max(min(needed, pitch[0]), _HIGHEST_HEEL_RAD), min(rate, pitch[1]), 0.0]
    _, sine, cosine = dynamics.state.rotations[thigh + 1, 2].tolist()
    return [min(pitch[0], math.atan2(sine, cosine) + _BENT_ANKLE_RAD - slope_rad), *pitch[1:]]


def _pushed_off(body: Physique, now: WalkerSituation, side: int, pitch: Curve) -> LegTarget:
    """The stance leg in flight, which folds, and whose heel rises behind."""
    sole = body.sole(now.dynamics, side)
    wanted_m_s = _TRAILING_SHARE * now.dynamics.state.com_m_s + _KICK_M_S * body.speed_scale * UP
    sole[1:] = sole[1] + _KICK_PER_TICK * (wanted_m_s - sole[1]), 0 * UP
    knee = [_FOLDING_RAD, 0.0, 0.0]
    return LegTarget(now.feet[side].facing, 0j, pitch, 0.0, sole, knee, _KICK_HEED)
