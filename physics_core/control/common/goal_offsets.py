"""The smooth changes to the tracker's goals that final effort searches over."""

from __future__ import annotations

import numpy as np

from ...maths.rotations import Array
from ...shot import TICK_HZ, ticks_in

CAPTURE_M, AIM_M, LEAN_RAD = slice(0, 2), slice(2, 4), slice(4, 7)
"""Channels: the capture point as felt, the landings and the trunk."""
RISE_M, HASTE, BRACE = 7, 8, 9
"""The height, and the logarithms of the pace and of the muscles' tone."""
_SPREADS = np.array([0.025, 0.025, 0.05, 0.05, 0.09, 0.09, 0.09, 0.025, 0.08, 0.2])
_STAGGER_SPREADS = np.array([0.05, 0.05, 0.16, 0.16, 0.12, 0.12, 0.25, 0.035, 0.22, 0.9])
_IS_LENGTH = np.array([1, 1, 1, 1, 0, 0, 0, 1, 0, 0])
CHANNELS = len(_SPREADS)
KNOT_TICKS = ticks_in(0.18)


def no_nudges(ticks: int) -> Array:
    """Per tick: each channel's value, velocity and acceleration."""
    return np.zeros((ticks, 3, CHANNELS))


def at_size(values: Array, size: float) -> Array:
    """Values per channel, as stated for an adult, for a character of this size."""
    return values * size**_IS_LENGTH


def with_knots(nudges: Array, first_tick: int, knots: Array, size: float, hit: bool) -> Array:
    """Adds a spline that starts from rest. `knots` are in spreads, shape (knots, channels)."""
    ticks = np.arange(len(nudges) - first_tick)[:, None]
    # Raised cosines that overlap by half sum to one.
    phase = np.pi * (ticks / KNOT_TICKS - np.arange(1, len(knots) + 1))
    inside, rate = (np.abs(phase) < np.pi) / 2, np.pi * TICK_HZ / KNOT_TICKS
    cosine = np.cos(phase)
    basis = np.stack([1 + cosine, -rate * np.sin(phase), -rate * rate * cosine], axis=1)
    added, spreads = nudges.copy(), _STAGGER_SPREADS if hit else _SPREADS
    added[first_tick:] += basis * inside[:, None] @ at_size(knots * spreads, size)
    return added
