"""Looks at the ground where a foot is to land, and finds the nearest place with room for it."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from ...dynamics.rigid_body import Model
from ...maths import rotations as rot
from ...maths.plane import clamp, dot, flat
from ...maths.rotations import Array
from ...reference.trajectory import Reference
from ...scene.sensors import Probe
from .ground_frame import Carriage

HIGHEST_STEP_M = 0.36
"""Anything higher is a wall, which the character walks into."""
DEEPEST_STEP_M = 0.4
"""Anything lower is a hole, which it steps into as if the ground went on."""
STEEPEST_GRADIENT = 0.55
"""The gradient beyond which a surface is no foothold."""
_SPARE_M = 0.025
_EVEN_M = 0.008
_SHIFTS_M = np.array(
    [0.025j * k for k in range(-7, 8) if k] + [0.03 * k for k in range(-3, 4) if k]
)
"""Across and along the foot."""
_SHIFT_COST = 0.06
_TOE_DROOP = 0.4
_CELL_M, _OWN_PLACE_M = 0.02, 0.12
_DIP = 0.3
"""With the feet at two heights, the body is this share of the difference below their mean."""


class Footprint(NamedTuple):
    shift_m: complex
    """From where the foot was to land."""
    height_m: float
    """-inf over a hole."""
    slope: complex


Finder = Callable[[int, int, complex], Footprint]
"""Of a side, for the clip's foot on a tick, moved by an offset."""


def heights_near(probe: Probe, points: Array, level_m: float, size: float) -> Array:
    """The ground's height under points of the plane. A hole counts as a leg's length deep."""
    starts_m = np.empty((points.size, 3))
    starts_m[:, 0], starts_m[:, 1] = points.real.ravel(), points.imag.ravel()
    starts_m[:, 2] = level_m + HIGHEST_STEP_M * size
    found = probe(starts_m, (HIGHEST_STEP_M + DEEPEST_STEP_M) * size)
    return np.maximum(found.heights_m, level_m - size).reshape(points.shape)


class Footprints:
    def __init__(self, model: Model, reference: Reference) -> None:
        self._size = size = model.size
        pads_m = reference.balls_m[:, model.pads] - model.ball_radii_m[model.pads, None] * rot.UP
        self._middles = flat(pads_m.mean(axis=2))
        feet = reference.rotations[:, model.feet]
        self._rights = np.exp(1j * np.angle(flat(feet[..., 0])))
        toes_m = rot.unit(np.maximum(feet[..., 1], (-1, -1, -_TOE_DROOP))) * model.toes_m[:, None]
        heels_m, balls_m = pads_m[:, :, :2].mean(axis=2), pads_m[:, :, 2:].mean(axis=2)
        self.ends_m = np.stack([heels_m, balls_m, balls_m + toes_m], axis=2)
        """Per tick and foot: the underside of the heel, the ball and the tips of the toes."""
        self.ends_m[..., 2] = np.maximum(self.ends_m[..., 2], 0)

        own = model.balls_m[model.pads[0]] - model.balls_m[model.pads[0]].mean(axis=0)
        spare_m = _SPARE_M * size + model.ball_radii_m[model.pads[0, 0]]
        along = np.linspace(own[0, 1] - spare_m, own[2, 1] + model.toes_m[0] + spare_m, 4)
        self._outline = (own[2:, :1] + 1j * along).ravel()
        self._ball, self._knows_its_way = own[2:, 0] + 1j * own[2:, 1], reference.at_furniture
        basis = np.stack([np.ones(8), self._outline.real, self._outline.imag])
        self._fit = np.linalg.pinv(basis)
        self._misfit = np.eye(8) - self._fit @ basis

    def is_in_its_place(self, tick: int, *offsets_m: complex) -> bool:
        """Whether the clip uses the scenery here, and these offsets leave its feet in place."""
        return self._knows_its_way[tick] and max(map(abs, offsets_m)) < _OWN_PLACE_M * self._size

    def finder(
        self, ground: Probe, carriage: Carriage, level_m: float, known: dict[Hashable, Any] | None
    ) -> Finder:
        """`look` from this frame. What it finds is remembered in `known`, if that is given."""
        probe, cell_m = carriage.probing(ground), _CELL_M * self._size
        if known is None:
            return lambda side, tick, offset_m: self.look(probe, side, tick, offset_m, level_m)
        storey = round(level_m / (4 * cell_m))
        place = carriage.origin_m.tobytes(), carriage.world_from_local.tobytes(), storey

        def find(side: int, tick: int, offset_m: complex) -> Footprint:
            # Looked up from the cell's middle, so that the order of asking changes nothing.
            cell = complex(round(offset_m.real / cell_m), round(offset_m.imag / cell_m))
            if (key := (self, side, tick, cell, place)) not in known:
                known[key] = self.look(probe, side, tick, cell * cell_m, 4 * storey * cell_m)
            shift_m, height_m, slope = known[key]
            if not shift_m:
                return Footprint(0j, height_m + dot(slope, offset_m - cell * cell_m), slope)
            return Footprint(shift_m + cell * cell_m - offset_m, height_m, slope)

        return find

    def look(
        self,
        probe: Probe,
        side: int,
        tick: int,
        offset_m: complex,
        level_m: float,
        shifting: bool = True,
    ) -> Footprint:
        """For the clip's foot on this tick, moved by the offset."""
        right, shifts = self._rights[tick, side], np.zeros(1)
        middle = self._middles[tick, side] + offset_m
        heights_m = heights_near(probe, middle + right * self._outline[None], level_m, self._size)
        if self.is_in_its_place(tick, offset_m):
            # The clip was made for this ground, which may have room for only the ball of a foot.
            ball = middle + right * self._ball
            return Footprint(0j, float(heights_near(probe, ball, level_m, self._size).max()), 0j)
        if shifting and self._unevenness_m(heights_m)[0] > 0:
            shifts = np.append(shifts, _SHIFTS_M * self._size)
            points = middle + right * (shifts[:, None] + self._outline)
            heights_m = heights_near(probe, points, level_m, self._size)
        hole_m = level_m - DEEPEST_STEP_M * self._size
        costs = self._unevenness_m(heights_m) + _SHIFT_COST * np.abs(shifts)
        best = int((costs + (heights_m.max(axis=1) < hole_m)).argmin())
        if heights_m[best].max() < hole_m:
            return Footprint(0j, -np.inf, 0j)
        shift = complex(shifts[best] * right)
        if np.abs(heights_m[best] @ self._misfit).max() > 3 * _EVEN_M * self._size:
            return Footprint(shift, float(np.percentile(heights_m[best], 65)), 0j)
        height_m, across, along = heights_m[best] @ self._fit
        return Footprint(shift, height_m, clamp(complex(across, along) * right, STEEPEST_GRADIENT))

    def _unevenness_m(self, heights_m: Array) -> Array:
        worst = np.abs(heights_m @ self._misfit).max(axis=1)
        return np.maximum(worst - _EVEN_M * self._size, 0)


def level_between_m(left_m: Array, right_m: Array) -> Array:
    return (left_m + right_m) / 2 - _DIP * abs(left_m - right_m)
