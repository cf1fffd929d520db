"""Finds a file's frame rate from times that were rounded when it was written."""

from collections.abc import Iterable
from decimal import Decimal

import numpy as np

from ...physics_core.maths.rotations import Array

_WHOLE_HZ = (24, 30, 25, 60, 50, 48, 120, 100, 90, 240)
_NTSC_HZ = tuple(rate_hz / 1.001 for rate_hz in (30, 24, 60, 120))
_RARE_HZ = (10, 12, 15, 20, 200)
_SLOWEST_HZ, _FASTEST_HZ = 10, 1000
_EXACT_S, ROUNDED_S = 2e-5, 6e-4
"""The error of a time that was written in full, and of one in whole milliseconds."""


def rate_of_frame_time(text: str) -> float:
    """A usual rate whose frame time rounds or truncates to this: 0.033 is 30, 0.0334 is 29.97."""
    frame_s, written = float(text), Decimal(text)
    rate_hz = 1 / frame_s
    is_whole = abs(round(rate_hz) / rate_hz - 1) < 5e-4
    if is_whole and int(written.as_tuple().exponent) < -3:
        return round(rate_hz)
    digit_s = 10.0 ** int(written.normalize().as_tuple().exponent)
    for usual in ((*_WHOLE_HZ, *_RARE_HZ), _NTSC_HZ):
        if near := [each for each in usual if -0.5 <= (1 / each - frame_s) / digit_s < 1]:
            return min(near, key=lambda each: abs(each - rate_hz))
    return round(rate_hz) if is_whole else rate_hz


def rate_of_keys(times_s: Array, other_clips: Iterable[Array] = ()) -> float:
    """The rate that puts a clip's keys on whole frames. Times are distinct and in order.

    Sparse keys fit many rates, and then those of the file's other clips come first.
    """
    if own_hz := _rate_of_every_frame(times_s):
        return own_hz
    others_hz = sorted(filter(None, map(_rate_of_every_frame, other_clips)))
    usual = (*others_hz, *_WHOLE_HZ, *_NTSC_HZ)
    for times in (times_s, times_s - times_s[0]):
        for error_s in (_EXACT_S, ROUNDED_S):
            if fitting := [rate_hz for rate_hz in usual if _fits(times, rate_hz, error_s)]:
                return fitting[0]
    # Keys at any times, as from a camera that drops frames. The last must still be on a frame.
    length_s = times_s[-1] - times_s[0]
    typical_hz = np.clip(1 / np.median(np.diff(times_s)), _WHOLE_HZ[0], _WHOLE_HZ[-1])
    return float(min(np.ceil(length_s * typical_hz) / length_s, _FASTEST_HZ))


def _rate_of_every_frame(times_s: Array) -> float | None:
    """The rate at which the clip has a key on every frame, if there is one."""
    if len(times_s) < 3:
        return None
    rate_hz = float((len(times_s) - 1) / (times_s[-1] - times_s[0]))
    frames = round(times_s[0] * rate_hz) + np.arange(len(times_s))
    whole_hz = round(rate_hz)
    for error_s in (_EXACT_S, ROUNDED_S) if _SLOWEST_HZ <= whole_hz <= _FASTEST_HZ else ():
        for each in (whole_hz, whole_hz / 1.001, rate_hz):
            if _are_near(times_s, frames / each, error_s):
                return each
    return None


def _fits(times_s: Array, rate_hz: float, error_s: float) -> bool:
    return _are_near(times_s, np.round(times_s * rate_hz) / rate_hz, error_s)


def _are_near(times_s: Array, frames_s: Array, error_s: float) -> bool:
    """Single precision adds an error that grows with the time."""
    return bool(np.allclose(times_s, frames_s, rtol=3e-7, atol=error_s))
