"""Rotation maths, vectorised over leading axes. Quaternions are (x, y, z, w)."""

from typing import Any

import numpy as np

Array = np.ndarray[Any, np.dtype[Any]]

UP = np.array([0.0, 0.0, 1.0])
IDENTITY = np.eye(3)
_ONES = np.ones(4)
_SKEW_BASIS = np.array([np.cross(axis, IDENTITY).T.ravel() for axis in IDENTITY])
_CROSS_BASIS = np.cross(IDENTITY[:, None], IDENTITY[None]).reshape(9, 3)


def _quaternion_basis() -> Array:
    """The (16, 9) map from a quaternion's outer product to its matrix."""
    basis = np.zeros((4, 4, 3, 3))
    basis[3, 3] = IDENTITY
    for i in range(3):
        basis[i, i] -= IDENTITY
        basis[i, 3] += 2 * _SKEW_BASIS[i].reshape(3, 3)
        for j in range(3):
            basis[i, j, i, j] += 2
    return basis.reshape(16, 9)


_QUATERNION_BASIS = _quaternion_basis()
_OUTER_BASIS = (
    _QUATERNION_BASIS.reshape(4, 4, 9) + _QUATERNION_BASIS.reshape(4, 4, 9).swapaxes(0, 1)
).reshape(16, 9).T / 2


def dot(a: Array, b: Array) -> Array:
    """The dot product along the last axis. A product with ones is NumPy's quickest sum."""
    return (a * b) @ _ONES[: a.shape[-1]]


def length(vectors: Array) -> Array:
    """Euclidean length along the last axis."""
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Array) -> Array:
    """The vectors scaled to length 1; zero stays zero."""
    return vectors / np.maximum(length(vectors), 1e-12)[..., None]


def cross(a: Array, b: Array) -> Array:
    """`np.cross` without its overhead, which dominates on the small arrays of one tick."""
    outer = a[..., :, None] * b[..., None, :]
    return (outer.reshape(-1, 9) @ _CROSS_BASIS).reshape(outer.shape[:-1])


def skew(vectors: Array) -> Array:
    """Matrices with `skew(a) @ b == cross(a, b)`."""
    return (vectors.reshape(-1, 3) @ _SKEW_BASIS).reshape(*vectors.shape, 3)


def inverse(rotations: Array) -> Array:
    return rotations.swapaxes(-1, -2)


def rotate(rotations: Array, vectors: Array) -> Array:
    return (rotations @ vectors[..., None])[..., 0]


def from_quaternion(quaternions: Array) -> Array:
    """Matrices from unit quaternions."""
    outer = quaternions[..., :, None] * quaternions[..., None, :]
    return (outer.reshape(-1, 16) @ _QUATERNION_BASIS).reshape(*quaternions.shape[:-1], 3, 3)


def to_quaternion(rotations: Array) -> Array:
    """Unit quaternions with w >= 0."""
    # Row i of this matrix is 4·q[i]·q, so the row with the largest diagonal is the safest.
    outer = (rotations.reshape(-1, 9) @ _OUTER_BASIS).reshape(-1, 4, 4) + np.eye(4)
    best = outer[np.arange(len(outer)), outer.diagonal(0, 1, 2).argmax(axis=1)]
    best *= (np.copysign(1.0, best[:, 3]) / length(best))[:, None]
    return best.reshape(*rotations.shape[:-2], 4)


def from_vector(vectors: Array) -> Array:
    """Matrices from rotation vectors (axis times angle [rad])."""
    half = length(vectors)[..., None] / 2 + 1e-20
    return from_quaternion(np.concatenate([vectors * (np.sin(half) / half / 2), np.cos(half)], -1))


def to_vector(rotations: Array) -> Array:
    """Rotation vectors [rad], no longer than π."""
    quaternions = to_quaternion(rotations)
    sine = length(quaternions[..., :3]) + 1e-20
    return quaternions[..., :3] * (2 * np.arctan2(sine, quaternions[..., 3]) / sine)[..., None]


def to_chord(rotations: Array) -> Array:
    """Axis times 2·sin(angle/2), shape (n, 3): a cheap `to_vector`, within 1% up to 28°."""
    parts = rotations.reshape(-1, 9) @ _OUTER_BASIS[:, 12:]
    return parts[:, :3] / np.sqrt(np.maximum(parts[:, 3:] + 1, 1e-9))


def capped(vectors: Array, longest: Array | float) -> Array:
    """The vectors, each shortened to its limit if it exceeds it."""
    return vectors * np.minimum(1, longest / (length(vectors) + 1e-12))[..., None]


def between(start: Array, end: Array) -> Array:
    """The shortest rotations that turn the directions `start` into `end`."""
    start, end = np.broadcast_arrays(unit(start), unit(end))
    axis, cosine = cross(start, end), dot(start, end)
    any_normal = cross(start, IDENTITY[np.abs(start).argmin(axis=-1)])
    angle = np.arctan2(length(axis), cosine)
    axis = np.where((length(axis) < 1e-9)[..., None], any_normal, axis)
    return from_vector(unit(axis) * angle[..., None])


def frame(z_axis: Array, x_hint: Array) -> Array:
    """Right-handed frames with this Z axis, and X as near the hint as possible."""
    z_axis = unit(z_axis)
    y_axis = unit(cross(z_axis, x_hint))
    return np.stack([cross(y_axis, z_axis), y_axis, z_axis], axis=-1)


def nearest(matrices: Array) -> Array:
    """The rotations nearest to these matrices, such as sums of rotations."""
    left, _, right = np.linalg.svd(matrices)
    left[..., 2] *= np.linalg.det(left @ right)[..., None]
    return left @ right
