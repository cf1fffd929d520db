"""A reference's steps and capture point, laid out for stepping to look up by tick."""

import numpy as np

from ..dynamics.rigid_body import Model
from ..maths import signals
from ..maths.plane import flat
from ..shot import TICK_HZ, TICK_S
from .trajectory import Reference

NEVER = 10**9


class Footfalls:
    """The clip's step sequence, by foot and then tick, in lists since it is read item by item."""

    def __init__(self, model: Model, reference: Reference, rates: list[float]) -> None:
        com, loading = reference.com, reference.loading
        self.last = reference.ticks - 1
        self.end = reference.last_tick
        """The tick on which the take ends."""
        self.size = model.size
        self.rate = rates
        self.fall_rate: list[float] = loading.fall_rate_s2.tolist()
        self.growth: list[float] = (np.cumsum(loading.fall_rate_s2 / rates) / TICK_HZ).tolist()
        """The log of the factor by which a capture-point error grows from the first tick."""
        self.com: list[complex] = flat(com[:, 0]).tolist()
        self.capture: list[complex] = flat(com[:, 0] + (com[:, 1].T / rates).T).tolist()
        self.pressure: list[complex] = flat(loading.pressure_m).tolist()
        self.on_feet: list[bool] = (~reference.resting.any(axis=1)).tolist()

        soles = flat(reference.balls_m[:, model.pads].mean(axis=2))
        self.sole: list[list[complex]] = soles.T.tolist()
        self.share: list[list[float]] = loading.shares[:, model.pads].sum(axis=2).T.tolist()
        self.planted: list[list[bool]] = reference.planted.T.tolist()
        right = flat(reference.rotations[:, 0, :, 0])
        self.right: list[complex] = np.exp(1j * np.angle(right)).tolist()

        self.lift: list[list[int]] = []
        """The tick on which the present or next swing starts."""
        self.land: list[list[int]] = []
        for planted in reference.planted.T:
            swings = [*signals.spans(~planted), (NEVER, NEVER)]
            starts, ends = np.array(swings).T
            coming = np.searchsorted(ends, np.arange(reference.ticks), side="right")
            self.lift.append(starts[coming].tolist())
            self.land.append(ends[coming].tolist())

    def next_to_land(self, tick: int) -> int:
        return int(self.land[1][tick] < self.land[0][tick])

    def both_down_s(self, tick: int) -> float:
        """Until the clip next lifts a foot."""
        return (min(self.lift[0][tick], self.lift[1][tick]) - tick) * TICK_S
