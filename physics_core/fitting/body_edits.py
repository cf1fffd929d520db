"""Changes to one body, in terms that carry over to a rig of another size or bone roll."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from ..directing import MOST_STRENGTH
from ..errors import require
from ..maths import rotations as rot
from ..maths.rotations import UP, Array
from ..ragdoll import Body, Capsule, RagdollSpec, Vector, as_vector
from . import shapes

FACTOR_RANGE = (0.1, 10.0)
MOST_SHIFT = 2.0
AXES = ("swing_x", "swing_y", "twist")

Range = tuple[float, float]


@dataclass(frozen=True)
class BodyEdit:
    """The defaults change nothing."""

    body: str
    radius: float = 1.0
    """This, `length` and `mass` are times the fitted value."""
    length: float = 1.0
    """Of the shape, from tip to tip."""
    shift: Vector = (0.0, 0.0, 0.0)
    """Of the shape and the centre of mass, along the body's axes, in fitted lengths."""
    mass: float = 1.0
    limits_rad: tuple[Range | None, Range | None, Range | None] = (None, None, None)
    """Lower and upper about the fitted neutral pose, for each of `AXES`; None follows the fit."""
    strength: float | None = None

    def __post_init__(self) -> None:
        ranges = (
            *(
                (name, [getattr(self, name)], *FACTOR_RANGE)
                for name in ("radius", "length", "mass")
            ),
            ("shift", self.shift, -MOST_SHIFT, MOST_SHIFT),
            ("strength", [self.strength or 0.0], 0, MOST_STRENGTH),
        )
        for name, values, least, most in ranges:
            require(
                all(least <= value <= most for value in values),
                f'The {name} of "{self.body}" is out of range; use {least:g} to {most:g}.',
            )
        require(
            all(-math.pi <= low <= high <= math.pi for low, high in filter(None, self.limits_rad)),
            f'A limit of "{self.body}" is impossible; use -180° to 180°, the lower one first.',
        )

    def mirrored(self, twin: str) -> BodyEdit:
        """The same change to the body on the other side."""
        forward, *sideways = self.limits_rad
        y, z = (None if ends is None else (-ends[1], -ends[0]) for ends in sideways)
        shift = as_vector(np.multiply(self.shift, (-1, 1, 1)) + 0.0)
        return replace(self, body=twin, shift=shift, limits_rad=(forward, y, z))


def overall_length_m(capsule: Capsule) -> float:
    return math.dist(capsule.start_m, capsule.end_m) + 2 * capsule.radius_m


def with_body_edits(ragdoll: RagdollSpec, edits: Iterable[BodyEdit]) -> RagdollSpec:
    """Edits of bodies that this ragdoll lacks are passed over, since rigs differ in those."""
    by_name = {edit.body: edit for edit in edits if edit != BodyEdit(edit.body)}
    if not by_name:
        return ragdoll
    bodies = [_edited(b, by_name[b.name]) if b.name in by_name else b for b in ragdoll.bodies]
    # No edit may buy more torque per kilogram than the fit allows.
    lightness = min(1.0, sum(body.mass_kg for body in bodies) / ragdoll.mass_kg)
    capped = (replace(body, max_torque_nm=body.max_torque_nm * lightness) for body in bodies)
    return replace(ragdoll, bodies=tuple(capped))


def _edited(body: Body, edit: BodyEdit) -> Body:
    fitted, mass_kg = body.shapes[0], body.mass_kg * edit.mass
    shift_m = np.multiply(edit.shift, overall_length_m(fitted))
    capsules = body.shapes
    if (edit.radius, edit.length) != (1, 1) or any(edit.shift):
        capsules = _reshaped(capsules, edit, shift_m)
    # What the fit added keeps a light body stable, so it does not shrink.
    added = np.maximum(body.inertia_kg_m2 - shapes.inertia_kg_m2(body.mass_kg, fitted), 0)
    inertia = shapes.inertia_kg_m2(mass_kg, capsules[0]) + added * max(edit.mass, 1)
    fitted_limits = zip(body.lower_rad, body.upper_rad, strict=True)
    limits = [own or fit for own, fit in zip(edit.limits_rad, fitted_limits, strict=True)]
    return replace(
        body,
        mass_kg=mass_kg,
        centre_m=as_vector(body.centre_m + shift_m),
        inertia_kg_m2=as_vector(inertia),
        shapes=capsules,
        lower_rad=as_vector(lower for lower, _ in limits),
        upper_rad=as_vector(upper for _, upper in limits),
        toes_m=body.toes_m * edit.length,
        strength=body.strength if edit.strength is None else edit.strength,
    )


def _reshaped(capsules: tuple[Capsule, ...], edit: BodyEdit, shift_m: Array) -> tuple[Capsule, ...]:
    """Resized about the middle. A sole's pads spread with the foot and stay in their plane."""
    fitted, *pads = capsules
    middle_m = np.add(fitted.start_m, fitted.end_m) / 2
    span_m = np.subtract(fitted.end_m, fitted.start_m)
    along = rot.unit(span_m) if span_m.any() else -UP
    radius_m = fitted.radius_m * edit.radius
    reach_m = along * max(overall_length_m(fitted) * edit.length / 2 - radius_m, 0)
    centre_m = middle_m + shift_m + (UP * (radius_m - fitted.radius_m) if pads else 0)

    def spread(point_m: Vector) -> Vector:
        return as_vector(middle_m + shift_m + (point_m - middle_m) * (edit.radius, edit.length, 1))

    return (
        Capsule(as_vector(centre_m - reach_m), as_vector(centre_m + reach_m), radius_m),
        *(Capsule(spread(pad.start_m), spread(pad.end_m), pad.radius_m) for pad in pads),
    )
