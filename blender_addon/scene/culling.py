"""Tells which meshes are within a shot's reach, without triangulating any."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
from mathutils import Vector

from ...physics_core.maths.rotations import Array
from ...physics_core.staging.reach import Reach
from .meshes import moves_on_its_own, read_vertices

HEAVY_TRIANGLES = 20_000
"""A lighter mesh is taken whole if its bounds are within reach."""
_RUN, _BATCH = 64, 50_000


class Cull:
    """A test of which meshes of one dependency graph are within reach."""

    def __init__(self, reach: Reach, metres_per_unit: float, moves: Mapping[Any, Array]) -> None:
        """`moves` has the world matrices over the shot of each object that does not stay still."""
        self._reach = Reach(*(corners_m / metres_per_unit for corners_m in reach))
        self._low, self._high = self._reach.lows_m.min(axis=0), self._reach.highs_m.max(axis=0)
        self._limits = list(zip(self._low.tolist(), self._high.tolist(), strict=True))
        self._moves = moves
        self._bounds: dict[int, tuple[Array, Vector, float]] = {}

    def triangles(self, owner: Any, found: Any) -> int:
        """About how many of a mesh's triangles are within reach."""
        mesh = found.object.data
        count = max(len(mesh.loops) - 2 * len(mesh.polygons), 1)  # In Edit Mode it shows none.
        if moves_on_its_own(found):
            return count
        corners, centre, radius = self._bounds_of(found)
        placed = found.matrix_world
        if owner in self._moves:
            holder = found.parent if found.is_instance else found.object
            path = self._moves[owner] @ np.array(holder.matrix_world.inverted_safe() @ placed)
            return count * self._meets(corners, path)
        # A forest has too many instances to hand each to NumPy.
        radius *= max(map(abs, placed.to_scale()))
        for at, (low, high) in zip(placed @ centre, self._limits, strict=True):
            if not low - radius <= at <= high + radius:
                return 0
        if not self._meets(corners, matrix := np.array(placed)):
            return 0
        return count if count < HEAVY_TRIANGLES else round(count * self._share(mesh, matrix))

    def _bounds_of(self, found: Any) -> tuple[Array, Vector, float]:
        """The corners of a mesh's box, and the sphere through them, in its own frame."""
        if (key := found.object.data.as_pointer()) not in self._bounds:
            points = np.array(found.object.bound_box)
            if found.is_instance and len(found.object.data.vertices):  # Its box is its owner's.
                points = read_vertices(found.object.data)
            low, high = points.min(axis=0), points.max(axis=0)
            corners = np.array(list(itertools.product(*zip(low, high, strict=True))))
            self._bounds[key] = corners, Vector((low + high) / 2), Vector(high - low).length / 2
        return self._bounds[key]

    def _meets(self, corners: Array, matrices: Array) -> bool:
        placed = corners @ matrices[..., :3, :3].swapaxes(-1, -2) + matrices[..., None, :3, 3]
        return bool(self._reach.meets(placed.min(axis=-2), placed.max(axis=-2)).any())

    def _share(self, mesh: Any, matrix: Array) -> float:
        """The share of faces in reach. One is out if all its corners are beyond the same side."""
        sides = self._sides_beyond(read_vertices(mesh), matrix)
        corners, starts = (np.empty(len(each), np.int32) for each in (mesh.loops, mesh.polygons))
        mesh.attributes[".corner_vert"].data.foreach_get("value", corners)
        mesh.polygons.foreach_get("loop_start", starts)
        beyond = np.concatenate([sides.take(some) for some in _in_batches(corners)])
        # Faces that follow each other are mostly neighbours, so whole runs are ruled out first.
        if np.bitwise_and.reduceat(beyond, starts[::_RUN]).all():
            return 0.0
        return float(np.mean(np.bitwise_and.reduceat(beyond, starts) == 0))

    def _sides_beyond(self, vertices: Array, matrix: Array) -> Array:
        """For each vertex, a bit for each side of the reach's bounds that it lies beyond."""
        low, high = ((each - matrix[:3, 3]).tolist() for each in (self._low, self._high))
        sides = np.zeros(len(vertices), np.uint8)
        for some, bits in zip(_in_batches(vertices), _in_batches(sides), strict=True):
            for axis, along in enumerate(matrix[:3, :3].astype(np.float32) @ some.T):
                bits |= (along < low[axis]).view(np.uint8) << 2 * axis
                bits |= (along > high[axis]).view(np.uint8) << 2 * axis + 1
        return sides


def _in_batches(values: Array) -> list[Array]:
    """Small enough for the processor's cache, which makes this several times faster."""
    return np.array_split(values, len(values) // _BATCH + 1)
