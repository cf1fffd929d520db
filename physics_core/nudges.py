"""The smooth changes to the tracker's goals that final effort searches over."""

from __future__ import annotations

import numpy as np

from .rotations import Array
from .shot import TICK_HZ

CAPTURE_M, AIM_M, LEAN_RAD, RISE_M, HASTE = slice(0, 2), slice(2, 4), slice(4, 7), 7, 8
"""Channels: the capture point as felt, the landings, the trunk, the height and the pace."""
_SPREADS = np.array([0.025, 0.025, 0.05, 0.05, 0.09, 0.09, 0.09, 0.025, 0.08])
_IS_LENGTH = np.array([1, 1, 1, 1, 0, 0, 0, 1, 0])
CHANNELS = len(_SPREADS)
KNOT_TICKS = round(0.18 * TICK_HZ)


def no_nudges(ticks: int) -> Array:
    """Per tick: each channel's value, velocity and acceleration."""
    return np.zeros((ticks, 3, CHANNELS))


def with_knots(nudges: Array, first_tick: int, knots: Array, size: float) -> Array:
    """Adds a spline that starts from rest. `knots` are in spreads, shape (knots, channels)."""
    ticks = np.arange(len(nudges) - first_tick)[:, None]
    # Raised cosines that overlap by half sum to one.
    phase = np.pi * (ticks / KNOT_TICKS - np.arange(1, len(knots) + 1))
    inside, rate = (np.abs(phase) < np.pi) / 2, np.pi * TICK_HZ / KNOT_TICKS
    cosine = np.cos(phase)
    basis = np.stack([1 + cosine, -rate * np.sin(phase), -rate * rate * cosine], axis=1)
    added = nudges.copy()
    added[first_tick:] += basis * inside[:, None] @ (knots * _SPREADS * size**_IS_LENGTH)
    return added
