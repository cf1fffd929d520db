"""A ragdoll as plain data. In a neutral stand every body has X right, Y forward and Z up."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from msgspec import Meta

from .files.schema import Amount, Positive

Vector = tuple[float, float, float]

HUMAN_LEG_M = 0.85
"""Thigh plus shin of the adult for whom lengths in this package are stated."""
HUMAN_MASS_KG = 70.0
MOST_BODIES = 100
"""The equations cost its cube in time, and the kernel keeps its square on the stack."""
_MOST_LINKS = 126
"""PyBullet holds 128, and two are toes."""
EXTRA = "+"
"""Before its bone's name, this names a body that has no human role, as in "+Tail2"."""


def as_vector(values: Iterable[float]) -> Vector:
    x, y, z = map(float, values)
    return x, y, z


@dataclass(frozen=True)
class Capsule:
    """A collision shape in its body's frame; a sphere when both ends coincide."""

    start_m: Vector
    end_m: Vector
    radius_m: Positive


@dataclass(frozen=True)
class Body:
    """One rigid segment, with its origin at the ball joint that holds it to its parent."""

    name: str
    parent: int
    """Index of the parent body, or -1 for the pelvis."""
    joint_in_parent_m: Vector
    mass_kg: Positive
    centre_m: Vector
    """Centre of mass."""
    inertia_kg_m2: tuple[Positive, Positive, Positive]
    """About the centre of mass, along the body's axes."""
    shapes: Annotated[tuple[Capsule, ...], Meta(min_length=1)]
    """The first spans the body. A foot's others are the pads of its sole."""
    neutral_rad: Vector
    """The middle of the joint's range: parent_from_body, as a rotation vector."""
    lower_rad: Vector
    """Limits about `neutral_rad`: swing about X, swing about Y, twist about Z."""
    upper_rad: Vector
    max_torque_nm: Amount
    toes_m: Amount = 0.0
    """For a foot: how far its toes reach past the pads of the ball, where they hinge."""
    strength: float = 1.0
    """Of its joint's muscle, like a key of strength: 0 leaves the joint passive."""
    region: str | None = None
    """For keys of strength, where its name does not say. A creature's legs are arms and legs."""


@dataclass(frozen=True)
class RagdollSpec:
    """Bodies in depth-first order, the pelvis first."""

    bodies: Annotated[tuple[Body, ...], Meta(min_length=1, max_length=_MOST_LINKS)]
    stated_leg_m: Positive | None = None
    """A creature's stand-in for thigh plus shin."""

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(body.name for body in self.bodies)

    @property
    def mass_kg(self) -> float:
        return sum(body.mass_kg for body in self.bodies)

    @property
    def leg_m(self) -> float:
        """Thigh plus shin, averaged over both legs."""
        if self.stated_leg_m is not None:
            return self.stated_leg_m
        lower = (body for body in self.bodies if body.name.startswith(("shin", "foot")))
        return sum(sum(x * x for x in body.joint_in_parent_m) ** 0.5 for body in lower) / 2

    @property
    def size(self) -> float:
        """1 for an adult; scales every length that is stated for one."""
        return self.leg_m / HUMAN_LEG_M

    def index(self, name: str) -> int:
        return self.names.index(name)

    def pair(self, part: str) -> list[int]:
        """Indices of a limb part's left and right body; none in a creature."""
        if f"{part}.L" not in self.names:
            return []
        return [self.index(f"{part}.L"), self.index(f"{part}.R")]
