"""Filters and curve fits for evenly sampled signals. Time is always the first axis."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..kernel import twinned
from . import rotations as rot
from .rotations import Array


def smooth(signal: Array, sigma_samples: float, *, keep_slope: bool = True) -> Array:
    """Gaussian blur. The ends keep their value and slope, or else are held."""
    reach = math.ceil(3 * sigma_samples)
    if reach == 0:
        return signal.copy()
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma_samples) ** 2)
    widths = [(reach, reach)] + [(0, 0)] * (signal.ndim - 1)
    if keep_slope:
        padded = np.pad(signal, widths, "reflect", reflect_type="odd")
    else:
        padded = np.pad(signal.astype(float), widths, "edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, len(kernel), axis=0)
    return np.einsum("...k,k->...", windows, kernel / kernel.sum())


def smooth_rotations(rotations: Array, sigma_samples: float) -> Array:
    blurred = smooth(_continuous_quaternions(rotations), sigma_samples)
    return rot.from_quaternion(rot.unit(blurred))


Eased = tuple[float, float, float]
"""A value that follows a goal smoothly, with its velocity and acceleration."""
STILL: Eased = (0.0, 0.0, 0.0)


def ease(now: Eased, goal: float, rate: float, step_s: float, least: float = -math.inf) -> Eased:
    """One step of a critically damped spring, whose acceleration is at `least` this."""
    value, velocity, _ = now
    acceleration = max(rate * (rate * (goal - value) - 2 * velocity), least)
    velocity += acceleration * step_s
    return value + velocity * step_s, velocity, acceleration


def smoothstep(x: Any) -> Any:
    """The cubic ease from 0 to 1, at rest at both ends, of a number or an array."""
    x = np.clip(x, 0, 1) if isinstance(x, np.ndarray) else min(max(x, 0.0), 1.0)
    return x * x * (3 - 2 * x)


def through(times_s: Array, keys: Array, at_s: Array) -> Array:
    """A cubic spline that passes its keys with no stop or overshoot, and rests at its ends."""
    widened = (-1,) + (1,) * (keys.ndim - 1)
    spans_s = np.diff(times_s).reshape(widened)
    slopes = np.diff(keys, axis=0) / spans_s
    product = np.maximum(slopes[1:] * slopes[:-1], 0)
    rates = 2 * product / np.where(product > 0, slopes[1:] + slopes[:-1], 1)
    rates = np.concatenate([0 * keys[:1], rates, 0 * keys[:1]])
    i = np.clip(times_s.searchsorted(at_s) - 1, 0, len(spans_s) - 1)
    x = np.clip((at_s - times_s[i]).reshape(widened) / spans_s[i], 0, 1)
    eased = keys[i] + smoothstep(x) * (keys[i + 1] - keys[i])
    return eased + spans_s[i] * x * (1 - x) * ((1 - x) * rates[i] - x * rates[i + 1])


def rate_of_change(signal: Array, rate_hz: float) -> Array:
    return np.gradient(signal, axis=0) * rate_hz


def angular_velocity(rotations: Array, rate_hz: float) -> Array:
    """Angular velocity in world axes [rad/s], by central differences."""
    turns = _turns_between(rotations[:-1], rotations[1:], (rotations[1:].size // 9,))[0] * rate_hz
    return np.concatenate([turns[:1], (turns[1:] + turns[:-1]) / 2, turns[-1:]])


@twinned(lambda before, *_: (before.shape[:-1],))
def _turns_between(before: Array, after: Array, count: tuple[int]) -> list[Array]:
    return [rot.to_vector(after @ rot.inverse(before))]


def running_max(signal: Array, reach_samples: int) -> Array:
    """The largest value within `reach_samples` either way."""
    widths = [(reach_samples, reach_samples)] + [(0, 0)] * (signal.ndim - 1)
    padded = np.pad(signal, widths, "edge")
    return np.lib.stride_tricks.sliding_window_view(padded, 2 * reach_samples + 1, 0).max(axis=-1)


def spans(flags: Array) -> list[tuple[int, int]]:
    """Start and one-past-end of each run of True."""
    edges = np.flatnonzero(np.diff(flags.astype(int), prepend=0, append=0)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def without_flicker(flags: Array, shortest_on: int, shortest_off: int) -> Array:
    """Closes short gaps, then drops short runs. Those cut off by an end are left alone."""
    flags = flags.copy()
    for value, shortest in ((False, shortest_off), (True, shortest_on)):
        for start, end in spans(flags == value):
            if end - start < shortest and start > 0 and end < len(flags):
                flags[start:end] = not value
    return flags


def rotations_at(rotations: Array, at: Array) -> Array:
    return rot.from_quaternion(rot.unit(cubic_at(_continuous_quaternions(rotations), at)))


def fit_curve(
    value: Array,
    value_weight: Array,
    bend: Array,
    bend_weight: Array,
    spring: Array | float = 0.0,
) -> Array:
    """The curve x, shape (samples, columns), that minimises the sum over samples of

        value_weight·(x - value)² + bend_weight·(x'' - spring·x - bend)²

    where x'' is the plain second difference. Linear in the number of samples.
    """
    count = len(value)
    weight = bend_weight[1:-1]
    middle = np.broadcast_to(-2.0 - spring, count)[1:-1]
    stencil = (np.ones(count - 2), middle, np.ones(count - 2))
    bands = np.zeros((3, count))
    bands[0] = value_weight
    right = value * value_weight[:, None]
    for i, coefficient in enumerate(stencil):
        right[i : count - 2 + i] += (weight * coefficient)[:, None] * bend[1:-1]
        for j in range(i + 1):
            bands[i - j, i : count - 2 + i] += weight * coefficient * stencil[j]
    return _solve_banded(bands, right, right.shape)[0]


def bridged(values: Array, known: Array, rate_hz: float) -> Array:
    """The values where they are known, joined smoothly and fading where they are not."""
    value_weight = (np.where(known, 120.0, 12.0) / rate_hz) ** 4  # from rates in 1/s
    return fit_curve(values * known[:, None], value_weight, 0 * values, np.ones(len(known)))


@twinned(lambda bands, right, sizes: (sizes,))
def _solve_banded(bands: Array, right: Array, sizes: tuple[int, ...]) -> list[Array]:
    """LDLᵀ solve; `bands[k, i]` is the symmetric matrix's entry k places left of diagonal i."""
    pivots, near, far = [1.0, 1.0], [0.0, 0.0], [0.0, 0.0]
    for diagonal, first, second in bands.T.tolist():
        far.append(second / pivots[-2])
        near.append((first - second * near[-1]) / pivots[-1])
        pivots.append(diagonal - near[-1] ** 2 * pivots[-1] - far[-1] * second)
    near, far = [*near, 0.0, 0.0], [*far, 0.0, 0.0]
    columns = []
    for column in right.T.tolist():
        x = [0.0, 0.0, *column, 0.0, 0.0]
        for i in range(2, len(pivots)):
            x[i] -= near[i] * x[i - 1] + far[i] * x[i - 2]
        for i in range(len(pivots) - 1, 1, -1):
            x[i] = x[i] / pivots[i] - near[i + 1] * x[i + 1] - far[i + 2] * x[i + 2]
        columns.append(x[2:-2])
    return [np.array(columns).T.reshape(sizes)]


def _continuous_quaternions(rotations: Array) -> Array:
    quaternions = rot.to_quaternion(rotations)
    agreement = np.sum(quaternions[1:] * quaternions[:-1], axis=-1, keepdims=True)
    quaternions[1:] *= np.cumprod(np.copysign(1.0, agreement), axis=0)
    return quaternions


def cubic_at(signal: Array, at: Array) -> Array:
    """Catmull-Rom values at fractional sample numbers."""
    before = np.floor(at).astype(int)
    beyond = max(0, before.max() + 3 - len(signal))
    padded = np.pad(signal, [(1, beyond), (0, 0), (0, 0)], "reflect", reflect_type="odd")
    a, b, c, d = (padded[before + i] for i in range(4))
    t = (at - before)[:, None, None]
    return b + t / 2 * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))
