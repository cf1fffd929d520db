"""Converts between rotation matrices and Blender's rotation channels, without flips."""

import numpy as np

from ...physics_core.maths.rotations import (
    IDENTITY,
    Array,
    from_quaternion,
    from_vector,
    length,
    to_quaternion,
    unit,
)


def rotation_channel(mode: str) -> str:
    """The property that a rotation mode uses."""
    return f"rotation_{mode.lower()}" if mode in ("QUATERNION", "AXIS_ANGLE") else "rotation_euler"


def to_matrices(values: Array, mode: str) -> Array:
    """Rotations, shape (frames, 3, 3), from a channel's values."""
    values = values.astype(float)
    if mode == "QUATERNION":
        return from_quaternion(unit(np.roll(values, -1, axis=1) + np.array([0, 0, 0, 1e-10])))
    if mode == "AXIS_ANGLE":
        return from_vector(unit(values[:, 1:]) * values[:, :1])
    first, middle, last = (from_vector(values * IDENTITY["XYZ".index(letter)]) for letter in mode)
    return last @ middle @ first


def to_values(rotations: Array, mode: str, start: Array) -> Array:
    """A channel's values, each as near the one before as possible, and the first near `start`."""
    if mode == "QUATERNION":
        return _same_side(np.roll(to_quaternion(rotations), 1, axis=1), start)
    if mode == "AXIS_ANGLE":
        return _axis_angles(rotations, start)
    return _eulers(rotations, mode, start)


def _same_side(vectors: Array, start: Array) -> Array:
    """The vectors, negated where that keeps them within 90° of the one before."""
    before = np.vstack([start, vectors[:-1]])
    return vectors * np.cumprod(np.where(np.sum(vectors * before, axis=1) < 0, -1, 1))[:, None]


def _unwrapped(angles: Array, start: Array) -> Array:
    return np.unwrap(np.concatenate([[start], angles]), axis=0)[1:]


def _axis_angles(rotations: Array, start: Array) -> Array:
    quaternions = to_quaternion(rotations)
    vectors = quaternions[:, :3]
    # No turn has no axis, so it borrows the last one.
    known = np.where(length(vectors) > 1e-7, np.arange(1, len(vectors) + 1), 0)
    axes = np.vstack([start[1:], vectors])[np.maximum.accumulate(known)]
    axes = _same_side(unit(axes), start[1:])
    angles = 2 * np.arctan2(np.sum(vectors * axes, axis=1), quaternions[:, 3])
    return np.column_stack([_unwrapped(angles, start[0]), axes])


def _eulers(rotations: Array, order: str, start: Array) -> Array:
    axes = ["XYZ".index(letter) for letter in order]
    m = rotations[:, axes][:, :, axes]
    first = np.arctan2(m[:, 2, 1], m[:, 2, 2])
    middle = np.arctan2(-m[:, 2, 0], np.hypot(m[:, 0, 0], m[:, 1, 0]))
    # Deriving the last angle from the first keeps the pair right at gimbal lock.
    sine, cosine = np.sin(first), np.cos(first)
    last = np.arctan2(
        sine * m[:, 0, 2] - cosine * m[:, 0, 1], cosine * m[:, 1, 1] - sine * m[:, 1, 2]
    )
    angles = np.column_stack([first, middle, last]) * (1 if order in "XYZXY" else -1)

    # Every rotation has a second triple. Swapping is an isometry, so swaps can be counted.
    twins = angles * [1, -1, 1] + np.pi
    before = np.vstack([start[axes], angles[:-1]])
    swaps = np.cos(twins - before).sum(axis=1) > np.cos(angles - before).sum(axis=1)
    chosen = np.where((np.cumsum(swaps) % 2 == 1)[:, None], twins, angles)
    return _unwrapped(chosen, start[axes])[:, np.argsort(axes)]
