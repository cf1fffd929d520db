"""Chooses few keys for values that are known on every frame. Plain NumPy."""

import numpy as np

from ...physics_core.maths.rotations import Array


class KeyFit:
    """A Bézier curve through some of the values, with handles a third of the way to each key.

    All components share their keys. It starts with the ends, and both sides of each jump.
    """

    def __init__(self, values: Array, jumps: Array) -> None:
        """`values` is (frames, components); `jumps` flags each step that must not be blended."""
        self.values, self.jumps = values, np.append(jumps, False)
        self.keyed = self.jumps | np.roll(self.jumps, 1)
        self.keyed[[0, -1]] = True
        self._needed = self.keyed.copy()
        smooth = np.pad(~jumps, 1)[:, None].astype(float)
        steps = np.pad(np.diff(values, axis=0), ((1, 1), (0, 0))) * smooth
        self.slopes = (steps[:-1] + steps[1:]) / np.maximum(smooth[:-1] + smooth[1:], 1)
        self.curve = self._evaluate()

    @property
    def keys(self) -> Array:
        return np.flatnonzero(self.keyed)

    def errors(self) -> Array:
        return np.linalg.norm(self.curve - self.values, axis=1)

    def refine(self, allowed: Array) -> None:
        """Adds keys, at the worst frame of each gap, until no frame is further off than allowed."""
        while True:
            excess, worst = self._excess(allowed)
            added = (excess > 1) & (excess == worst)
            if not added.any():
                return
            self.keyed |= added
            self.curve = self._evaluate()

    def prune(self, allowed: Array) -> None:
        """Removes the keys that later ones made needless, trying every other one at a time."""
        for parity in (0, 1, 0, 1):
            tried = self.keyed & (np.cumsum(self.keyed) % 2 == parity) & ~self._needed
            self.keyed &= ~tried
            self.curve = self._evaluate()
            self.keyed |= tried & (self._excess(allowed)[1] > 1)
        self.curve = self._evaluate()

    def _excess(self, allowed: Array) -> tuple[Array, Array]:
        """Each frame's error as a share of what is allowed, and the largest such in its gap."""
        excess = np.where(self.keyed, 0, self.errors() / np.maximum(allowed, 1e-12))
        return excess, np.maximum.reduceat(excess, self.keys)[np.cumsum(self.keyed) - 1]

    def _evaluate(self) -> Array:
        keys = self.keys
        gap = np.minimum(np.cumsum(self.keyed) - 1, len(keys) - 2)
        start, end = keys[gap], keys[gap + 1]
        span = (end - start)[:, None]
        t = (np.arange(len(gap)) - start)[:, None] / span
        bulge = span * t * (1 - t) * ((1 - t) * self.slopes[start] - t * self.slopes[end])
        eased = t * t * (3 - 2 * t)
        return (1 - eased) * self.values[start] + eased * self.values[end] + bulge
