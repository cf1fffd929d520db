"""Before a get-up: muscles bring the limbs to its first pose, and the clip comes to the body."""

from __future__ import annotations

import numpy as np

from ...dynamics.rigid_body import State
from ...maths import rotations as rot
from ...maths.plane import flat
from ...maths.signals import smoothstep
from ...scene.sensors import Senses
from ...skeleton import Clip
from ..common.base import Command, Ending, Muscular, Phase
from ..common.part import Part
from ..terrain.ground_frame import Carriage

_SHORTEST_S, _SECONDS_PER_RAD = 0.35, 0.3
_SETTLING_S = 0.15
_TONE = 1.5
_LEAST_LIKENESS = -0.3
"""On its side, a body can roll to either get-up. It cannot turn right over."""
_LYING_AS_ASKED = 0.6


def _likeness(part: Part, state: State, get_up: Clip) -> float:
    """From -1 to 1: how nearly the trunk lies the same way up as at the start of this get-up."""
    trunk = [body for body, name in enumerate(part.model.parts) if name in ("pelvis", "chest")]
    ups = get_up.rotations[0, trunk, 2]
    return float(rot.dot(ups, state.rotations[trunk, 2]).mean())


def fitting_get_up(part: Part, state: State) -> Part | None:
    """The user's that starts most as it lies. It is choosier if it can also rise with none."""
    shot = part.lead.shot
    best = max(shot.get_ups, key=lambda clip: _likeness(part, state, clip), default=None)
    least = _LYING_AS_ASKED if shot.get_up == "auto" else _LEAST_LIKENESS
    return part.getting_up(best) if best and _likeness(part, state, best) > least else None


def aligned(part: Part, state: State) -> Carriage:
    """The frame that lays the part's first pose, as nearly as it can, where the body is."""
    model, (com_m, *_) = part.model, part.reference.com[0]
    own = flat(model.offsets(state.rotations)[1])
    wanted = flat(model.offsets(part.reference.rotations[0])[1])
    heading_rad = float(np.angle(model.masses_kg @ (own * wanted.conj())))
    return Carriage.matching(com_m * (1, 1, 0), state.com_m * (1, 1, 0), heading_rad)


class Gathering(Muscular):
    phase = Phase.GATHERING

    def __init__(self, part: Part, state: State, time_s: float) -> None:
        super().__init__(part)
        self._from, first = (
            part.muscles.angles_rad(part.model.local_rotations(rotations))
            for rotations in (state.rotations, part.reference.rotations[0])
        )
        self._turns = first - self._from
        self._since_s = time_s
        self._lasts_s = _SHORTEST_S + _SECONDS_PER_RAD * float(rot.length(self._turns).max())
        self._done_s = time_s + self._lasts_s + _SETTLING_S

    def act(self, time_s: float, state: State, senses: Senses) -> Command:
        x = min((time_s - self._since_s) / self._lasts_s, 1.0)
        pose = self._from + self._turns * smoothstep(x)
        tone = _TONE * min(4 * x, 1.0) * self.part.cue(time_s).stiffness
        return self._drive(state, self.part.muscles.toward(state, pose), self._gains(tone))

    def ending(self, time_s: float, state: State, senses: Senses) -> Ending | None:
        if time_s < self._done_s:
            return None
        astray = _likeness(self.part, state, self.part.shot.clip) < _LYING_AS_ASKED
        return Ending.ROLLED_AWAY if astray else Ending.READY_TO_RISE
