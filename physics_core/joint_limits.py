"""Swing and twist angles of ball joints, in which their limits are stated."""

from __future__ import annotations

import numpy as np

from . import rotations as rot
from .rotations import Array


def swing_twist(neutral_from_body: Array) -> Array:
    """Swing about X, swing about Y and twist about the body's own Z [rad], shape (..., 3)."""
    x, y, z, w = np.moveaxis(rot.to_quaternion(neutral_from_body), -1, 0)
    sine, cosine = np.hypot(x, y) + 1e-20, np.hypot(z, w) + 1e-20
    scale = 2 * np.arctan2(sine, cosine) / (sine * cosine)
    return np.stack([scale * (w * x - y * z), scale * (w * y + x * z), 2 * np.arctan2(z, w)], -1)


def from_swing_twist(angles_rad: Array) -> Array:
    """The inverse of `swing_twist`."""
    return rot.from_vector(angles_rad * (1, 1, 0)) @ rot.from_vector(angles_rad * (0, 0, 1))
