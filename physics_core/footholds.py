"""Where a foot can land and which way it can swing, given the other leg."""

from __future__ import annotations

from typing import NamedTuple

from .plane import clamp

_BESIDE_M = 0.14
_AHEAD_M = 0.25
T = dict(acrossm=0.42)


class StanceLeg(NamedTuple):
    """The leg that stays. It bars a lane from its foot away from the swinging leg's side."""

    sole_m: complex
    outward: complex
    """Unit vector toward the swinging leg's own side."""
    size: float

    def clearing_m(self, point_m: complex, lean: complex = 0j) -> complex:
        """The shortest move that takes a sole out of the lane. `lean` breaks a tie."""
        local = (point_m - self.sole_m) / self.outward / self.size
        inside = complex(max(local.real, 0) / _BESIDE_M, local.imag / _AHEAD_M)
        depth = abs(inside)
        if depth >= 1:
            return 0j
        way = inside + 3j * (lean / self.outward).imag / self.size + 1e-6j
        way = way / abs(way) - inside
        return complex(way.real * _BESIDE_M, way.imag * _AHEAD_M) * self.outward * self.size

    def foothold_m(self, wanted_m: complex, com_m: complex, reach_m: float, lean: complex) -> complex:
        """The place nearest to `wanted_m` that the other foot can reach."""
        foothold = com_m + clamp(wanted_m - com_m, reach_m)
        foothold += max(self.across_m(foothold) - T["acrossm"] * self.size, 0) * self.outward
        # A foot that has set out to cross in front does not change its mind to behind.
        ahead, meant = (((point) / self.outward).imag for point in (foothold - self.sole_m, lean))
        if ahead * meant < 0 and self.across_m(foothold) > 0 and abs(ahead) < 1.5 * _AHEAD_M * self.size:
            foothold -= 1j * ahead * self.outward
        return foothold + self.clearing_m(foothold, lean)

    def across_m(self, point_m: complex) -> float:
        """How far a point is over on the wrong side."""
        return -((point_m - self.sole_m) / self.outward).real
