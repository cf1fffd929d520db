"""Reads the shapes of solid objects, and how they move over a shot."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...physics_core.maths.rotations import Array
from ...physics_core.scenery import Motion
from ..animation.evaluation_scene import Backdrop, is_animated
from ..animation.object_sampling import MATRIX, Tracks, follow, rigid_part
from ..animation.timeline import Clock
from .meshes import Mesh, Piece, Wanted, read_meshes

_PROBES = (0.29, 0.62, 1.0)
"""Where in the shot a mesh is looked at again, unevenly so that a cycle cannot hide."""
_RIGID_M = 0.002


@dataclass(frozen=True)
class Shapes:
    meshes: Mapping[Piece, Mesh]
    """On the first frame."""
    tracks: Tracks
    changing: Collection[Any]
    """The objects that deform, or change size."""

    def in_object_m(self, vertices: Array, motion: Motion) -> Array:
        return _in_object(vertices * self.tracks.metres_per_unit, motion)


def read_shapes(
    backdrop: Backdrop, clock: Clock, metres_per_unit: float, wanted: Wanted = lambda *_: True
) -> Shapes:
    """The meshes and the motion of all the objects on the backdrop."""
    (first, last), owners = clock.key_frames, dict(backdrop.originals)
    meshes = read_meshes(backdrop.at(first), owners, wanted)
    suspects = {stand_in: owner for stand_in, owner in owners.items() if _may_deform(owner)}
    samples = sorted({round(share * (last - first)) for share in _PROBES}) if suspects else []
    probes = {at: read_meshes(backdrop.at(first + at), suspects, wanted) for at in samples}
    channels = {(owner, instance or MATRIX) for owner, instance in meshes}
    channels |= {(owner, MATRIX) for owner in owners.values()}
    tracks = Tracks(follow(backdrop, channels, clock.key_frames), metres_per_unit)
    changing = {piece[0] for piece in meshes if _changes_shape(piece, meshes, probes, tracks)}
    return Shapes(meshes, tracks, changing)


def _changes_shape(
    piece: Piece,
    meshes: Mapping[Piece, Mesh],
    probes: Mapping[int, Mapping[Piece, Mesh]],
    tracks: Tracks,
) -> bool:
    matrices = tracks.values[piece[0], piece[1] or MATRIX]
    stretch = rigid_part(matrices).swapaxes(1, 2) @ matrices[:, :3, :3]
    if np.ptp(stretch, axis=0).max() > 0.01 * np.abs(stretch).max():
        return True
    motion, scale = tracks.motion(*piece), tracks.metres_per_unit
    for sample, later in probes.items():
        if piece in later:
            first_m = _in_object(meshes[piece].vertices * scale, motion)
            then_m = _in_object(later[piece].vertices * scale, motion, sample * motion.moves)
            if then_m.shape != first_m.shape or np.any(np.abs(then_m - first_m) > _RIGID_M):
                return True
    return False


def _in_object(in_world_m: Array, motion: Motion, sample: int = 0) -> Array:
    return (in_world_m - motion.positions_m[sample]) @ motion.rotations[sample]


def _may_deform(solid: Any) -> bool:
    data = solid.data
    shaped = solid.modifiers or solid.instance_collection or getattr(data, "shape_keys", None)
    return bool(shaped) or is_animated(data)
