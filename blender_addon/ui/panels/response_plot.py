"""A step response as a square picture, for the sidebar."""

from __future__ import annotations

import numpy as np

from ....physics_core.diagnosis.step_response import SETTLED, StepResponse
from ....physics_core.maths.rotations import Array
from ....physics_core.shot import PHYSICS_HZ

PIXELS = 256
_SPANS_S = (0.5, 1.0, 2.0, 4.0, 8.0)
_LOWEST, _HIGHEST = -0.1, 2.1
_PAPER, _GRID, _BAND = (0.11, 0.11, 0.11), (0.2, 0.2, 0.2), (0.13, 0.3, 0.17)
_MARK, _CURVE = (0.5, 0.5, 0.5), (1.0, 0.65, 0.2)


def span_s(response: StepResponse) -> float:
    """The width of the plot: a round time that shows it settle."""
    settling_s = response.settling_s or _SPANS_S[-1]
    return next((span for span in _SPANS_S if span >= 1.2 * settling_s), _SPANS_S[-1])


def plot(response: StepResponse) -> Array:
    """RGBA, bottom row first: the curve, the band in which it has settled, and when it did."""
    span, pixels = span_s(response), np.ones((PIXELS, PIXELS, 4), np.float32)
    shares = np.linspace(_LOWEST, _HIGHEST if response.overshoot > 0.3 else 1.4, PIXELS)
    picture = pixels[..., :3]
    picture[:] = _PAPER
    picture[:, PIXELS // 4 :: PIXELS // 4] = picture[np.abs(shares).argmin()] = _GRID
    picture[np.abs(shares - 1) <= SETTLED] = _BAND
    if response.settling_s is not None:
        column = min(round(response.settling_s / span * PIXELS), PIXELS - 1)
        picture[np.arange(PIXELS) % 8 < 4, column] = _MARK

    # Each column covers the rows between its two edges, and a pen's width more.
    steps = np.linspace(0, span * PHYSICS_HZ, PIXELS + 1)
    edges = np.interp(steps, np.arange(len(response.shares)), response.shares)
    edges = (edges - shares[0]) / (shares[1] - shares[0])
    beyond = np.abs(np.arange(PIXELS)[:, None] - (edges[1:] + edges[:-1]) / 2)
    ink = np.clip(2 - beyond / np.hypot(1, np.diff(edges)), 0, 1)[..., None]
    picture += ink * (_CURVE - picture)
    return pixels
