"""A trained policy as plain data: a small network, and what it was trained for."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from .errors import require
from .files.schema import Amount, Count, Series, shaped
from .maths.rotations import Array
from .ragdoll import RagdollSpec

FORMATS = {"tasks": 1, "joints": 2}
"""Of the meaning of a network's inputs and outputs, by the method that trains it."""
_SAME_MASS, _SAME_PLACE = 0.03, 0.03
"""Fitting one rig to two clips differs by less: as shares of a body's mass and of the leg."""


@dataclass(frozen=True)
class Layer:
    weights: Annotated[Array, shaped(None, None)]
    """Shape (inputs, outputs)."""
    biases: Series


@dataclass(frozen=True)
class Policy:
    format: Annotated[int, Meta(ge=1, le=max(FORMATS.values()))]
    layers: Annotated[tuple[Layer, ...], Meta(min_length=1)]
    """With tanh between them, or in a joint policy ELU."""
    ragdoll: RagdollSpec
    poses_m: Annotated[Array, shaped(None, None, 3)]
    """Some of its clip's: each joint from the pelvis, in the pelvis's axes."""
    steers: bool = False
    """Whether it was trained with a heading goal."""
    clip_name: str = ""
    samples: Count = 0
    seconds: Amount = 0.0
    """The wall time of its training."""

    @property
    def method(self) -> str:
        return next(name for name, number in FORMATS.items() if number == self.format)

    def require_fit(self, ragdoll: RagdollSpec) -> None:
        difference = _difference(self.ragdoll, ragdoll)
        require(
            not difference,
            f"The policy was trained for another ragdoll ({difference}); "
            "use that character with the same settings, or train a policy for this one.",
        )


def _difference(own: RagdollSpec, other: RagdollSpec) -> str:
    """The first one that matters, in words."""
    if lacking := [name for name in own.names if name not in other.names]:
        return f'this one has no "{lacking[0]}"'
    if added := [name for name in other.names if name not in own.names]:
        return f'that one had no "{added[0]}"'
    if abs(other.leg_m / own.leg_m - 1) > _SAME_PLACE:
        return f"its legs were {own.leg_m:.2f} m long, not {other.leg_m:.2f} m"
    if abs(other.mass_kg / own.mass_kg - 1) > _SAME_MASS:
        return f"it weighed {own.mass_kg:.1f} kg, not {other.mass_kg:.1f} kg"
    for was in own.bodies:
        now = other.bodies[other.index(was.name)]
        if abs(now.mass_kg / was.mass_kg - 1) > 2 * _SAME_MASS:
            return f'its "{was.name}" weighed {was.mass_kg:.1f} kg, not {now.mass_kg:.1f} kg'
        was_m, now_m = (np.linalg.norm(body.joint_in_parent_m) for body in (was, now))
        if abs(now_m - was_m) > _SAME_PLACE * own.leg_m:
            return f'its "{was.name}" was {was_m:.2f} m from its parent, not {now_m:.2f} m'
    return ""
