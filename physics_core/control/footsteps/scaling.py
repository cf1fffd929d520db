"""Asks the planner on behalf of a body of any size, by way of an adult that moves alike."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..common.hit_reaction import Startle
from ..legs.dimensions import Physique
from .pendulum import Constants, Stances, SteadyGait
from .planner import COSTS, Costs, Footstep, plan_footsteps


class SoleShares(NamedTuple):
    """How much of a sole the centre of pressure uses."""

    heel: float = 0.8
    toes: float = 0.3
    width: float = 0.65


SOLE = SoleShares()
_NO_HIT = Startle()


class PlannedFoot(NamedTuple):
    sole_m: complex
    facing: complex
    velocity_m_s: complex | None
    """None while it is down."""
    stuck_s: float = 0.0
    """How long something has been in its way. It is expected to stay there as long again."""


class Balance(NamedTuple):
    """The body as the planner needs it."""

    com_m: complex
    com_m_s: complex
    rate_per_s: float
    facing: complex
    """Of the pelvis, when the last foot landed."""
    feet: list[PlannedFoot]
    stood_s: float
    """Since that landing."""
    last_side: int | None = None
    felt: Startle = _NO_HIT
    rising_m_s: float = 0.0


def footsteps_for(
    body: Physique,
    now: Balance,
    gait: SteadyGait,
    intended: Footstep | None = None,
    prices: Costs = COSTS,
) -> tuple[Footstep, ...]:
    """The next two. `intended` is the step that a foot in the air is making."""
    length, time = body.scale, body.time_scale
    sides = [side for side in range(2) if now.feet[side].velocity_m_s is not None] or [0, 1]
    states = zip(*(_stance(body, now, side) for side in sides), strict=True)
    steps = plan_footsteps(
        Stances(*(np.array(each)[:, None] for each in states)),
        _constants(body, now),
        SteadyGait(
            gait.facing,
            gait.velocity_m_s / body.speed_scale,
            gait.stance_m / length,
            gait.step_s / time,
            gait.flight_s / time,
        ),
        landed=now.last_side,
        intended=intended and intended.scaled(1 / length, 1 / time),
        prices=prices,
    )
    return tuple(step.scaled(length, time) for step in steps)


def _stance(body: Physique, now: Balance, side: int) -> tuple[complex, ...]:
    """A row of `Stances`, for this foot's going first."""
    swing, stance = now.feet[side], now.feet[1 - side]
    return (
        *(now.com_m / body.scale, now.com_m_s / body.speed_scale),
        *(now.rising_m_s / body.speed_scale, now.facing),
        *(2.0 * side - 1, stance.sole_m / body.scale, stance.facing),
        *(swing.sole_m / body.scale, (swing.velocity_m_s or 0j) / body.speed_scale),
        *(swing.velocity_m_s is None, -swing.stuck_s / body.time_scale),
        *(now.stood_s / body.time_scale, 0.0),
    )


def _constants(body: Physique, now: Balance) -> Constants:
    length, time, felt, half_m = body.scale, body.time_scale, now.felt, body.ball_m - body.middle_m
    front_m, side_m = half_m + SOLE.toes * body.toes_m, SOLE.width * body.half_sole_m
    push_m, left_s = felt.alertness * felt.pushing_m, 0.0
    if push_m:  # One push that would move the capture point as far as they all will.
        left_s = -math.log(1 - min(abs(felt.to_come_m / felt.pushing_m), 0.999)) / now.rate_per_s
    return Constants(
        now.rate_per_s * time,
        body.gravity_m_s2 * time**2 / length,
        body.hips_m / 2 / length,
        (SOLE.heel * half_m / length, front_m / length, side_m / length),
        push_m / length,
        left_s / time,
        body.girth_m,
    )
