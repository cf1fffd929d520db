"""Where a foot can land and which way it can swing, given the other leg."""

from __future__ import annotations

from typing import NamedTuple

from ...maths.plane import clamp

_BESIDE_M = 0.14
_AHEAD_M = 0.25
_FURTHEST_ACROSS_M = 0.36


class StanceLeg(NamedTuple):
    """The leg that stays. It bars a lane that runs from its foot, away from the swinging side."""

    sole_m: complex
    outward: complex
    """Unit vector toward the swinging leg's own side."""
    size: float

    def clearing_m(self, point_m: complex, lean: float = 0.0) -> complex:
        """The shortest move that takes a sole out of the lane. `lean` favours one way round."""
        local = self._local(point_m)
        inside = complex(max(local.real, 0) / _BESIDE_M, local.imag / _AHEAD_M)
        if abs(inside) >= 1:
            return 0j
        way = inside + 1j * (lean + 1e-6)
        way = way / abs(way) - inside
        return complex(way.real * _BESIDE_M, way.imag * _AHEAD_M) * self.outward * self.size

    def foothold_m(
        self, wanted_m: complex, hip_m: complex, reach_m: float, meant_m: complex
    ) -> complex:
        """The nearest place that the other foot can reach. It was making for `meant_m`."""
        foothold = hip_m + clamp(wanted_m - hip_m, reach_m)
        local, meant = self._local(foothold), self._local(meant_m).imag
        along = local.imag
        # A foot that has set out to cross in front does not change its mind to behind.
        if along * meant < 0 and local.real < 0 and abs(along) < 1.5 * _AHEAD_M:
            along = 0.0
        local = complex(max(local.real, -_FURTHEST_ACROSS_M), along)
        foothold = self.sole_m + local * self.outward * self.size
        return foothold + self.clearing_m(foothold, 3 * meant)

    def passing_m(self, point_m: complex, crossed_at: list[complex]) -> complex:
        """Like `clearing_m`, for a path that may cross only on the side of these points."""
        local = self._local(point_m)
        if any(self._local(end).imag * local.imag > 0 for end in crossed_at):
            return self.clearing_m(point_m)
        wide_m = _BESIDE_M * max(1 - (local.imag / (2 * _AHEAD_M)) ** 2, 0)
        return max(wide_m - local.real, 0) * self.outward * self.size

    def is_crossed_by(self, point_m: complex, by_m: float = 0.0) -> bool:
        return self._local(point_m).real < -by_m

    def _local(self, point_m: complex) -> complex:
        """Outward and along, on an adult's scale."""
        return (point_m - self.sole_m) / self.outward / self.size
