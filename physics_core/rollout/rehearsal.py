"""How much assist a clip needs when nothing disturbs it. After a disturbance it gets no more."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..control.common.part import Part
from ..maths import signals
from ..maths.rotations import length
from ..shot import TICK_HZ, ticks_in
from ..staging.stage import Moment, Stage

_STRETCH_TICKS = ticks_in(0.5)
"""Each has an engine of its own, so that the need is the same however far it was asked for."""
_AROUND = np.arange(-10, 11)
_BELL = np.exp(-((_AROUND / (0.04 * TICK_HZ)) ** 2) / 2)


class Player(NamedTuple):
    """Plays a bare stage."""

    first: Callable[[Stage], Moment]
    until: Callable[[Stage, Moment, int], list[Moment]]


class Rehearsal:
    """The clip alone on a level floor, played only as far as a demanding moment is asked about."""

    def __init__(self, part: Part, player: Player) -> None:
        reference, stage = part.reference, Stage.bare(part)
        self._stage, self._player, self._last_tick = stage, player, reference.last_tick
        # It has no furniture, and assist that stood in for a seat is no need of the clip's.
        seated = signals.running_max(reference.supports.off_floor.any(axis=1), TICK_HZ // 2)
        self._needy = (np.array(reference.is_demanding) & ~seated)[: self._last_tick + 1]
        self._used = np.zeros((self._last_tick + 1, 2))
        self._latest: Moment | None = None

    def need_at(self, tick: int) -> tuple[float, float]:
        """Force [N] and torque [N·m]. Past the clip's end, the most that its last second had."""
        if tick > self._last_tick:
            ticks = range(max(self._last_tick - TICK_HZ, 0), self._last_tick + 1, 4)
            return max(map(self.need_at, ticks))
        if not self._needy[tick]:
            return 0.0, 0.0
        around = np.clip(tick + _AROUND, 0, self._last_tick)
        self._play_until(int(around[-1]))
        force_n, torque_nm = (_BELL @ self._used[around] / _BELL.sum()).tolist()
        return force_n, torque_nm

    def get_ahead_of(self, tick: int) -> None:
        """Does now what a disturbance at this tick would have to wait for."""
        if self._needy[tick:].any():
            self._play_until(min(tick + len(_AROUND), self._last_tick))

    def _play_until(self, tick: int) -> None:
        latest = self._latest or self._player.first(self._stage)
        while latest.tick < tick and not latest.actors[0].fallen:
            until = min(latest.tick + _STRETCH_TICKS, self._last_tick)
            moments = self._player.until(self._stage, latest, until)
            for moment in moments:
                self._used[moment.tick] = length(moment.actors[0].assist)
            latest = moments[-1]
        self._latest = latest
