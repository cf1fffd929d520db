"""What is read from a rig: its bones, their motion and the skin around them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from .files.schema import Positive, shaped
from .maths.rotations import Array
from .maths.signals import cubic_at, rotations_at

SIDES = ("L", "R")
LIMB_PARTS = ("thigh", "shin", "foot", "upper_arm", "forearm", "hand")
TRUNK_ROLES = ("pelvis", "chest", "head")
ROLES = (*TRUNK_ROLES, *(f"{part}.{side}" for side in SIDES for part in LIMB_PARTS))
OPTIONAL_ROLES = ("hand.L", "hand.R")
_GLANCE_SAMPLES = 60

Roles = dict[str, int]
"""Role to bone index. A humanoid has every one of `ROLES`, except perhaps `OPTIONAL_ROLES`.
A creature has a pelvis, perhaps a chest and a head, and an entry for each of its other bodies."""


def is_humanoid(roles: Container[str]) -> bool:
    """Given roles, or the names of a ragdoll's bodies."""
    return "foot.L" in roles


@dataclass(frozen=True)
class Skeleton:
    """A tree of bones. A bone's frame has its origin at the head."""

    names: tuple[str, ...]
    parents: tuple[int, ...]
    """Index of each bone's parent, or -1."""
    tail_in_bone_m: Array
    """Shape (bones, 3). A hint only: importers often invent tails."""

    def children(self, bone: int) -> list[int]:
        return [child for child, parent in enumerate(self.parents) if parent == bone]

    def ancestors(self, bone: int) -> list[int]:
        """From the bone's parent up to its root."""
        chain = []
        while (bone := self.parents[bone]) >= 0:
            chain.append(bone)
        return chain

    def descendants(self, bone: int) -> list[int]:
        """Parents before children. Those of -1 are all the bones."""
        children = defaultdict(list)
        for child, parent in enumerate(self.parents):
            children[parent].append(child)
        found = children[bone]
        for each in found:  # It grows meanwhile.
            found += children[each]
        return found


@dataclass(frozen=True)
class Clip:
    """Evenly sampled world poses of bones, or of a ragdoll's bodies."""

    rate_hz: Positive
    rotations: Annotated[Array, shaped(None, None, 3, 3, least=-1.001, most=1.001)]
    """world_from_part, free of scale, shape (samples, parts, 3, 3)."""
    positions_m: Annotated[Array, shaped(None, None, 3)]
    """Each part's origin, shape (samples, parts, 3)."""

    @property
    def times_s(self) -> Array:
        return np.arange(len(self.positions_m)) / self.rate_hz

    @property
    def duration_s(self) -> float:
        return (len(self.positions_m) - 1) / self.rate_hz

    def glanced(self) -> Clip:
        """Few enough of its samples to compare every bone with every other."""
        step = -(-len(self.positions_m) // _GLANCE_SAMPLES)
        return Clip(self.rate_hz / step, self.rotations[::step], self.positions_m[::step])

    def turned(self, turn: Array) -> Clip:
        """About the world's origin."""
        return Clip(self.rate_hz, turn @ self.rotations, self.positions_m @ turn.T)

    def shifted(self, shift_m: Array) -> Clip:
        """By one vector, or by one for each sample."""
        return Clip(self.rate_hz, self.rotations, self.positions_m + shift_m[..., None, :])

    def followed_by(self, later: Clip) -> Clip:
        rotations = np.concatenate([self.rotations, later.rotations])
        return Clip(self.rate_hz, rotations, np.concatenate([self.positions_m, later.positions_m]))

    def sampled(self, at: Array, rate_hz: float) -> Clip:
        """The clip at fractional sample numbers, by cubic interpolation."""
        return Clip(rate_hz, rotations_at(self.rotations, at), cubic_at(self.positions_m, at))

    def resampled(self, rate_hz: float, samples: int) -> Clip:
        """The clip at another rate; extended straight past its end."""
        return self.sampled(np.arange(samples) * (self.rate_hz / rate_hz), rate_hz)


@dataclass(frozen=True)
class Skin:
    """Vertices of the skinned mesh, each given to the bone that moves it most."""

    bones: Array
    """Bone index per vertex, shape (vertices,)."""
    points_in_bone_m: Array
    """Each vertex in its bone's scale-free frame, shape (vertices, 3)."""
