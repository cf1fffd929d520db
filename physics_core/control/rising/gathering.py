"""Before a get-up: muscles bring the limbs to its first pose, and the clip comes to the body."""

from __future__ import annotations

import numpy as np

from ...dynamics.rigid_body import State
from ...maths import rotations as rot
from ...maths.plane import flat
from ...maths.signals import smoothstep
from ...scene.sensors import Senses
from ..common.base import Command, Ending, Muscular, Phase
from ..common.part import Part
from ..terrain.ground_frame import Carriage
from .choosing import LYING_AS_ASKED, likeness

_SHORTEST_S, _SECONDS_PER_RAD = 0.35, 0.3
_SETTLING_S = 0.15
_TONE = 1.5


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
        astray = likeness(self.part, state, self.part.shot.clip) < LYING_AS_ASKED
        return Ending.ROLLED_AWAY if astray else Ending.READY_TO_RISE
