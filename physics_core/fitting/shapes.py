"""Collision shapes: an adult's proportions, replaced by the skin's where there is one."""

from __future__ import annotations

import numpy as np

from ..maths.rotations import UP, Array
from ..ragdoll import Capsule, as_vector

FEWEST_VERTICES = 12
_PAD_RADIUS_M = 0.015
_SMALLEST_SOLE_M = (0.06, 0.16, 0.0)


def limb_capsule(length_m: float, radius_m: float, skin_m: Array) -> Capsule:
    """A limb's capsule, along -Z from its joint and short of both joints, where flesh folds."""
    if len(skin_m) >= FEWEST_VERTICES:
        fitted = float(np.median(np.hypot(skin_m[:, 0], skin_m[:, 1])))
        radius_m = float(np.clip(fitted, 0.4 * radius_m, 3 * radius_m))
    top = min(1.5 * radius_m, 0.45 * length_m)
    bottom = max(length_m - 0.5 * radius_m, top)
    return Capsule(as_vector(-top * UP), as_vector(-bottom * UP), radius_m)


def box_capsule(centre_m: Array, half_size_m: Array, skin_m: Array) -> Capsule:
    """The capsule that fills a box, along the box's longest side."""
    if len(skin_m) >= FEWEST_VERTICES:
        low, high = np.percentile(skin_m, [2, 98], axis=0)
        centre_m, half_size_m = (low + high) / 2, np.maximum((high - low) / 2, 0.4 * half_size_m)
    longest = int(half_size_m.argmax())
    radius_m = float(np.delete(half_size_m, longest).mean())
    reach = np.eye(3)[longest] * (half_size_m[longest] - radius_m)
    return Capsule(as_vector(centre_m - reach), as_vector(centre_m + reach), radius_m)


def foot_shapes(toe_m: Array, size: float, skin_m: Array) -> tuple[Capsule, ...]:
    """A capsule, then pads under the heel (left, right) and the ball (left, right).

    Spheres give PyBullet all four contacts on the first touch, where a box gains one a step.
    """
    has_toe = toe_m[1] > 0.05 * size
    ball = float(np.clip(toe_m[1], 0.115 * size, 0.13 * size))
    drop = float(np.clip(0.02 * size - toe_m[2], 0.05 * size, 0.12 * size))
    drop = drop if has_toe else 0.08 * size
    heel, middle, half_width = -0.055 * size, 0.0, 0.045 * size
    if len(skin_m) >= FEWEST_VERTICES:
        low, high = skin_m.min(axis=0), skin_m.max(axis=0)
        # Stylised stumps get a sole that a body can stand on.
        lack_m = np.maximum(np.multiply(_SMALLEST_SOLE_M, size) - (high - low), 0)
        low, high = low - lack_m * (0.5, 0.25, 0), high + lack_m * (0.5, 0.75, 0)
        foot_length = high[1] - low[1]
        drop = max(-low[2], 0.03 * size)
        heel, ball = low[1] + 0.06 * foot_length, low[1] + 0.72 * foot_length
        middle, half_width = (low[0] + high[0]) / 2, 0.42 * (high[0] - low[0])

    pad_radius = _PAD_RADIUS_M * size
    corners = ((-0.75, heel), (0.75, heel), (-1.0, ball), (1.0, ball))
    pads = [as_vector([middle + x * half_width, y, pad_radius - drop]) for x, y in corners]
    radius = 0.8 * half_width
    height = radius - drop + 0.01 * size
    ends = (as_vector([middle, y, height]) for y in (heel + radius, ball - radius))
    return (Capsule(next(ends), next(ends), radius), *(Capsule(p, p, pad_radius) for p in pads))


def toe_length_m(foot: tuple[Capsule, ...]) -> float:
    return 0.36 * (foot[-1].start_m[1] - foot[1].start_m[1])


def inertia_kg_m2(mass_kg: float, capsule: Capsule) -> Array:
    """The inertia of a solid cylinder with the capsule's volume, along the body's axes."""
    span = np.subtract(capsule.end_m, capsule.start_m)
    length_m = float(np.linalg.norm(span)) + 4 / 3 * capsule.radius_m
    inertia = np.full(3, capsule.radius_m**2 / 4 + length_m**2 / 12)
    inertia[np.abs(span).argmax()] = capsule.radius_m**2 / 2
    return mass_kg * inertia
