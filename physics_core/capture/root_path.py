"""The path that a game engine wants of a root: level, under the hips, and free of their sway."""

import numpy as np

from ..maths import rotations as rot
from ..maths import signals
from ..maths.plane import flat
from ..maths.rotations import UP, Array

_BLUR_S, _SLACK_M, _LARGEST_SIZE = 0.3, 0.15, 1.5


def root_path(hips_m: Array, turns: Array, rate_hz: float, size: float) -> tuple[Array, Array]:
    """The root's turns and its places at height 0. All turns are from the rest pose."""
    sigma, under_m = _BLUR_S * size**0.5 * rate_hz, hips_m * (1 - UP)
    places_m = under_m
    for share in (1.0, 0.3):  # The second pass rounds off where the first was held back.
        blurred_m = signals.smooth(places_m, share * sigma)
        places_m = under_m + rot.capped(blurred_m - under_m, _SLACK_M * min(size, _LARGEST_SIZE))
    headings_rad = np.unwrap(np.angle(heading_of(turns)))
    return rot.from_vector(np.outer(signals.smooth(headings_rad, sigma), UP)), places_m


def heading_of(turns: Array) -> Array:
    """The twist about the vertical, which a body still has when it lies on its back or its side."""
    return flat(turns[..., 0]) - 1j * flat(turns[..., 1])
