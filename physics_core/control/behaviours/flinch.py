"""The body gives way to a hit, and then rights itself.

A blow snaps the head back, folds the belly or rolls the shoulder, and the arms jerk up. A plain
push only leans the trunk.
"""

import math
from typing import NamedTuple

import numpy as np

from ...dynamics.rigid_body import Model
from ...maths import rotations as rot
from ...maths.rotations import UP, Array
from ...shot import Push
from ..common.blows import Blow
from ..common.hit_reaction import surprise_s
from ..common.keyed_inputs import Cue
from ..common.plan import TickPlan
from ..common.posture import LEAN_SHARES
from .base import Addition, Behaviour, Response, bend, responses, step_response


class _Recoil(NamedTuple):
    """Turns [rad] along a blow. One that is negative is against it."""

    trunk: float = 0.0
    head: float = 0.0
    roll: float = 0.0
    """Of the shoulders about the vertical, if the blow is square on one of them."""


_RECOILS = {
    "head": _Recoil(trunk=0.38, head=0.45),
    "chest": _Recoil(trunk=0.36, head=-0.2),
    **dict.fromkeys(("spine", "pelvis"), _Recoil(trunk=-0.3, head=-0.1)),
    "upper_arm": _Recoil(trunk=0.12, head=-0.15, roll=0.75),
    **dict.fromkeys(("forearm", "hand"), _Recoil(roll=0.4)),
    **dict.fromkeys(("thigh", "shin", "foot"), _Recoil(trunk=-0.15)),
}
_CREATURE_RECOIL = _Recoil(head=0.5)
_ROLL_SHARES = {"pelvis": 0.3, "spine": 0.65, "chest": 1.0, "head": 0.5}
_ROLL_SHARES |= dict.fromkeys(("upper_arm", "forearm", "hand"), 1.0)
_GUARD_RAD = {"upper_arm": 0.3, "forearm": 1.3, "hand": 1.3}
"""How far arms that hang are thrown forward."""
_DUCK_M, _ONSET_S, _RELEASE = 0.025, 0.05, 0.8

_GIVE_RAD_S_M, _MOST_GIVE_RAD = 0.3, 0.4
"""The chest's lean per m/s that a plain push gives the whole body."""
_ROLL_RAD_S_M2, _MOST_ROLL_RAD = 25.0, 0.8
_GIVING_S, _RIGHTING_S, _RIGHTED_S = 0.07, 0.16, 1.6
_SHORTEST_LEAN_S, _ROLLED_ON_S = 0.15, 0.1


class Flinch(Behaviour):
    humanoids_only, acts_off_feet = False, True

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._leans, self._rolls = self._shares(LEAN_SHARES), self._shares(_ROLL_SHARES)
        self._head, self._guard_rad = self._shares({"head": 1.0}), self._shares(_GUARD_RAD)
        self._neck = np.maximum(self._head, np.equal(model.regions, "head"))

    def cued(self, cue: Cue, time_s: float, pushes: tuple[Push, ...]) -> Cue:
        ducked = sum(each.weight[0] for each in _responses(time_s, pushes, cue))
        return cue._replace(crouch_m=cue.crouch_m + _DUCK_M * ducked)

    def is_active(self, plan: TickPlan) -> bool:
        return any(0 <= plan.time_s - push.start_s < _lasts_s(push) for push in plan.pushes)

    def addition(self, plan: TickPlan) -> Addition:
        plain = (push for push in plan.pushes if not isinstance(push, Blow))
        give = sum((self._give(plan, push) for push in plain), np.zeros((3, 3)))
        weight = plan.cue.weight("flinch") * plan.cue.acting.emphasis
        turns = bend(self._leans, plan.give * weight * give)
        for blow, weights in _responses(plan.time_s, plan.pushes, plan.cue):
            turns += np.multiply.outer(weights, self._recoil(plan, blow))
        return Addition(turns)

    def _recoil(self, plan: TickPlan, blow: Blow) -> Array:
        """Each body's rotation vector."""
        model, rotations = self._model, plan.target.rotations
        body, way = model.spec.index(blow.body), rot.unit(np.array(blow.force_n))
        if not model.feet:
            out_m = plan.dynamics.origins[self._head.argmax(), 0] - plan.dynamics.state.com_m
            shares = (self._head + self._neck) / 2
            return np.outer(_CREATURE_RECOIL.head * shares, rot.cross(rot.unit(out_m), way))
        recoil = _RECOILS.get(model.parts[body], _Recoil())
        leans = recoil.trunk * self._leans + recoil.head * self._head
        right = rotations[model.spec.index("chest"), :, 0]
        shoulder = right if blow.body.endswith(".R") else -right
        turns = np.outer(leans, rot.cross(UP, way))
        turns += np.outer(self._rolls, recoil.roll * rot.cross(shoulder, way)[2] * UP)
        hanging = np.maximum(rotations[:, 2, 2], 0)
        return turns + (self._guard_rad * hanging)[:, None] * rotations[:, :, 0]

    def _give(self, plan: TickPlan, push: Push) -> Array:
        """The lean under a plain push, as a rotation vector over its two rates."""
        model, dynamics, since_s = self._model, plan.dynamics, plan.time_s - push.start_s
        kick_m_s = np.array(push.force_n) * surprise_s(push) / model.mass_kg
        if push.body in ("chest", "head"):
            turn = rot.capped(rot.cross(UP, kick_m_s) * _GIVE_RAD_S_M, _MOST_GIVE_RAD)
            lasts_s = max(surprise_s(push), _SHORTEST_LEAN_S)
        elif push.body.startswith(("upper_arm", "forearm")):
            lever_m = dynamics.origins[model.spec.index(push.body), 0] - dynamics.state.com_m
            roll_rad = _ROLL_RAD_S_M2 * rot.cross(lever_m, kick_m_s)[2] / model.size
            turn = _MOST_ROLL_RAD * math.tanh(roll_rad / _MOST_ROLL_RAD) * UP
            lasts_s = push.duration_s + _ROLLED_ON_S
        else:
            return np.zeros((3, 3))
        given = step_response(since_s, _GIVING_S) - step_response(since_s - lasts_s, _RIGHTING_S)
        return np.outer(given, turn)


def _lasts_s(push: Push) -> float:
    return push.duration_s + _RIGHTED_S * (push.pace if isinstance(push, Blow) else 1.0)


def _responses(time_s: float, pushes: tuple[Push, ...], cue: Cue) -> list[Response]:
    return responses("flinch", time_s, pushes, cue, _ONSET_S, _RELEASE)
