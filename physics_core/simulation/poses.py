"""A clip as joint rotations, for the edits that a take gets."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..dynamics.rigid_body import Model
from ..maths import rotations as rot
from ..maths.rotations import Array
from ..skeleton import Clip


class Poses(NamedTuple):
    """A clip in the terms in which it can be blended without stretching a limb."""

    local: Array
    """world_from_pelvis, then parent_from_body."""
    joints_m: Array
    """The pelvis in the world, then each joint in its parent."""

    @classmethod
    def of(cls, model: Model, clip: Clip) -> Poses:
        turn, origins = clip.rotations, clip.positions_m
        joints_m = origins[:, 1:] - origins[:, model.parents]
        joints_m = rot.rotate(rot.inverse(turn[:, model.parents]), joints_m)
        local = np.concatenate([turn[:, :1], model.local_rotations(turn)], axis=1)
        return cls(local, np.concatenate([origins[:, :1], joints_m], axis=1))

    def clip(self, model: Model, rate_hz: float) -> Clip:
        turn, origins = self.local.copy(), self.joints_m.copy()
        for body, parent in enumerate(model.parents, 1):
            origins[:, body] = origins[:, parent] + rot.rotate(turn[:, parent], origins[:, body])
            turn[:, body] = turn[:, parent] @ turn[:, body]
        return Clip(rate_hz, turn, origins)

    def at(self, samples: slice | list[int]) -> Poses:
        return Poses(self.local[samples], self.joints_m[samples])

    def gap_to(self, other: Poses) -> Array:
        """The turn and shift to the other poses, shape (samples, bodies, 6)."""
        turns = rot.to_vector(rot.inverse(self.local) @ other.local)
        return np.concatenate([turns, other.joints_m - self.joints_m], axis=-1)

    def moved(self, gap: Array) -> Poses:
        return Poses(self.local @ rot.from_vector(gap[..., :3]), self.joints_m + gap[..., 3:])
