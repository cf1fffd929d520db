"""What a stagger finds underfoot: an edge to keep back from, and a thing that trips it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...maths import plane
from ...maths.rotations import UP, Array
from ...scene.sensors import Probe, Surface, Touch, level_floor
from ..legs.dimensions import Physique

# Lengths are an adult's.
_VOID_M, _LOOK_FROM_M, _SHARES = 0.45, 0.4, np.linspace(0, 1, 25)
_SNAG_DEPTH_M, _SNAG_WIDTH_M, _OVER_TOUCH_M, _PASSED_M, _LEFT_M = 0.16, 0.45, 0.12, 0.3, 1.2


def short_of_void_m(
    sight: Probe, body: Physique, from_m: complex, sole_m: complex, ground_m: float
) -> complex:
    """A landing, drawn back toward a place on solid ground if its toes would be over an edge."""
    room_m = (
        (body.ball_m - body.middle_m + body.pad_m)
        * (sole_m - from_m)
        / (abs(sole_m - from_m) + 1e-9)
    )
    points_m = from_m + _SHARES * (sole_m + room_m - from_m)
    under = sight(
        plane.raised(points_m, ground_m + _LOOK_FROM_M * body.scale),
        (_LOOK_FROM_M + _VOID_M) * body.scale,
    )
    if (solid := np.isfinite(under.heights_m)).all() or not solid[0]:
        return sole_m
    return complex(points_m[solid.argmin() - 1] - room_m)


class Snag(NamedTuple):
    """Something that a foot has struck. It is known only by that touch, so its size is a guess."""

    at_m: complex
    normal: complex
    top_m: float

    @classmethod
    def felt(cls, body: Physique, touch: Touch, before: Snag | None) -> Snag:
        (x, y, z), level = touch.point_m, complex(*touch.normal[:2])
        top_m = max(z + _OVER_TOUCH_M * body.scale, before.top_m if before else -np.inf)
        return cls(complex(x, y), level / abs(level), top_m)

    def is_over(self, body: Physique, soles_m: list[complex]) -> bool:
        """Whether both feet are past it, or have left it."""
        before_m = [plane.dot(sole_m - self.at_m, self.normal) / body.scale for sole_m in soles_m]
        return (
            max(before_m) < -_PASSED_M
            or min(abs(sole_m - self.at_m) for sole_m in soles_m) > _LEFT_M * body.scale
        )

    def added_to(self, sight: Probe | None, body: Physique) -> Probe:
        """The ground, with a block where this is."""

        def probe(points_m: Array, depth_m: float) -> Surface:
            found = (sight or level_floor)(points_m, depth_m)
            local_m = (self.at_m - plane.flat(points_m)) / self.normal / body.scale
            on = (np.abs(2 * local_m.real / _SNAG_DEPTH_M - 1) < 1) & (
                np.abs(local_m.imag) < _SNAG_WIDTH_M
            )
            heights_m = np.where(on, np.maximum(found.heights_m, self.top_m), found.heights_m)
            return found._replace(
                heights_m=heights_m, normals=np.where(on[:, None], UP, found.normals)
            )

        return probe
