"""Where a falling body will land: its path through the air, cast against the scenery."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...maths import rotations as rot
from ...maths.rotations import UP, Array
from ...scene.sensors import Cast

_AHEAD_S = np.array([0.0, 0.15, 0.3, 0.5, 0.75, 1.0])
"""The corners of the path that is cast."""


class Landing(NamedTuple):
    """Where one point of the body will meet the scenery."""

    in_s: float
    """Infinite if that is further off than the path is followed."""
    point_m: Array
    normal: Array

    def gap_m(self, point_m: Array) -> float:
        """From a point to the plane of the surface."""
        return float((point_m - self.point_m) @ self.normal)


def landings(
    cast: Cast, points_m: Array, velocity_m_s: Array, gravity_m_s2: float
) -> list[Landing]:
    """For each of these points, if it flew freely at this velocity."""
    path_m = np.outer(_AHEAD_S, velocity_m_s) - np.outer(gravity_m_s2 / 2 * _AHEAD_S**2, UP)
    paths_m = points_m[:, None] + path_m
    clear, normals = cast(paths_m[:, :-1].reshape(-1, 3), paths_m[:, 1:].reshape(-1, 3))
    count = len(points_m)
    return list(map(_first_met, paths_m, clear.reshape(count, -1), normals.reshape(count, -1, 3)))


def _first_met(path_m: Array, clear: Array, normals: Array) -> Landing:
    leg = int(np.argmax(clear < 1))
    if (share := float(clear[leg])) >= 1:
        return Landing(math.inf, path_m[-1], UP)
    along_m = path_m[leg + 1] - path_m[leg]
    normal = rot.unit(normals[leg]) * -np.sign(normals[leg] @ along_m)  # a mesh has two sides
    in_s = _AHEAD_S[leg] + share * (_AHEAD_S[leg + 1] - _AHEAD_S[leg])
    return Landing(float(in_s), path_m[leg] + share * along_m, normal)
