"""Recognises a clip that is made to loop, and repeats it before its start and after its end."""

from dataclasses import replace

import numpy as np

from ..maths import rotations as rot
from ..maths.rotations import UP, Array
from ..skeleton import Clip

_CLOSED_M = 0.001
_SEAM_STEPS = 0.35
"""How far a seam may be from closed, as a share of the motion between two samples."""
_MOVING_M = 0.005


def period_samples(clip: Clip, size: float) -> float | None:
    """The length of a cycle; None for any other clip, and for a pose that is only held.

    Its last sample may repeat the first, or fall up to one sample short of doing so.
    """
    poses_m = (clip.positions_m - clip.positions_m[:, :1] * (1 - UP)) / size
    if len(poses_m) < 5 or rot.length(poses_m - poses_m[0]).max() < _MOVING_M:
        return None
    seam_m, step_m = poses_m[0] - poses_m[-1], _step_at_seam(poses_m)
    if rot.length(seam_m).mean() < _CLOSED_M:
        return len(poses_m) - 1
    short = float(np.clip(np.sum(seam_m * step_m) / (np.sum(step_m**2) + 1e-12), 0, 1))
    closes = rot.length(seam_m - short * step_m).mean() < _SEAM_STEPS * rot.length(step_m).mean()
    return len(poses_m) - 1 + short if closes else None


def repeated(clip: Clip, period: float, times_s: Array, rate_hz: float) -> Clip:
    """The endless cycle at these times, which are evenly spaced at this rate."""
    pelvis_m, count = clip.positions_m[:, 0], len(clip.positions_m)
    stride_m = pelvis_m[-1] - pelvis_m[0] + (period + 1 - count) * _step_at_seam(pelvis_m)

    def lapped(source: Clip, at: Array, first: int) -> Clip:
        laps, phases = np.divmod(at, period)
        played = source.sampled(phases + first, rate_hz)
        travel_m = laps[:, None, None] * stride_m * (1 - UP)
        return replace(played, positions_m=played.positions_m + travel_m)

    # Its own neighbours on either side, so that interpolation is as smooth at the seam.
    return lapped(lapped(clip, np.arange(-1, count + 2), 0), times_s * clip.rate_hz, 1)


def _step_at_seam(values: Array) -> Array:
    return (values[1] - values[0] + values[-1] - values[-2]) / 2
