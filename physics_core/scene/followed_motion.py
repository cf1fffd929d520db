"""An object's motion in a live shot, where the physics may know nothing of the frames to come.

Poses are rounded to a grid about the first one. So a move that is played by hand, and the same move
as it is read from Blender's single-precision keys, are equal to the last bit.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..maths import rotations as rot
from ..maths.rotations import Array
from ..scenery import Motion
from ..shot import TICK_HZ
from .keyed_motion import TELEPORT_M_S, Pose, Track

_GRID_M, _GRID_RAD = 2**-12, 2**-13

Offset = tuple[int, ...]
"""From a first pose, in steps of the grid: a shift, and then a rotation vector in world axes."""
NOWHERE: Offset = (0,) * 6


def offset_of(shift_m: Array, turn: Array) -> Offset:
    steps = np.concatenate([shift_m / _GRID_M, rot.to_vector(turn) / _GRID_RAD])
    return tuple(np.rint(steps).astype(int).tolist())


def shift_and_turn(offset: Sequence[int]) -> tuple[Array, Array]:
    """Undoes `offset_of`."""
    return np.multiply(offset[:3], _GRID_M), rot.from_vector(np.multiply(offset[3:], _GRID_RAD))


class FollowedTrack(Track):
    """It goes straight from each sample to the next, and can be given more as it is played."""

    def __init__(self, motion: Motion, rate_hz: float, origin_m: Array) -> None:
        rotations, positions_m = motion.rotations, motion.positions_m
        super().__init__(Motion(rotations[:1], positions_m[:1]), rate_hz, origin_m)
        self._rate_hz, self._offsets = rate_hz, [NOWHERE]
        self._stretch: tuple[object, Pose] = None, super().at(0.0)
        for sample in range(1, len(positions_m)):
            turn = rotations[sample] @ rotations[0].T
            self.move_to(sample, offset_of(positions_m[sample] - positions_m[0], turn))

    def move_to(self, sample: int, offset: Offset) -> None:
        """From where it was on the sample before. Samples come in order."""
        if offset != self._offsets[-1]:
            self._offsets += [*self._offsets[-1:] * (sample - len(self._offsets)), offset]
            if not self.moves:
                self.moves, self.waking_tick = True, tick_of(sample - 1, self._rate_hz)

    def at(self, time_s: float) -> Pose:
        sample, last = max(int(time_s * self._rate_hz + 1e-6), 0), len(self._offsets) - 1
        ends = self._offsets[min(sample, last)], self._offsets[min(sample + 1, last)]
        if ends != self._stretch[0]:
            self._stretch = ends, self._setting_out(*ends)
        start, later_s = self._stretch[1], time_s - sample / self._rate_hz
        if ends[0] == ends[1] or later_s < 1e-6:
            return start
        rotation = rot.from_vector(start.spin_rad_s * later_s) @ start.rotation
        return Pose(rotation, start.position_m + start.velocity_m_s * later_s, *start[2:])

    def _setting_out(self, start: Offset, end: Offset) -> Pose:
        (from_m, from_turn), (to_m, to_turn) = shift_and_turn(start), shift_and_turn(end)
        rate_hz = self._rate_hz * (math.dist(from_m, to_m) * self._rate_hz < TELEPORT_M_S)
        spin_rad_s = rot.to_vector(to_turn @ from_turn.T) * rate_hz
        rotation, position_m = from_turn @ self.rotations[0], self.positions_m[0] + from_m
        return Pose(rotation, position_m, (to_m - from_m) * rate_hz, spin_rad_s)


def tick_of(sample: int, rate_hz: float) -> int:
    """The last that does not come after the sample."""
    return math.floor(sample / rate_hz * TICK_HZ)
