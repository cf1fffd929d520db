"""The footstep planner: where, when and facing which way the next two steps land.

`pendulum` places each foot, so the choices that remain are few: which foot, how soon, with or
without a flight, which way to turn, and on which side of the other leg. A beam search rolls their
sequences three steps forward, and the cheapest wins. So a side-step sequence, a crossover and a
turn into a run are not rules, but plans that compete. Units are an adult's.
"""

from __future__ import annotations

import cmath
from itertools import product
from typing import NamedTuple

import numpy as np

from ...maths.rotations import Array
from . import pendulum
from .pendulum import Choices, Constants, Stances, SteadyGait, Steps


class Costs(NamedTuple):
    """Per metre, second or radian, of each step."""

    miss: float = 0.5
    stride: float = 0.12
    lunge: float = 0.5
    """Of the square of the reach."""
    leap: float = 6.0
    """Of the same for the trailing leg, times the flight: a long leg cannot push off."""
    haste: float = 0.25
    flight: float = 1.8
    crossing: float = 0.8
    behind: float = 0.38
    """For crossing behind, where the knees meet unless the foot is well back."""
    turning: float = 0.03
    askew: float = 0.06
    overreach: float = 15.0
    clash: float = 1.0
    hop: float = 0.1
    """For stepping again with the foot that has just landed."""
    rethink: float = 0.22
    """For moving a landing that a foot is already making for."""
    left_first: float = 0.0


class Peril(NamedTuple):
    """A miss that further steps could keep up with costs little. The rest grows until a fall."""

    cost: float = 8.0
    ahead_m: float = 0.45
    behind_m: float = 0.3
    aside_m: float = 0.18
    """It is because a person runs best forward that a plan may turn."""


COSTS, PERIL = Costs(), Peril()
_HORIZON_S = 0.9
"""Plans of different lengths are compared by what their peril would be at this time."""
_FIRST_S, _LATER_S = (0.14, 0.2, 0.26, 0.32, 0.4), (0.24, 0.32, 0.4)
_RETHINK_S = (-0.05, -0.02, 0.0, 0.02, 0.05)
_FLIGHTS_S = (0.0, 0.08, 0.15)
_KEPT_OF_EACH, _KEPT = 4, 16
"""The search goes on with so many first steps of each foot and time, and so many pairs of steps.
A foot that is put down at once looks bad by itself, so it must not compete with the others yet."""
_TURNING_ON = 0.7
"""A plan that turns away from its gait goes on turning by this share in its second step."""


class Footstep(NamedTuple):
    side: int
    landing_m: complex
    """Of the middle of the sole."""
    facing: complex
    """Of the pelvis, at the landing."""
    lifts_in_s: float
    lands_in_s: float
    flight_s: float
    """How long before the landing the stance foot leaves the ground."""
    pressure_m: complex
    """Where the ground is to push until the foot lifts, or else until it lands."""
    com_m: complex
    """At the landing."""
    miss_m: float
    """How far from there the foot would have to land for the gait to be steady at once."""

    def scaled(self, length: float, time: float) -> Footstep:
        side, landing_m, facing, lifts_s, lands_s, flight_s, pressure_m, com_m, miss_m = self
        times_s = lifts_s * time, lands_s * time, flight_s * time
        lengths_m = pressure_m * length, com_m * length, miss_m * length
        return Footstep(side, landing_m * length, facing, *times_s, *lengths_m)

    def after(self, seconds: float, shift_m: complex) -> Footstep:
        """So much later, on ground that has moved so far."""
        side, landing_m, facing, lifts_s, lands_s, flight_s, pressure_m, com_m, miss_m = self
        times_s = lifts_s - seconds, lands_s - seconds, flight_s
        lengths_m = pressure_m + shift_m, com_m + shift_m, miss_m
        return Footstep(side, landing_m + shift_m, facing, *times_s, *lengths_m)


def plan_footsteps(
    now: Stances,
    body: Constants,
    gait: SteadyGait,
    *,
    landed: int | None = None,
    intended: Footstep | None = None,
    prices: Costs = COSTS,
) -> tuple[Footstep, Footstep]:
    """The best two. `now` is a column, with a state for each foot that could go first.

    `landed` is the side that stepped last, and `intended` the step that a foot is already making.
    """
    stood_s, most_rad = now.stood_s.item(0), pendulum.LIMITS.turn_rad
    if intended:
        times_s = [stood_s + intended.lands_in_s + change_s for change_s in _RETHINK_S]
    else:
        times_s = [*(stood_s + each_s for each_s in _FIRST_S), gait.step_s]
    home_rad = min(max(cmath.phase(gait.facing / now.facing.item(0)), -most_rad), most_rad)
    flights_s = sorted({*_FLIGHTS_S, gait.flight_s})
    choices = _every(times_s, flights_s, (0, 1, -1), (home_rad, most_rad, -most_rad))
    first = pendulum.step(now, choices, body, gait)
    costs = _costs(first, choices, gait, prices)
    if landed is not None:
        costs += prices.hop * (now.outward == 2 * landed - 1)
    elif prices.left_first:
        costs += prices.left_first * (now.outward < 0)
    if intended:
        turned = np.abs(first.after.facing - intended.facing) / 3
        costs += prices.rethink * (np.abs(first.after.stance_m - intended.landing_m) + turned)
    ranks = (costs + _peril(first, body)).reshape(len(costs) * len(times_s), -1)
    kept = ranks.argpartition(_KEPT_OF_EACH)[:, :_KEPT_OF_EACH]
    kept = (kept + ranks.shape[1] * np.arange(len(ranks))[:, None]).ravel()

    later = _every((*_LATER_S, gait.step_s), flights_s, (0, 1), (0.0,))
    turned_rad = choices.turn_rad[kept % costs.shape[1], None]
    onward_rad = _TURNING_ON * turned_rad * (turned_rad != home_rad)
    second, costs = _next(first, costs, kept, later, onward_rad, body, gait, prices)
    pairs = (costs + _peril(second, body)).argpartition(_KEPT, axis=None)[:_KEPT]
    third, costs = _next(second, costs, pairs, later, np.zeros(1), body, gait, prices)
    best = int(pairs[(costs + _peril(third, body)).argmin() // len(later.way)])
    one = _footstep(first, int(kept[best // len(later.way)]), 0.0)
    return one, _footstep(second, best, one.lands_in_s)


def _every(*options: tuple[float, ...] | list[float]) -> Choices:
    return Choices(*np.array(list(product(*options))).T)


def _next(
    steps: Steps,
    costs: Array,
    kept: Array,
    choices: Choices,
    onward_rad: Array,
    body: Constants,
    gait: SteadyGait,
    prices: Costs,
) -> tuple[Steps, Array]:
    """The steps after those that are kept. They turn onward, or else toward the gait's facing."""
    rows, columns = np.divmod(kept[:, None], costs.shape[1])
    now = Stances(*(_picked(each, rows, columns) for each in steps.after))
    most_rad = pendulum.LIMITS.turn_rad
    home_rad = np.minimum(np.maximum(np.angle(gait.facing / now.facing), -most_rad), most_rad)
    choices = choices._replace(turn_rad=np.where(onward_rad, onward_rad, home_rad))
    after = pendulum.step(now, choices, body, gait)
    return after, costs[rows, columns] + _costs(after, choices, gait, prices)


def _picked(values: Array, rows: Array, columns: Array) -> Array:
    """From values that have only one column, if no choice changes them."""
    return values[rows, columns % values.shape[1]]


def _costs(steps: Steps, choices: Choices, gait: SteadyGait, prices: Costs) -> Array:
    return (
        prices.miss * np.abs(steps.miss_m)
        + prices.stride * steps.stride_m
        + prices.lunge * steps.reach_m**2
        + prices.leap * steps.trailing_m**2 * steps.flight_s
        + prices.haste * np.abs(choices.lasts_s - gait.step_s)
        + prices.flight * np.abs(steps.flight_s - gait.flight_s)
        + prices.crossing * steps.crossing_m
        + prices.behind * (choices.way < 0)
        + prices.turning * np.abs(choices.turn_rad)
        + prices.askew * np.abs(steps.after.facing - gait.facing)
        + prices.overreach * steps.overreach_m
        + prices.clash * steps.clash
    )


def _peril(steps: Steps, body: Constants) -> Array:
    ahead_m, aside_m = steps.miss_m.real, steps.miss_m.imag
    ahead = ahead_m / np.where(ahead_m > 0, PERIL.ahead_m, PERIL.behind_m)
    beyond = np.maximum(1 - 1 / (np.hypot(ahead, aside_m / PERIL.aside_m) + 1e-9), 0)
    growth = np.exp(body.rate_per_s * (_HORIZON_S - steps.after.time_s))
    return PERIL.cost * beyond * np.abs(steps.miss_m) * growth


def _footstep(steps: Steps, index: int, begins_s: float) -> Footstep:
    after, (row, column) = steps.after, divmod(index, steps.miss_m.shape[1])
    return Footstep(
        side=int(after.outward[row, 0] < 0),
        landing_m=after.stance_m.item(row, column),
        facing=after.facing.item(row, column % after.facing.shape[1]),
        lifts_in_s=begins_s + steps.wait_s.item(row, column),
        lands_in_s=after.time_s.item(row, column),
        flight_s=steps.flight_s.item(row, column),
        pressure_m=steps.pressure_m.item(row, column),
        com_m=after.com_m.item(row, column),
        miss_m=abs(steps.miss_m.item(row, column)),
    )
