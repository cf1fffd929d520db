"""Elastic pins. Each draws a body toward an object as a hand on a spring would."""

from __future__ import annotations

from ..maths import rotations as rot
from ..maths.rotations import Array
from ..shot import GRAVITY_M_S2
from .pins import Tie
from .puppet import Puppet

_STIFFNESS_S2, _DAMPING_S = 9.0, 0.6
"""For each kilogram of the whole character."""
_OWN_STIFFNESS_S2, _OWN_DAMPING_S = 2500.0, 40.0
"""The most for each kilogram of the body that is held, which a force from a tick ago must not
shake."""
_STRONGEST = 1.5
"""In body weights."""


class RunningTugs:
    def __init__(self, ties: list[Tie], puppets: list[Puppet]) -> None:
        self._ties, self._puppets = ties, puppets
        self._held: list[Tie] = []

    @property
    def holding(self) -> bool:
        return bool(self._held)

    def switch(self, tick: int) -> None:
        self._held = [tie for tie in self._ties if tie.held[tick]]

    def forces_n(self, who: int, time_s: float) -> list[tuple[int, Array]]:
        """Each of the character's bodies that is drawn, with the force on its centre."""
        puppet = self._puppets[who]
        return [_tug(puppet, tie, time_s) for tie in self._held if tie.character == who]


def _tug(puppet: Puppet, tie: Tie, time_s: float) -> tuple[int, Array]:
    assert tie.track is not None
    model, hand = puppet.model, tie.track.at(time_s)
    body = model.spec.index(tie.pin.body)
    (centre_m, velocity_m_s), own_kg = puppet.centres[body], model.masses_kg[body]
    stiffness_n_m = min(_STIFFNESS_S2 * model.mass_kg / model.size, _OWN_STIFFNESS_S2 * own_kg)
    damping_ns_m = min(_DAMPING_S * model.mass_kg, _OWN_DAMPING_S * own_kg)
    force_n = stiffness_n_m * (hand.position_m - centre_m) - damping_ns_m * velocity_m_s
    return body, rot.capped(force_n, _STRONGEST * GRAVITY_M_S2 * model.mass_kg)
