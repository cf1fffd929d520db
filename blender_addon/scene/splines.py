"""Reads a curve object as the line that a walker follows."""

from typing import Any, NamedTuple

import bpy
import numpy as np

from ...physics_core.errors import require
from ...physics_core.maths.rotations import Array, length
from ..animation.evaluation_scene import Backdrop

_RESOLUTION = 32
"""Points to a segment, so that a coarse display setting puts no corners in the path."""


class Spline(NamedTuple):
    points: Array
    """In the world, in Blender units, shape (points, 3)."""
    closed: bool

    @property
    def length(self) -> float:
        points = np.vstack([self.points, self.points[:1]]) if self.closed else self.points
        return float(length(np.diff(points, axis=0)).sum())


def read_splines(backdrop: Backdrop, curve: Any, frame: int) -> list[Spline]:
    """The centre lines, after shape keys and the modifiers that move points; the longest first."""
    graph = backdrop.at(frame)
    evaluated = backdrop.evaluated(curve, graph)
    matrix = np.array(evaluated.matrix_world)
    # A copy of the data would bring its bevel along, and leave its shape keys behind in the file.
    data = bpy.data.curves.new("Poise path", "CURVE")
    bare = bpy.data.objects.new("Poise path", data)
    try:
        data.dimensions = "3D"
        for spline in evaluated.to_curve(graph, apply_modifiers=True).splines:
            _copy_spline(spline, data)
        lines = _lines(bare.to_mesh())
    finally:
        evaluated.to_curve_clear()
        bpy.data.objects.remove(bare)
        bpy.data.curves.remove(data)
    require(bool(lines), f'The curve "{curve.name}" has no spline of two points; draw one in it.')
    placed = (Spline(points @ matrix[:3, :3].T + matrix[:3, 3], closed) for points, closed in lines)
    return sorted(placed, key=lambda spline: -spline.length)


def _copy_spline(spline: Any, data: Any) -> None:
    copy, is_bezier = data.splines.new(spline.type), spline.type == "BEZIER"
    old, new = (each.bezier_points if is_bezier else each.points for each in (spline, copy))
    new.add(max(len(old) - 1, 0))
    for point, twin in zip(old, new, strict=False):
        for name in ("co", "handle_left", "handle_right") if is_bezier else ("co",):
            setattr(twin, name, getattr(point, name))
    for name in ("use_cyclic_u", "order_u", "use_endpoint_u", "use_bezier_u"):
        setattr(copy, name, getattr(spline, name))
    copy.resolution_u = _RESOLUTION


def _lines(mesh: Any) -> list[Spline]:
    """A bare curve's mesh has each spline's vertices in a row, joined one to the next."""
    if mesh is None:
        return []
    points = np.array([vertex.co for vertex in mesh.vertices])
    edges = {tuple(sorted(edge.vertices)) for edge in mesh.edges}
    ends = [at for at in range(len(points)) if (at, at + 1) not in edges]
    return [
        Spline(points[start : end + 1], end - start > 1 and (start, end) in edges)
        for start, end in zip((0, *(end + 1 for end in ends)), ends, strict=False)
        if end > start
    ]
