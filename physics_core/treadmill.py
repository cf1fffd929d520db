"""Keeps an in-place cycle on its spot: the ground runs under it, and stops when it falls."""

from __future__ import annotations

import math

import numpy as np

from .rotations import Array

_STOPPING_S = 0.25
"""A fall is seen about this long before the body lands."""


def belt_run_s(times_s: Array, fell_at_s: float | None) -> Array:
    """How far the belt has run, in seconds at its full speed."""
    late_s = np.clip(times_s - (math.inf if fell_at_s is None else fell_at_s), 0, None)
    stopping_s = np.minimum(late_s, _STOPPING_S)
    return times_s - late_s + stopping_s - stopping_s**2 / (2 * _STOPPING_S)
