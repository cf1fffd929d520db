"""What surrounds the characters, as plain data in the clip's own world."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import product
from typing import Annotated

import numpy as np

from .errors import require, require_known
from .files.schema import Points, Positive, Series, shaped
from .maths import rotations as rot
from .maths.rotations import Array

MOST_TRIANGLES = 2_000_000
FURNITURE_KINDS = ("seat", "step", "ledge")
FIELD_KINDS = ("wind", "force", "vortex", "turbulence", "drag")
_BOX_CORNERS = np.array(list(product((-0.5, 0.5), (-0.5, 0.5), (-1.0, 0.0))))
_BOX_FACES = np.array(
    [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
)
_BOX_TRIANGLES = _BOX_FACES[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


@dataclass(frozen=True)
class Motion:
    """A rigid object's pose on each of the clip's samples, or one pose if it stays still."""

    rotations: Annotated[Array, shaped(None, 3, 3, least=-1.001, most=1.001)]
    """world_from_object, free of scale, shape (samples, 3, 3)."""
    positions_m: Points
    """Shape (samples, 3)."""

    @classmethod
    def still(cls, position_m: tuple[float, float, float] = (0.0, 0.0, 0.0)) -> Motion:
        return cls(np.eye(3)[None], np.array([position_m], float))

    @property
    def moves(self) -> bool:
        return len(self.positions_m) > 1

    def lasting(self, samples: int) -> Motion:
        """Cut short, or holding its last pose."""
        held = np.minimum(np.arange(samples), len(self.positions_m) - 1)
        return Motion(self.rotations[held], self.positions_m[held])


@dataclass(frozen=True)
class Collider:
    """A surface that nothing can push aside. It may be concave, open and animated."""

    name: str
    vertices_m: Points
    """In the object's frame, with its scale applied, shape (vertices, 3)."""
    triangles: Points
    """Vertex indices, shape (triangles, 3)."""
    motion: Motion
    friction: float = 1.0
    bounce: float = 0.0

    def __post_init__(self) -> None:
        _require_solid(self)
        require(len(self.triangles) > 0, f'"{self.name}" has no faces; give it some or remove it.')


@dataclass(frozen=True)
class Furniture:
    """A box that a clip rests on, and that its scene lacked."""

    kind: str
    """One of `FURNITURE_KINDS`."""
    top_m: tuple[float, float, float]
    """The middle of its top."""
    heading_rad: float
    size_m: tuple[Positive, Positive, Positive]
    """Along that heading, across it, and down."""
    first_used_s: float

    @property
    def triangles_m(self) -> Array:
        """In the world, shape (12, 3, 3)."""
        box = self.collider
        return (box.vertices_m @ box.motion.rotations[0].T + self.top_m)[box.triangles]

    @property
    def collider(self) -> Collider:
        turn = rot.from_vector(self.heading_rad * rot.UP)
        motion = Motion(turn[None], np.array([self.top_m]))
        return Collider(f"Inferred {self.kind}", _BOX_CORNERS * self.size_m, _BOX_TRIANGLES, motion)


@dataclass(frozen=True)
class Prop:
    """A loose object, simulated as the convex hull of its vertices."""

    name: str
    vertices_m: Points
    """In the object's frame, with its scale applied, shape (vertices, 3)."""
    motion: Motion
    mass_kg: float = 1.0
    friction: float = 0.6
    bounce: float = 0.3
    release_s: float = 0.0
    """It follows `motion` until then, and goes on with the speed that it had."""

    def __post_init__(self) -> None:
        _require_solid(self)
        require(
            0.01 <= self.mass_kg <= 10_000,
            f'"{self.name}" weighs {self.mass_kg:g} kg; use 0.01 to 10000 kg.',
        )
        require(
            len(self.vertices_m) >= 3 and np.ptp(self.vertices_m, axis=0).max() > 1e-3,
            f'"{self.name}" has no size; give it a mesh or remove it from the props.',
        )


@dataclass(frozen=True)
class Field:
    """A force on every body and prop, in proportion to its area.

    Wind blows along the field's Z axis, a force pushes away from its origin, a vortex swirls
    anticlockwise about Z, turbulence gusts every way, and drag opposes motion.
    """

    name: str
    kind: str
    motion: Motion
    strength_n: Series
    """The force on a whole adult (for drag, at 1 m/s): one value, or one on each sample."""
    power: float = 0.0
    """Beyond `near_m` from the origin, it falls off as (1 + the extra distance) ** -power."""
    near_m: float = 0.0
    far_m: float | None = None
    """There is no force beyond this."""
    gust_m: float = 1.0
    """The size of turbulence's eddies."""

    def __post_init__(self) -> None:
        require_known("force field", self.kind, FIELD_KINDS, "kind")
        _require_finite(self.name, self.strength_n, self.motion.positions_m, self.motion.rotations)


@dataclass(frozen=True)
class Scenery:
    colliders: tuple[Collider, ...] = ()
    props: tuple[Prop, ...] = ()
    fields: tuple[Field, ...] = ()
    floor: bool = True
    """Whether there is an endless floor. It lies under the clip's feet, unless the character
    starts over a collider; then it lies under the lowest collider."""

    def __post_init__(self) -> None:
        require_triangles(sum(len(collider.triangles) for collider in self.colliders))


def require_triangles(count: int) -> None:
    require(
        count <= MOST_TRIANGLES,
        f"The scenery within reach has {count:,} triangles, over the limit of {MOST_TRIANGLES:,}; "
        "choose a Scenery collection of simpler stand-ins.",
    )


def _require_solid(solid: Collider | Prop) -> None:
    _require_finite(solid.name, solid.vertices_m, solid.motion.positions_m, solid.motion.rotations)
    for what, value in (("friction", solid.friction), ("bounce", solid.bounce)):
        require(
            math.isfinite(value) and 0 <= value <= 1,
            f'The {what} of "{solid.name}" is {value:g}; use 0 to 1.',
            key=what,
        )


def _require_finite(name: str, *arrays: Array) -> None:
    require(
        all(np.isfinite(array).all() for array in arrays),
        f'"{name}" has a value that is not a number; repair its mesh or its keys.',
    )
