"""Where a steered policy is to head: along a curve, or by keys."""

from __future__ import annotations

import cmath
import math
from dataclasses import dataclass, field

import numpy as np

from ...errors import require
from ...maths import signals
from ...maths.plane import evenly, flat
from ...maths.rotations import UP, Array
from ...reference.trajectory import Reference
from ...scene.keyed_motion import on_ticks
from ...shot import TICK_HZ, Shot
from ..common.part import Part
from ..terrain.ground_frame import Carriage

_SPACING_M = 0.05
_STRIDE_S = 0.5
"""Smoothing over this long takes the sway out of a clip's course."""
_LEAD_S = 0.6
"""A turn takes about this long to start, so the curve is read as far ahead."""
_CLOSING_S = 1.5
_SLOWEST_M_S = 0.15


@dataclass(frozen=True)
class Course:
    turns_rad: list[float] = field(default_factory=list)
    """Without a curve: per tick, anticlockwise from the clip's own course."""
    points_m: list[complex] = field(default_factory=list)
    closed: bool = False
    velocities_m_s: list[complex] = field(default_factory=list)
    """The clip's own, per tick of it."""
    start: Carriage = field(default_factory=Carriage)
    """The frame that puts the clip's first pose on the curve, at height 0."""
    first_m: Array = field(default_factory=lambda: np.zeros(3))
    """The curve's first point, with its height."""

    @classmethod
    def of(cls, shot: Shot, reference: Reference) -> Course:
        walk = shot.walk
        assert walk is not None
        if walk.path_m is None:
            assert walk.heading_rad is not None
            return cls(on_ticks(walk.heading_rad, shot.clip.rate_hz, reference.ticks).tolist())
        sigma = _STRIDE_S * TICK_HZ
        velocities = flat(signals.smooth(reference.com[:, 1], sigma, keep_slope=False))
        require(
            np.abs(velocities).min() > _SLOWEST_M_S * shot.ragdoll.size,
            "The clip stands still at some point, so it cannot follow a curve; "
            "bake a range in which it travels, or key the heading instead.",
        )
        drawn = flat(walk.path_m)
        points = evenly(np.append(drawn, drawn[0]) if walk.closed else drawn, _SPACING_M)
        heading_rad = cmath.phase((points[1] - points[0]) / velocities[0])
        own_m, first_m = reference.com[0, 0], walk.path_m[0]
        start = Carriage.matching(own_m * (1 - UP), first_m * (1 - UP), heading_rad)
        return cls([], points[:-1].tolist(), walk.closed, velocities.tolist(), start, first_m)

    def goal(self, tick: int, clock: int, at_m: complex, point: int) -> tuple[float, int]:
        """How far the clip's frame is to be turned; and the curve's point that is now nearest."""
        if not self.points_m:
            return self.turns_rad[min(tick, len(self.turns_rad) - 1)], point
        point = min(range(point, point + 4), key=lambda index: abs(self._at_m(index) - at_m))
        velocity = self.velocities_m_s[min(clock, len(self.velocities_m_s) - 1)]
        beside_m = ((at_m - self._at_m(point)) / self._way(point)).imag
        ahead = self._way(point + round(_LEAD_S * abs(velocity) / _SPACING_M))
        closing_rad = math.atan(beside_m / (_CLOSING_S * abs(velocity)))
        return cmath.phase(ahead / velocity) - closing_rad, point

    def _at_m(self, index: int) -> complex:
        """An open curve goes straight on past its end."""
        points, beyond = self.points_m, index - len(self.points_m) + 1
        if self.closed or beyond <= 0:
            return points[index % len(points)]
        return points[-1] + beyond * (points[-1] - points[-2])

    def _way(self, index: int) -> complex:
        return cmath.exp(1j * cmath.phase(self._at_m(index + 1) - self._at_m(index)))


def course_of(part: Part) -> Course | None:
    return Course.of(part.shot, part.reference) if part.shot.is_steered else None
