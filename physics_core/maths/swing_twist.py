"""Swing and twist angles of ball joints, in which their limits are stated."""

import numpy as np

from . import rotations as rot
from .rotations import UP, Array

_ENTRY = np.eye(9).reshape(3, 3, 9)
# The swing's axis times its sine, the twist's sine and cosine (scaled alike), the swing's cosine.
_PARTS = np.array(
    [
        -_ENTRY[1, 2],
        _ENTRY[0, 2],
        _ENTRY[1, 0] - _ENTRY[0, 1],
        _ENTRY[0, 0] + _ENTRY[1, 1],
        _ENTRY[2, 2],
    ]
).T


def swing_twist(neutral_from_body: Array) -> Array:
    """Swing about X, swing about Y and twist about the body's own Z [rad], shape (..., 3)."""
    parts = neutral_from_body.reshape(-1, 9) @ _PARTS
    angles, sine = parts[:, :3], np.hypot(parts[:, 0], parts[:, 1]) + 1e-20
    angles[:, :2] *= (np.arctan2(sine, parts[:, 4]) / sine)[:, None]
    angles[:, 2] = np.arctan2(parts[:, 2], parts[:, 3])
    return angles.reshape(neutral_from_body.shape[:-1])


def from_swing_twist(angles_rad: Array) -> Array:
    """The inverse of `swing_twist`."""
    return rot.from_vector(angles_rad * (1 - UP)) @ rot.from_vector(angles_rad * UP)
