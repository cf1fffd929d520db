"""Reads a press, a drag and a release of the pointer in a 3D view."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from bpy_extras import view3d_utils

from ...physics_core.maths import rotations as rot
from ...physics_core.maths.rotations import UP, Array
from ..properties.strengths import kick_of_arrow_m_s

_CLICK_PIXELS = 6
_HESITATING_S, _SLOWEST_FLICK_PIXELS_S, _LONGEST_FLICK_S = 0.08, 300, 0.25
_FROM_ABOVE = 0.6
"""A view that looks down by more than this sine drags along the floor."""


class Pointer(NamedTuple):
    """Where it is, and the ray that it casts into the world."""

    pixel: tuple[int, int]
    origin: Array
    way: Array
    view: Any
    """The region."""

    @classmethod
    def of(cls, context: Any, event: Any, view: Any = None) -> Pointer | None:
        """In this view; or else in the one that it is over, unless a panel is in the way."""
        if (view := view or _view_under(context.window.screen, event)) is None:
            return None
        pixel = event.mouse_x - view.x, event.mouse_y - view.y
        origin = view3d_utils.region_2d_to_origin_3d(view, view.data, pixel)
        way = view3d_utils.region_2d_to_vector_3d(view, view.data, pixel)
        return cls(pixel, np.array(origin), np.array(way), view)

    def point_beside(self, anchor: Array) -> Array:
        """The world point under it that is as far off as the anchor, or from above, as high."""
        facing = np.array(self.view.data.view_matrix)[2, :3]
        normal = UP if min(abs(facing[2]), abs(self.way[2])) > _FROM_ABOVE else facing
        return self.origin + self.way * ((anchor - self.origin) @ normal) / (self.way @ normal)


class Gesture:
    """It starts on a body. A short, quick one is a flick; one that lingers or creeps is a pull."""

    def __init__(self, pointer: Pointer | None, anchor: Array, now_s: float = 0.0) -> None:
        assert pointer is not None
        self.start = self._latest = pointer
        self._anchor, self._began_s, self.is_pull = anchor, now_s, False

    def move_to(self, pointer: Pointer | None, now_s: float = 0.0) -> None:
        self._latest, held_s = pointer or self._latest, now_s - self._began_s
        creeps = not self.is_click and self._pixels < _SLOWEST_FLICK_PIXELS_S * held_s
        self.is_pull |= held_s > (_HESITATING_S if creeps else _LONGEST_FLICK_S)

    @property
    def is_click(self) -> bool:
        return self._pixels < _CLICK_PIXELS

    @property
    def gone(self) -> Array:
        """In the world."""
        return self._latest.point_beside(self._anchor) - self.start.point_beside(self._anchor)

    def kick_m_s(self, leg: float) -> float | None:
        """That of an arrow as long as the drag, beside a leg of this length. A click has none."""
        return None if self.is_click else kick_of_arrow_m_s(float(rot.length(self.gone)) / leg)

    @property
    def way(self) -> Array:
        """That of the drag. A click goes away from the viewer, and level if it can."""
        level = self.start.way * (1 - UP)
        ahead = level if rot.length(level) > 1e-3 else self.start.way
        return rot.unit(ahead if self.is_click else self.gone)

    @property
    def _pixels(self) -> float:
        return math.dist(self.start.pixel, self._latest.pixel)


def _view_under(screen: Any, event: Any) -> Any:
    def holds(region: Any) -> bool:
        x, y = event.mouse_x - region.x, event.mouse_y - region.y
        return bool(0 <= x < region.width and 0 <= y < region.height)

    for area in screen.areas:
        under = list(filter(holds, area.regions))
        if area.type == "VIEW_3D" and [region.type for region in under] == ["WINDOW"]:
            return under[0]
    return None
