"""Keeps a clip near the body that performs it, so that a policy only meets errors that it knows.

A body that strays or turns too far drags its clip along. The clip then makes for where it should
be, never far ahead of the body, and that is also how a heading goal steers.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...dynamics.rigid_body import State
from ...maths import rotations as rot
from ...maths.rotations import UP, Array
from .servos import PERIOD_S


class _Leash(NamedTuple):
    length: float
    rate_per_s: float

    def held(self, off: Array, off_goal: Array) -> Array:
        """How far off its clip the body is, a period on. Both have a last axis of parts."""
        return rot.capped(off + rot.capped(off_goal - off, self.rate_per_s * PERIOD_S), self.length)


_PATH, _HEADING, _STEERING = _Leash(0.15, 0.2), _Leash(0.4, 0.3), _Leash(0.4, 1.2)
"""In an adult's metres, and in radians."""


class Placings(NamedTuple):
    """Where each body's clip is laid in the world."""

    headings_rad: Array
    origins_m: Array

    @classmethod
    def plain(cls, count: int) -> Placings:
        return cls(np.zeros(count), np.zeros((count, 3)))

    @property
    def turns(self) -> Array:
        return rot.from_vector(self.headings_rad[:, None] * UP)

    def to_local(self, states: State) -> State:
        back = rot.inverse(turns := self.turns)
        return State(
            back[:, None] @ states.rotations,
            states.spins_rad_s @ turns,
            rot.rotate(back, states.com_m - self.origins_m),
            rot.rotate(back, states.com_m_s),
        )

    def to_world_m(self, points_m: Array) -> Array:
        return self.origins_m + rot.rotate(self.turns, points_m)

    def following(
        self, states: State, clip: State, goals: Placings, size: float, *, steered: bool
    ) -> Placings:
        """A period on. A steered clip has no place to make for, only a heading."""
        pelvis = states.rotations[:, 0] @ rot.inverse(self.turns @ clip.rotations[:, 0])
        off_rad = rot.to_vector(pelvis)[:, 2:]
        to_go_rad = np.angle(np.exp(1j * (goals.headings_rad - self.headings_rad)))[:, None]
        held_rad = (_STEERING if steered else _HEADING).held(off_rad, off_rad - to_go_rad)
        off_m, off_goal_m = (
            (states.com_m - each.to_world_m(clip.com_m)) * (1 - UP) / size
            for each in (self, self if steered else goals)
        )
        turned = self._replace(headings_rad=self.headings_rad + (off_rad - held_rad)[:, 0])
        wanted_m = states.com_m - size * _PATH.held(off_m, off_goal_m)
        shifts_m = (wanted_m - turned.to_world_m(clip.com_m)) * (1 - UP)
        return turned._replace(origins_m=self.origins_m + shifts_m)
