"""The location, rotation and scale curves of a take that have keys on most frames."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...physics_core.maths.rotations import Array
from .fcurves import curves_for, keys_of
from .playback import AT_REST, bones_by_path

_JUMP = 1.0
"""A quaternion that changes sign changes a part by this at least, and a real turn never does."""


@dataclass(frozen=True)
class TransformCurves:
    """Every component of one property."""

    path: str
    name: str
    bone: Any
    """A pose bone; None for the object."""
    curves: tuple[Any, ...]

    @property
    def group(self) -> str:
        return "Object Transforms" if self.bone is None else str(self.bone.name)

    def values(self, frames: Array) -> Array:
        """The property's value on each frame, shape (frames, components)."""
        return np.column_stack([_values(curve, frames) for curve in self.curves])


def dense_transforms(owner: Any, take: Any, frames: Array) -> Iterator[TransformCurves]:
    """Sparse curves are left out, as someone placed their keys."""
    bones = bones_by_path(owner)
    by_path = defaultdict(list)
    for curve in curves_for(owner, take):
        if not curve.mute:
            by_path[curve.data_path].append(curve)
    for path, curves in by_path.items():
        holder, _, name = path.rpartition(".")
        if (holder and holder not in bones) or len(curves) != len(AT_REST.get(name, ())):
            continue
        times = [keys_of(curve)[:, 0] for curve in curves]
        if all(2 * np.sum((t >= frames[0]) & (t <= frames[-1])) >= len(frames) for t in times):
            curves.sort(key=lambda curve: curve.array_index)
            yield TransformCurves(path, name, bones.get(holder), tuple(curves))


def jumps_in(values: Array, name: str) -> Array:
    """Flags the steps at which a rotation changes its spelling, so that blending would spin it."""
    return (np.abs(np.diff(values, axis=0)).max(axis=1) > _JUMP) & name.startswith("rotation")


def _values(curve: Any, frames: Array) -> Array:
    keys = keys_of(curve)
    if np.array_equal(keys[:, 0], frames) and not curve.modifiers:
        return keys[:, 1].astype(float)
    return np.array([curve.evaluate(frame) for frame in frames.tolist()])
