"""Whole-body tasks that any controller may set: soles, orientations, knees and joint limits.

Their gains, and those of each controller's own tasks, are `Servo` records.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...dynamics.joint_stops import JointStops
from ...dynamics.rigid_body import Model, State, blend_rows
from ...kernel import twinned
from ...maths import rotations as rot
from ...maths.rotations import Array
from .solver import Tasks


class Servo(NamedTuple):
    """The gains of one task."""

    weight: float
    """As a share of the body's mass; or, for a turn, of its mass times a square metre."""
    rate_per_s: float
    """Of the critically damped spring that it follows; or, for a stop, of nearing it."""
    hardest_m_s2: float = np.inf
    """The most that the spring may ask, if it moves a point."""


BRAKING_PER_S = 50
"""How quickly a joint that nears its stop too fast is to lose the excess speed."""
FURTHEST_TURN_RAD = 0.6
"""A body that is further off than this is pulled no harder."""
_LEG_LIMIT_WEIGHT, _LIMIT_WEIGHT = 0.2, 0.005
_LIMIT_RATE_PER_S, _RETREAT_RAD_S = 55.0, 1
_SHORT_OF_STOP_RAD = 0.03
TRUNK_TONE_POWER = 0.3
"""The trunk's spring slows with this power of the muscles' tone."""
TOES_USED = 0.75
"""Leaves some load on the ball of the foot, which would otherwise lift off."""


@twinned(lambda model, *_: ((2, 3, model.width), (2, 6)))
def knee_frames(model: Model, turn: Array, spins: Array, shins: list[int]) -> list[Array]:
    """Per leg, about the thigh's axes: the rows of all accelerations that bend, tilt and twist the
    knee; and how far it is bent, tilted and twisted, with the rates of those."""
    thighs = [shin - 1 for shin in shins]
    back = rot.inverse(turn[thighs])
    bent = back @ turn[shins]
    angles = np.stack([-np.arctan2(bent[:, 1, 2], bent[:, 2, 2]), -bent[:, 2, 0], bent[:, 1, 0]], 1)
    rates = rot.rotate(back, spins[shins] - spins[thighs])
    return [back @ (model.rows[shins] - model.rows[thighs]), np.hstack([angles, rates])]


@twinned(lambda model, *_: ((6, model.width), (6,), (6,)))
def sole_tasks(
    model: Model,
    turn: Array,
    anchors: Array,
    behind: Array,
    offsets: list[float],
    weights: list[float],
    settings: tuple[float, float, float, float],
) -> list[Array]:
    """`Tasks` that spring two blends of balls to where they are `behind`, plus the offsets.

    The settings are the spring's rate and hardest pull; and the miss at which a weight has halved,
    and the most that it is divided by.
    """
    rate, hardest_m_s2, giving_up_m, most_given_up = settings
    behind = behind + np.reshape(offsets, (2, 3, 3))
    wanted = behind[:, 2] + rot.capped(
        rate * (rate * behind[:, 0] + 2 * behind[:, 1]), hardest_m_s2
    )
    misses = rot.dot(behind[:, 0], behind[:, 0]) / giving_up_m**2
    heeded = weights / np.minimum(1 + misses, most_given_up)
    return [*blend_rows(model, turn, anchors, (2,)), wanted.ravel(), heeded.repeat(3)]


def sprung_turning(off_rad: Array, lag_rad_s: Array, turning: Array, rates: list[float]) -> Array:
    """Per body, flattened: its feed-forward, and a critically damped spring at its own rate."""
    return turn_springs(off_rad, lag_rad_s, turning, rates, (len(rates), FURTHEST_TURN_RAD))[0]


@twinned(lambda off, *_: ((off.size,),))
def turn_springs(
    off: Array, lag: Array, turning: Array, rates: list[float], settings: tuple[int, float]
) -> list[Array]:
    each = np.reshape(rates, (settings[0], 1))
    return [(turning + each * (each * rot.capped(off, settings[1]) + 2 * lag)).ravel()]


class LimitTasks:
    def __init__(self, model: Model) -> None:
        self._stops = JointStops(model)
        shares = np.where(model.in_leg, _LEG_LIMIT_WEIGHT, _LIMIT_WEIGHT)
        self._limit_weights = (shares * model.mass_kg * model.size**2).repeat(3)

    def tasks(self, state: State) -> Tasks:
        """The most that each joint may speed toward its stops, if it is not to strike them."""
        room_rad, nearing, rows = self._stops.room(state)
        fastest = np.maximum(_LIMIT_RATE_PER_S * (room_rad - _SHORT_OF_STOP_RAD), -_RETREAT_RAD_S)
        return Tasks(rows, BRAKING_PER_S * (fastest - nearing), self._limit_weights)
