"""Reads the triangles that objects evaluate to, with their modifiers and instances."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..physics_core.rotations import Array
from .backdrop import Backdrop, may_change
from .tracks import Instance

Piece = tuple[Any, Instance | None]
"""An object with all that is rigid to it, or else one of its instances that moves on its own."""


class Mesh(NamedTuple):
    vertices: Array
    """In the world, in Blender units, shape (vertices, 3)."""
    triangles: Array


def count_triangles(backdrop: Backdrop, owners: Collection[Any], frame: int) -> int:
    """Without building any, so that too many can be refused at once."""
    meshes = (found.object.data for _, found in _shown(backdrop, owners, frame))
    return sum(len(mesh.loops) - 2 * len(mesh.polygons) for mesh in meshes)


def read_meshes(backdrop: Backdrop, owners: Collection[Any], frame: int) -> dict[Piece, Mesh]:
    shared: dict[int, Mesh] = {}
    parts: dict[Piece, list[Mesh]] = {}
    for owner, found in _shown(backdrop, owners, frame):
        key = found.object.data.as_pointer()
        if key not in shared:
            shared[key] = _triangulated(found.object)
        vertices, triangles = shared[key]
        matrix = np.array(found.matrix_world)
        mirrored = np.linalg.det(matrix[:3, :3]) < 0
        placed = Mesh(
            vertices @ matrix[:3, :3].T + matrix[:3, 3],
            triangles[:, ::-1] if mirrored else triangles,
        )
        instanced = found.object.original
        moves = found.is_instance and instanced != found.parent.original and may_change(instanced)
        piece = owner, tuple(found.persistent_id) if moves else None
        parts.setdefault(piece, []).append(placed)
    return {piece: _joined(meshes) for piece, meshes in parts.items()}


def _shown(backdrop: Backdrop, owners: Collection[Any], frame: int) -> Iterator[tuple[Any, Any]]:
    """Each mesh with its owner. Curves and text appear as an instance of their mesh."""
    for found in backdrop.at(frame).object_instances if owners else ():
        stand_in = (found.parent if found.is_instance else found.object).original
        owner = backdrop.originals.get(stand_in)
        if owner in owners and found.object.type == "MESH":
            yield owner, found


def _triangulated(evaluated: Any) -> Mesh:
    mesh = evaluated.to_mesh()
    try:
        vertices = np.empty(3 * len(mesh.vertices), np.float32)
        mesh.vertices.foreach_get("co", vertices)
        triangles = np.empty(3 * len(mesh.loop_triangles), np.int32)
        mesh.loop_triangles.foreach_get("vertices", triangles)
    finally:
        evaluated.to_mesh_clear()
    return Mesh(vertices.reshape(-1, 3), triangles.reshape(-1, 3))


def _joined(meshes: Sequence[Mesh]) -> Mesh:
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes[:-1])]).tolist()
    return Mesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([m.triangles + start for m, start in zip(meshes, starts, strict=True)]),
    )
