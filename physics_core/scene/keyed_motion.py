"""Reads keyed values and animated objects at any time between the clip's samples."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..maths import rotations as rot
from ..maths.rotations import Array
from ..scenery import Motion
from ..shot import PHYSICS_HZ, TICK_HZ, ticks_for, ticks_in
from ..skeleton import Clip

TELEPORT_M_S = 60.0
"""An object that goes faster than this for just one frame was moved between frames."""
_SUDDEN = 4.0
"""Just one, if it goes this many times as far on it as on the frames before and after."""


class Pose(NamedTuple):
    """A rigid object at one instant, in world axes."""

    rotation: Array
    position_m: Array
    velocity_m_s: Array
    spin_rad_s: Array

    def about(self, point_m: Array) -> Pose:
        """The same motion, told of a point that is given in the object's frame."""
        lever = self.rotation @ point_m
        velocity = self.velocity_m_s + rot.cross(self.spin_rad_s, lever)
        return Pose(self.rotation, self.position_m + lever, velocity, self.spin_rad_s)

    def velocities_m_s(self, points_m: Array) -> Array:
        return self.velocity_m_s + rot.cross(self.spin_rad_s, points_m - self.position_m)

    def local_box_m(self, box_m: Array) -> Array:
        """The box in the object's frame that holds this one. Each is a middle and half extents."""
        middle_m = (box_m[0] - self.position_m) @ self.rotation
        return np.stack([middle_m, box_m[1] @ np.abs(self.rotation)])

    @property
    def row(self) -> Array:
        """Position, quaternion, velocity and spin, as the engine has them."""
        turn = rot.to_quaternion(self.rotation)
        return np.concatenate([self.position_m, turn, self.velocity_m_s, self.spin_rad_s])


class Track:
    """A `Motion` on every physics step, so that its velocity does not jump from frame to frame."""

    def __init__(self, motion: Motion, rate_hz: float, origin_m: Array) -> None:
        self.moves = motion.moves
        self.waking_tick = 0
        """If it moves: before this tick, it counts as still."""
        clip = Clip(rate_hz, motion.rotations[:, None], motion.positions_m[:, None] - origin_m)
        self._last_step = (ticks_for(clip) - 1) * PHYSICS_HZ // TICK_HZ
        """That of the clip's last tick, after which it stays where it is."""
        if self.moves:
            clip = clip.resampled(PHYSICS_HZ, int(clip.duration_s * PHYSICS_HZ) + 12)
        self.rotations, self.positions_m = clip.rotations[:, 0], clip.positions_m[:, 0]
        self._velocities = np.diff(self.positions_m, axis=0) * PHYSICS_HZ
        if (fast := rot.length(self._velocities) > TELEPORT_M_S).any():
            frames = np.arange(len(fast)) * rate_hz // PHYSICS_HZ
            # Resampling spreads a jump over the frames beside it.
            self._velocities[fast & np.isin(frames, _jumps(motion)[:, None] + (-1, 0, 1))] = 0
        turns = self.rotations[1:] @ rot.inverse(self.rotations[:-1])
        self._spins = rot.to_vector(turns) * PHYSICS_HZ

    def moves_by(self, time_s: float) -> bool:
        return self.moves and ticks_in(time_s) >= self.waking_tick

    def at(self, time_s: float) -> Pose:
        if not self.moves:
            return Pose(self.rotations[0], self.positions_m[0], np.zeros(3), np.zeros(3))
        if time_s * PHYSICS_HZ > (end := self._last_step) + 1e-6:
            return Pose(self.rotations[end], self.positions_m[end], np.zeros(3), np.zeros(3))
        step = min(max(int(time_s * PHYSICS_HZ + 1e-6), 0), len(self._spins) - 1)
        rotation, position_m = self.rotations[step], self.positions_m[step]
        velocity, spin = self._velocities[step], self._spins[step]
        if 1e-6 < (later_s := time_s - step / PHYSICS_HZ) < 1 / PHYSICS_HZ:
            rotation = rot.from_vector(spin * later_s) @ rotation
            position_m = position_m + velocity * later_s
        return Pose(rotation, position_m, velocity, spin)


def _jumps(motion: Motion) -> Array:
    """The samples after which it makes a sudden move."""
    moves_m = np.pad(rot.length(np.diff(motion.positions_m, axis=0)), 1, "edge")
    return np.flatnonzero(moves_m[1:-1] > _SUDDEN * np.maximum(moves_m[:-2], moves_m[2:]))


def on_ticks(values: Array, rate_hz: float, ticks: int) -> Array:
    """Keyed values, one or one a sample, on each tick. The last is held."""
    at = np.minimum(np.arange(ticks) * (rate_hz / TICK_HZ), len(values) - 1)
    before = at.astype(int)
    share = (at - before).reshape(-1, *[1] * (values.ndim - 1))
    return (1 - share) * values[before] + share * values[np.minimum(before + 1, len(values) - 1)]
