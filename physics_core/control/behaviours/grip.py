"""Hands that hold one thing between them, as the clip shows, keep hold of it when it is hit."""

from __future__ import annotations

import numpy as np

from ...dynamics.rigid_body import Dynamics
from ...maths import rotations as rot
from ...maths import signals
from ...maths.rotations import Array
from ...shot import TICK_HZ, ticks_in
from ..common.part import Part
from ..common.plan import TickPlan
from ..common.standing import ENOUGH_TO_STAND
from ..whole_body.solver import Tasks
from ..whole_body.tasks import Servo
from .base import Addition, Behaviour, toward

_WIDEST_M, _AHEAD_M, _STEADY_M, _STEADY_S, _EASE_S = 0.7, 0.22, 0.012, 1.0, 0.08
"""Such hands are in front of the trunk, and their distance stays this steady for so long."""
_PALM_M = 0.1
_LINK, _FIRMEST = Servo(weight=2.0, rate_per_s=45.0, hardest_m_s2=150.0), 6.0


def holding(part: Part) -> list[float]:
    """From 0 to 1, on each tick of the clip."""
    model, reference, hands = part.model, part.reference, part.model.spec.pair("hand")
    if not hands:
        return [0.0] * reference.ticks
    joints_m = model.offsets(reference.rotations)[0] / model.size
    apart_m, reach = (
        rot.length(np.subtract(*joints_m[:, hands].swapaxes(0, 1))),
        ticks_in(_STEADY_S / 2),
    )
    steady = signals.running_max(apart_m, reach) + signals.running_max(-apart_m, reach) < _STEADY_M
    chest = model.spec.index("chest")
    ahead_m = rot.dot(
        joints_m[:, hands].mean(axis=1) - joints_m[:, chest], reference.rotations[:, chest, :, 1]
    )
    holds = signals.running_max(steady, reach) & (apart_m < _WIDEST_M) & (ahead_m > _AHEAD_M)
    holds &= ~reference.resting[:, np.isin(model.ball_bodies, hands)].any(axis=1)
    weights: list[float] = signals.smooth(holds, _EASE_S * TICK_HZ, keep_slope=False).tolist()
    return weights


class Grip(Behaviour):
    regions = ("arm.L", "arm.R")

    def is_active(self, plan: TickPlan) -> bool:
        if plan.clip_tick is None or all(push.start_s > plan.time_s for push in plan.pushes):
            return False
        keyed = plan.part.cue(plan.time_s).strength[self._model.in_arm]
        return plan.part.prepared(holding)[plan.clip_tick] > 0 and keyed.min() >= ENOUGH_TO_STAND

    def addition(self, plan: TickPlan) -> Addition:
        assert plan.clip_tick is not None
        model, target, chest = self._model, plan.target, self._model.spec.index("chest")
        weight, clip = (
            plan.part.prepared(holding)[plan.clip_tick],
            plan.part.reference.at(plan.clip_tick),
        )
        arms = (np.flatnonzero(model.in_arm) + 1).tolist()
        carried = target.rotations[chest] @ clip.rotations[chest].T @ clip.rotations[arms]
        turns = toward(target, arms, carried, np.array([weight, 0, 0]), chest)
        firmness = 1 + weight * (min(1 / plan.tone, _FIRMEST) - 1)
        link = self._link(plan.dynamics, Dynamics(model, clip.state), weight)
        return Addition(turns, firmness, (link,))

    def _link(self, dynamics: Dynamics, clip: Dynamics, weight: float) -> Tasks:
        """The left hand keeps its place on the right one, and turns with it."""
        model, (left, right) = self._model, self._model.spec.pair("hand")
        rotations, spins_rad_s = dynamics.state[:2]
        turn, rate = rotations[right] @ clip.state.rotations[right].T, _LINK.rate_per_s
        blend: Array = np.zeros((1, len(model.ball_bodies)))
        blend[0, [model.ball_bodies.tolist().index(hand) for hand in (left, right)]] = 1, -1
        apart_m, parting_m_s, swung_m_s2 = np.tensordot(blend[0], dynamics.balls, 1)
        wanted_m = turn @ (blend[0] @ clip.balls[:, 0])
        lag_m_s = rot.cross(spins_rad_s[right], wanted_m) - parting_m_s
        spring = rot.capped(rate * (rate * (wanted_m - apart_m) + 2 * lag_m_s), _LINK.hardest_m_s2)
        off_rad = rot.to_vector(turn @ clip.state.rotations[left] @ rotations[left].T)
        twist = rate * (rate * off_rad + 2 * (spins_rad_s[right] - spins_rad_s[left]))
        rows = dynamics.ball_rows(blend) + rot.skew(wanted_m) @ model.rows[right]
        weights = (
            weight * _LINK.weight * model.mass_kg * np.repeat([1, (_PALM_M * model.size) ** 2], 3)
        )
        return Tasks(
            np.vstack([rows, model.rows[left] - model.rows[right]]),
            np.append(spring - swung_m_s2, twist),
            weights,
        )
