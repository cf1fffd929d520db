"""Reads the triangles that objects evaluate to, with their modifiers and instances."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...physics_core.maths.rotations import Array
from ..animation.evaluation_scene import may_change
from ..animation.object_sampling import Instance

Piece = tuple[Any, Instance | None]
"""An object with all that is rigid to it, or else one of its instances that moves on its own."""
Wanted = Callable[[Any, Any], object]
"""Whether to read one of an object's meshes, which is as the dependency graph lists it."""


class Mesh(NamedTuple):
    vertices: Array
    """In the world, in Blender units, shape (vertices, 3)."""
    triangles: Array
    kinds: Array
    """A number for each triangle, which is the same for all the instances of one mesh."""


def shown(graph: Any, owners: Mapping[Any, Any]) -> Iterator[tuple[Any, Any]]:
    """Each mesh with its owner. Curves and text appear as an instance of their mesh.

    `owners` has the user's object for each of the graph's that is wanted.
    """
    for found in graph.object_instances if owners else ():
        owner = owners.get((found.parent if found.is_instance else found.object).original)
        if owner is not None and found.object.type == "MESH" and not _is_hidden_part(found):
            yield owner, found


def read_meshes(graph: Any, owners: Mapping[Any, Any], wanted: Wanted) -> dict[Piece, Mesh]:
    shared: dict[int, Mesh] = {}
    parts: dict[Piece, list[Mesh]] = {}
    for owner, found in shown(graph, owners):
        if not wanted(owner, found):
            continue
        key = found.object.data.as_pointer()
        if key not in shared:
            shared[key] = _triangulated(found.object, kind=len(shared))
        vertices, triangles, kinds = shared[key]
        matrix = np.array(found.matrix_world)
        mirrored = np.linalg.det(matrix[:3, :3]) < 0
        placed = Mesh(
            vertices @ matrix[:3, :3].T + matrix[:3, 3],
            triangles[:, ::-1] if mirrored else triangles,
            kinds,
        )
        piece = owner, tuple(found.persistent_id) if moves_on_its_own(found) else None
        parts.setdefault(piece, []).append(placed)
    return {piece: _joined(meshes) for piece, meshes in parts.items()}


def _is_hidden_part(found: Any) -> bool:
    """Whether it is a hidden member of an instanced collection. Geometry nodes render theirs."""
    return found.is_instance and bool(
        found.parent.instance_collection and found.object.original.hide_render
    )


def moves_on_its_own(found: Any) -> bool:
    instanced = found.object.original
    return found.is_instance and instanced != found.parent.original and may_change(instanced)


def read_vertices(mesh: Any) -> Array:
    vertices = np.empty((len(mesh.vertices), 3), np.float32)
    if len(vertices):
        mesh.attributes["position"].data.foreach_get("vector", vertices.reshape(-1))
    return vertices


def _triangulated(evaluated: Any, kind: int) -> Mesh:
    mesh = evaluated.to_mesh()
    try:
        triangles = np.empty((len(mesh.loop_triangles), 3), np.int32)
        mesh.loop_triangles.foreach_get("vertices", triangles.reshape(-1))
        return Mesh(read_vertices(mesh), triangles, np.full(len(triangles), kind, np.int32))
    finally:
        evaluated.to_mesh_clear()


def _joined(meshes: Sequence[Mesh]) -> Mesh:
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes[:-1])]).tolist()
    return Mesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([m.triangles + start for m, start in zip(meshes, starts, strict=True)]),
        np.concatenate([mesh.kinds for mesh in meshes]),
    )
