"""Each double's rolling ground. MuJoCo is given only a plane under each foot and the body."""

import math

import numpy as np

from ...maths import rotations as rot
from ...maths.rotations import UP, Array

_WAVES, _WAVELENGTHS_M = 3, (2.0, 8.0)


class Hills:
    """Sums of a few waves."""

    def __init__(self, count: int, size: float) -> None:
        self._size = size
        self._waves_rad_m = np.zeros((count, 3, _WAVES))
        self._phases_rad, self._amplitudes_m = np.zeros((2, count, 1, _WAVES))

    def redraw(self, which: Array, spreads_m: Array, random: np.random.Generator) -> None:
        shape = len(which), 1, _WAVES
        ways = rot.unit(random.normal(size=(len(which), _WAVES, 3)) * (1 - UP)).swapaxes(1, 2)
        lengths_m = self._size * random.uniform(*_WAVELENGTHS_M, shape)
        self._waves_rad_m[which] = math.tau * ways / lengths_m
        self._phases_rad[which] = random.uniform(0, math.tau, shape)
        self._amplitudes_m[which] = spreads_m[:, None, None] * (2 / _WAVES) ** 0.5

    def under(self, points_m: Array, which: Array | slice = slice(None)) -> tuple[Array, Array]:
        """The ground's points and normals, for points of shape (doubles, any, 3)."""
        waves, amplitudes_m = self._waves_rad_m[which], self._amplitudes_m[which]
        angles_rad = points_m @ waves + self._phases_rad[which]
        heights_m = (amplitudes_m * np.sin(angles_rad)).sum(axis=-1, keepdims=True)
        slopes = (amplitudes_m * np.cos(angles_rad)) @ waves.swapaxes(1, 2)
        return points_m * (1 - UP) + heights_m * UP, rot.unit(UP - slopes)
