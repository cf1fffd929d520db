"""How a hit reaches the character: late to the balance, and at once to the muscles' tone."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...dynamics.rigid_body import Dynamics
from ...maths.rotations import Array
from ...shot import Push
from .keyed_inputs import Cue

_WAKING_S = 0.04
_KICKS_M_S, _SLACKS = (0.0, 0.5, 1.2, 2.0), (0.0, 0.88, 0.88, 0.3)
"""The share of their stiffness that muscles lose to a hit. A very hard one finds the trunk's
own stiffness, or it would fold the body in two."""
_LONGEST_SURPRISE_S = 0.4
_BRACING_S = 0.5
_UNASSISTED_S, _FORGOTTEN_S = 0.6, 3 * _BRACING_S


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


def surprise_s(push: Push) -> float:
    """Only a push's start is a surprise; the character braces against the rest."""
    return min(push.duration_s, _LONGEST_SURPRISE_S)


def startle(
    time_s: float, pushes: tuple[Push, ...], dynamics: Dynamics, rate: float, cue: Cue
) -> Startle:
    """`rate` is the capture point's rate of divergence [1/s]."""
    model, felt = dynamics.model, Startle()
    for push in pushes:
        if (since_s := time_s - push.start_s) < 0:
            continue
        if (left_s := push.duration_s - since_s) < -_FORGOTTEN_S:
            felt = felt._replace(hit=True)
            continue
        force_n = np.array(push.force_n)
        kick_m_s = math.hypot(*push.force_n) * surprise_s(push) / model.mass_kg
        slack = float(np.interp(kick_m_s, _KICKS_M_S, _SLACKS))
        slack *= math.exp(-((max(since_s - surprise_s(push), 0) / _BRACING_S) ** 2))
        # A push that lands higher up tips the body more.
        height_m = dynamics.origins[model.spec.index(push.body), 0, 2]
        leverage = height_m / max(dynamics.state.com_m[2], 0.3 * model.size)
        steady_m = leverage * complex(*force_n[:2]) / (model.mass_kg * rate**2)
        felt = Startle(
            hit=True,
            alertness=min(
                felt.alertness, max((since_s - cue.acting.reaction_s) / _WAKING_S + 1, 0)
            ),
            tone=min(felt.tone, 1 - slack),
            to_come_m=felt.to_come_m + steady_m * (1 - math.exp(-rate * max(left_s, 0))),
            pushing_m=felt.pushing_m + steady_m * (left_s > 0),
            directions=felt.directions + (force_n,) * (left_s > -_UNASSISTED_S),
        )
    return felt
