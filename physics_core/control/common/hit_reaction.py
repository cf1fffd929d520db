"""How a hit reaches the character: late to the balance, and at once to the muscles' tone."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...dynamics.rigid_body import Dynamics
from ...maths import rotations as rot
from ...maths.rotations import UP, Array
from ...shot import Push

REACTION_S = 0.1
_WAKING_S = 0.04
_KICKS_M_S, _FLINCHES = (0.0, 0.5, 1.2, 2.0), (0.0, 0.88, 0.88, 0.3)
"""The share of their stiffness that muscles lose to a hit. A very hard one finds the trunk's
own stiffness, or it would fold the body in two."""
_LONGEST_SURPRISE_S = 0.4
_BRACING_S = 0.5
_UNASSISTED_S = 0.6
_HIGH_ON_THE_TRUNK = ("chest", "head")
_GIVE_RAD_S_M = 0.3
"""The chest's lean per m/s that a hit gives the whole body."""
_MOST_GIVE_RAD = 0.4
_ROLL_RAD_S_M2, _MOST_ROLL_RAD = 25.0, 0.8
_GIVING_S, _RIGHTING_S = 0.07, 0.16
_NO_GIVE = np.zeros((3, 3))


class Startle(NamedTuple):
    hit: bool = False
    """Whether there has been one yet."""
    alertness: float = 1.0
    """0 during the reaction time, when balance goes on as if nothing had happened."""
    tone: float = 1.0
    to_come_m: complex = 0j
    """How far the rest of the pushes now felt will move the capture point."""
    pushing_m: complex = 0j
    """The shift of the centre of pressure that would balance them."""
    directions: tuple[Array, ...] = ()
    """Of the hits, while they last and a little longer."""
    give: Array = _NO_GIVE
    """How the trunk yields to hits on it, as `Target.bent` takes it."""


def startle(time_s: float, pushes: tuple[Push, ...], dynamics: Dynamics, rate: float) -> Startle:
    """`rate` is the capture point's rate of divergence [1/s]."""
    model, felt = dynamics.model, Startle()
    for push in pushes:
        since_s, force_n = time_s - push.start_s, np.array(push.force_n)
        if since_s < 0:
            continue
        left_s = push.duration_s - since_s
        # Only a push's start is a surprise; the character braces against the rest.
        surprise_s = min(push.duration_s, _LONGEST_SURPRISE_S)
        kick_m_s = force_n * surprise_s / model.mass_kg
        kick = math.hypot(*kick_m_s)
        flinch = float(np.interp(kick, _KICKS_M_S, _FLINCHES))
        flinch *= math.exp(-((max(since_s - surprise_s, 0) / _BRACING_S) ** 2))
        give = felt.give
        if push.body in _HIGH_ON_THE_TRUNK and since_s < 5 * _BRACING_S:
            lean = rot.capped(rot.cross(UP, kick_m_s) * _GIVE_RAD_S_M, _MOST_GIVE_RAD)
            righting = _response(since_s - max(surprise_s, 0.15), _RIGHTING_S)
            give = give + np.outer(_response(since_s, _GIVING_S) - righting, lean)
        if (
            push.body.startswith(("upper_arm", "forearm")) and left_s > -5 * _BRACING_S
        ):  # the shoulder rolls with it
            lever_m = dynamics.origins[model.spec.index(push.body), 0] - dynamics.state.com_m
            roll = _ROLL_RAD_S_M2 * rot.cross(lever_m, kick_m_s)[2] / model.size
            rolled = _response(since_s, _GIVING_S) - _response(-left_s - 0.1, _RIGHTING_S)
            give = give + np.outer(rolled, _MOST_ROLL_RAD * math.tanh(roll / _MOST_ROLL_RAD) * UP)
        # A push that lands higher up tips the body more.
        height_m = dynamics.origins[model.spec.index(push.body), 0, 2]
        leverage = height_m / max(dynamics.state.com_m[2], 0.3 * model.size)
        steady_m = leverage * complex(*force_n[:2]) / (model.mass_kg * rate**2)
        felt = Startle(
            hit=True,
            alertness=min(felt.alertness, max((since_s - REACTION_S) / _WAKING_S + 1, 0)),
            tone=min(felt.tone, 1 - flinch),
            to_come_m=felt.to_come_m + steady_m * (1 - math.exp(-rate * max(left_s, 0))),
            pushing_m=felt.pushing_m + steady_m * (left_s > 0),
            directions=felt.directions + (force_n,) * (left_s > -_UNASSISTED_S),
            give=give,
        )
    return felt


def _response(time_s: float, lag_s: float) -> Array:
    """A critically damped step from 0 to 1, with its velocity and acceleration."""
    if time_s < 0:
        return np.zeros(3)
    x = time_s / lag_s
    return np.array([1, 0, 0]) + math.exp(-x) * np.array([-1 - x, x / lag_s, (1 - x) / lag_s**2])
