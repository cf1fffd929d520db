"""What a character can tell about the world outside its own body."""

import struct
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from ..maths.rotations import UP, Array
from ..shot import Push

_PACKED_TOUCH = struct.Struct("=i7d?")


class Surface(NamedTuple):
    """What lies under some points."""

    heights_m: Array
    """-inf where there is nothing."""
    normals: Array
    velocities_m_s: Array
    turning_rad_s: Array
    """Its angular velocities, shape (points, 3)."""
    frictions: Array


Probe = Callable[[Array, float], Surface]
"""Looks straight down from points, shape (points, 3), for so many metres."""


def level_floor(points_m: Array, depth_m: float) -> Surface:
    """A `Probe` of nothing but the floor at height 0."""
    still = np.zeros_like(points_m)
    heights_m = np.where((points_m[:, 2] >= 0) & (points_m[:, 2] <= depth_m), 0.0, -np.inf)
    return Surface(heights_m, still + UP, still, still, np.ones(len(points_m)))


Cast = Callable[[Array, Array], tuple[Array, Array]]
"""From starts to ends, shape (rays, 3): the share of each ray that is clear, which is 1 if it meets
nothing, and the normal of what it meets."""


def cast_at_floor(starts_m: Array, ends_m: Array) -> tuple[Array, Array]:
    """A `Cast` at nothing but the floor at height 0."""
    above_m, below_m = np.maximum(starts_m[:, 2], 1e-9), np.maximum(-ends_m[:, 2], 0)
    return above_m / (above_m + below_m), np.zeros_like(starts_m) + UP


class Touch(NamedTuple):
    """Something that pressed on a body during the last tick."""

    body: int
    point_m: tuple[float, float, float]
    normal: tuple[float, float, float]
    """Toward the body."""
    impulse_ns: float
    loose: bool
    """Whether it was a prop or another character."""

    @property
    def supports(self) -> bool:
        return self.normal[2] > 0.5

    @property
    def stubs(self) -> bool:
        return not self.loose and abs(self.normal[2]) < 0.5

    @property
    def obstructs(self) -> bool:
        """Whatever is loose does; of the scenery, only what stands in the way."""
        return self.loose or not self.supports


def pack_touches(touches: tuple[Touch, ...]) -> bytes:
    """Exact, in a fifth of the memory, for a run to keep those of every tick."""
    return b"".join(
        _PACKED_TOUCH.pack(body, *point_m, *normal, impulse_ns, loose)
        for body, point_m, normal, impulse_ns, loose in touches
    )


def unpack_touches(packed: bytes) -> tuple[Touch, ...]:
    rows = _PACKED_TOUCH.iter_unpack(packed)
    return tuple(Touch(row[0], row[1:4], row[4:7], row[7], row[8]) for row in rows)


class Senses(NamedTuple):
    ground: Probe | None = None
    """None over nothing but a level floor at height 0."""
    touches: tuple[Touch, ...] = ()
    pinned: tuple[int, ...] = ()
    """The bodies that are held to an object or to another character."""
    steady_n: Array = np.zeros(3)
    """Wind, and any gravity that does not point down."""
    pushes: tuple[Push, ...] = ()
    """Those of this run, some of which may be yet to come."""
    holding: bool = False
    """Whether any pin is on it, to a prop or otherwise."""
    surveyed: dict[Hashable, Any] | None = None
    """A place to remember what this run has found of the ground, unless some of that moves."""
    cast: Cast = cast_at_floor
    """Against the scenery, in any direction."""
