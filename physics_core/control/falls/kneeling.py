"""A fall that stops on its knees for a moment, and then pitches forward."""

from __future__ import annotations

import numpy as np

from ...dynamics.rigid_body import Dynamics, State
from ...maths import rotations as rot
from ...maths.rotations import UP, Array
from ...shot import Push
from ..common.blows import Dealt
from ..common.plan import TickPlan
from ..whole_body.solver import Tasks
from ..whole_body.tasks import Servo

# An adult's.
_COM, _TRUNK = Servo(weight=1.5, rate_per_s=6.0, hardest_m_s2=8.0), Servo(0.06, rate_per_s=9.0)
_KNEELING_S, _TOPPLING_S = 1.5, 0.3
"""From when the legs give way until it has left its knees, and how long that leaving takes."""
_OVER_KNEES_M, _BEHIND_KNEES_M, _TOPPLING_M = 0.5, 0.17, 0.3
_SINKING_M_S, _PAST_KNEES_M, _UPRIGHT = 1.0, 0.0, 0.6


def kneels_for_s(time_s: float, pushes: tuple[Push, ...], dynamics: Dynamics) -> float:
    """How much longer it is to stay on its knees; 0 if it is not to, or cannot."""
    model, state = dynamics.model, dynamics.state
    falls = (push.downfall for push in pushes if isinstance(push, Dealt) and push.downfall)
    if not (ends_s := [fall.end_s for fall in falls if fall.way == "knees"]):
        return 0.0
    past_m = (state.com_m - dynamics.origins[model.shins, 0].mean(axis=0)) @ _ahead(state)
    is_able = past_m < _PAST_KNEES_M * model.size and state.rotations[0, 2, 2] > _UPRIGHT
    return max(max(ends_s) + _KNEELING_S * model.size**0.5 - time_s, 0.0) * bool(is_able)


def kneeling_tasks(plan: TickPlan, ground_m: float, left_s: float) -> list[Tasks]:
    """The centre of mass sinks to its place over the knees, and the trunk stays upright."""
    model, state = plan.part.model, plan.dynamics.state
    quick, trunk = model.size**-0.5, [0, model.spec.index("chest")]
    ahead_m = _TOPPLING_M if left_s * quick < _TOPPLING_S else -_BEHIND_KNEES_M
    wanted_m = plan.dynamics.origins[model.shins, 0].mean(axis=0) + ahead_m * model.size * _ahead(
        state
    )
    wanted_m[2] = ground_m + _OVER_KNEES_M * model.size
    rate = _COM.rate_per_s * quick
    wanted_m_s = rot.capped(rate / 2 * (wanted_m - state.com_m), _SINKING_M_S / quick)
    wanted_m_s2 = rot.capped(2 * rate * (wanted_m_s - state.com_m_s), _COM.hardest_m_s2)

    rate = _TRUNK.rate_per_s * quick
    righting = rate * rot.cross(state.rotations[trunk, :, 2], UP) - 2 * state.spins_rad_s[trunk]
    weights = np.full(6, _TRUNK.weight * model.mass_kg * model.size**2)
    return [
        Tasks(np.eye(3, model.width), wanted_m_s2, np.full(3, _COM.weight * model.mass_kg)),
        Tasks(model.rows[trunk].reshape(6, -1), rate * righting.ravel(), weights),
    ]


def _ahead(state: State) -> Array:
    return rot.unit(rot.cross(UP, state.rotations[0, :, 0]))
