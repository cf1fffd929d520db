"""Cuts a mesh into compact pieces, so that the engine is given only those that are near."""

import numpy as np

from ..maths.rotations import Array

_PIECE_TRIANGLES = 512
_BITS = 10
_SPREAD = (np.arange(2**_BITS)[:, None] >> np.arange(_BITS) & 1) @ 8 ** np.arange(_BITS)
"""Each number with two zeros put between its bits: a third of a Morton code."""


class MeshPieces:
    def __init__(self, vertices_m: Array, triangles: Array) -> None:
        self._vertices_m = vertices_m
        axes = np.ascontiguousarray(vertices_m.T, np.float32)
        self.low_m, self.high_m = axes.min(axis=1), axes.max(axis=1)
        scale = (2**_BITS - 1) / max((self.high_m - self.low_m).max(), 1e-6)
        cells = ((axes - self.low_m[:, None]) * scale).astype(int)
        codes = _SPREAD[cells[0]] | _SPREAD[cells[1]] << 1 | _SPREAD[cells[2]] << 2
        self._triangles = triangles[np.argsort(codes[triangles[:, 0]], kind="stable")]
        corners = self._triangles.ravel()
        starts = np.arange(0, len(corners), 3 * _PIECE_TRIANGLES)
        along = [axis[corners] for axis in axes]
        self._lows_m = np.stack([np.minimum.reduceat(each, starts) for each in along], axis=1)
        self._highs_m = np.stack([np.maximum.reduceat(each, starts) for each in along], axis=1)

    def within(self, low_m: Array, high_m: Array) -> list[int]:
        """The pieces whose bounds meet this box, in the mesh's frame."""
        meets = (self._lows_m <= high_m) & (self._highs_m >= low_m)
        pieces: list[int] = np.flatnonzero(meets.all(axis=1)).tolist()
        return pieces

    def piece(self, index: int) -> tuple[Array, Array]:
        """A piece's vertices [m], and the flat list of its triangles' indices into them."""
        triangles = self._triangles[index * _PIECE_TRIANGLES : (index + 1) * _PIECE_TRIANGLES]
        used, indices = np.unique(triangles.ravel(), return_inverse=True)
        return self._vertices_m[used], indices

    def triangles_in(self, middle_m: Array, half_m: Array) -> Array:
        """The triangles whose bounds meet this box, in the mesh's frame."""
        low_m, high_m = middle_m - half_m, middle_m + half_m
        firsts = _PIECE_TRIANGLES * np.array(self.within(low_m, high_m), int)
        near = np.add.outer(firsts, np.arange(_PIECE_TRIANGLES))
        near = near[near < len(self._triangles)]
        corners_m = self.corners_m(near)
        meets = (corners_m.min(axis=1) <= high_m) & (corners_m.max(axis=1) >= low_m)
        return near[meets.all(axis=1)]

    def corners_m(self, triangles: Array) -> Array:
        """The corners of triangles that `triangles_in` gave, shape (triangles, 3, 3)."""
        return self._vertices_m[self._triangles[triangles]]
