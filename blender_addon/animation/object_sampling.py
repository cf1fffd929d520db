"""Follows objects and their properties over a shot's frames, in one pass for all of them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...physics_core.errors import require
from ...physics_core.maths.rotations import Array, length, nearest
from ...physics_core.scenery import Motion
from .evaluation_scene import Backdrop
from .pose_sampling import rotation_part

MATRIX = "matrix_world"
Instance = tuple[int, ...]
"""The `persistent_id` of one of an object's instances."""
Channel = tuple[Any, str | Instance]
"""An object, with the path of a property, or an instance whose matrix is wanted."""


@dataclass(frozen=True)
class Tracks:
    values: Mapping[Channel, Array]
    """One row for each frame, or a single row if it never changes."""
    metres_per_unit: float

    def motion(self, owner: Any, instance: Instance | None = None) -> Motion:
        matrices = self.values[owner, instance or MATRIX]
        return Motion(rigid_part(matrices), matrices[:, :3, 3] * self.metres_per_unit)


def follow(
    backdrop: Backdrop, channels: Collection[Channel], frames: tuple[int, int]
) -> dict[Channel, Array]:
    """Each channel's values. Only what might change is read after the first frame."""
    if not channels:
        return {}
    rows = {c: [value] for c, value in _read(backdrop, channels, frames[0]).items()}
    changing = [c for c in channels if not isinstance(c[1], str) or backdrop.may_change(c[0])]
    if changing:
        backdrop.keep_only(owner for owner, _ in changing)
        for frame in range(frames[0] + 1, frames[1] + 1):
            now = _read(backdrop, changing, frame)
            for channel in changing:  # An instance that has vanished stays where it was.
                rows[channel].append(now.get(channel, rows[channel][-1]))
    tracks = {}
    for channel, values in rows.items():
        track = np.array(values, float)
        require(
            bool(np.isfinite(track).all()),
            f'"{channel[0].name}" has a value that is not a number; repair its keys or drivers.',
        )
        tracks[channel] = track[:1] if (track == track[0]).all() else track
    return tracks


def rigid_part(matrices: Array) -> Array:
    """Like `rotation_part`, but also for an object that is scaled flat."""
    rotations = rotation_part(matrices)
    flat = length(rotations[..., 0]) < 0.5
    rotations[flat] = nearest(matrices[flat, :3, :3])
    return rotations


def _read(backdrop: Backdrop, channels: Collection[Channel], frame: int) -> dict[Channel, Array]:
    graph = backdrop.at(frame)
    values: dict[Channel, Array] = {
        (owner, path): np.array(backdrop.evaluated(owner, graph).path_resolve(path))
        for owner, path in channels
        if isinstance(path, str)
    }
    if instances := set(channels) - values.keys():
        for found in (found for found in graph.object_instances if found.is_instance):
            channel = backdrop.originals.get(found.parent.original), tuple(found.persistent_id)
            if channel in instances:
                values[channel] = np.array(found.matrix_world)
    return values
