"""A gait's target poses, joined into smooth curves over one step."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .physique import Physique
from .rotations import Array
from .walk import GaitStyle

_SAMPLES = 96
_EARLIEST_LANDING = 0.72


class Curves(NamedTuple):
    """Each is a value with its first and second rate."""

    reach: list[float]
    lift_m: list[float]
    """Of the sole's lowest point."""
    rock_m: list[float]
    """What the swinging foot's pitch adds to the height of its sole's middle."""
    swing_pitch: list[float]
    stance_pitch: list[float]
    stance_knee: list[float]
    shoulder: list[float]
    twist: list[float]
    drop: list[float]


class Cycle:
    def __init__(self, gait: GaitStyle, body: Physique) -> None:
        states = gait.states
        ends_s = np.cumsum([state.seconds for state in states])
        self.seconds = float(ends_s[-1]) * body.time_scale
        ends = ends_s / ends_s[-1]
        self.ends: list[float] = ends.tolist()
        """The phase at which each state ends; a step runs from 0 to 1."""
        rising = (i for i, state in enumerate(states) if state.swing_lift or state.swing_reach)
        first = next(rising, 0)
        self.lift_off = (
            self.ends[first - 1] if first and gait.method == "pendulum" and not gait.flight else 0.0
        )
        """Until this phase both feet are down."""
        waiting = (
            start for start, state in zip([0, *ends], states, strict=False) if state.until_contact
        )
        self.earliest_landing = min(max(next(waiting, 1.0), 0.3), _EARLIEST_LANDING)

        def of(name: str) -> Array:
            return np.array([getattr(state, name) for state in states], float)

        def periodic(this: Array, other: Array) -> Array:
            """For a limb that does `this` on one step and `other` on the next."""
            return _monotone(
                np.concatenate([ends - 2, ends - 1, ends, ends + 1]),
                np.tile(np.append(this, other), 2),
            )

        def once(values: Array, onward: float = 0.0) -> Array:
            knots = np.array([-1, 0, *ends, 2])
            return _monotone(knots, np.array([0, 0, *values, values[-1] + onward]))

        swing, stance, knee = of("swing_ankle_rad"), of("stance_ankle_rad"), of("stance_knee_rad")
        rocks_m = np.abs(np.sin([swing, stance])) * (body.ball_m - body.heel_m) / 2
        rocks_m[0] += (of("swing_reach") > 0) * body.toes_m * np.sin(np.clip(-swing, 0, 0.4))
        curves = [
            once(of("swing_reach")),
            once(of("swing_lift") * body.leg_m, -body.leg_m),
            periodic(*rocks_m),
            periodic(swing, stance),
            periodic(stance, swing),
            periodic(knee, knee),
            *(periodic(of(name), -of(name)) for name in ("shoulder_rad", "twist_rad", "drop_rad")),
        ]
        self._table = np.stack(curves, axis=1)

    def at(self, phase: float, rate: float) -> Curves:
        """When the phase advances by `rate` a second. Past the step's end, the pose is held."""
        if not 0 <= phase < 1:
            phase, rate = float(phase > 0), 0.0
        sample = min(int(phase * _SAMPLES), _SAMPLES - 1)
        before, after = self._table[sample], self._table[sample + 1]
        values = before + (phase * _SAMPLES - sample) * (after - before)
        return Curves(*(values * (1, rate, rate * rate)).tolist())


def _monotone(knots: Array, values: Array) -> Array:
    """A cubic through these that never overshoots (Fritsch and Butland), from phase 0 to 1."""
    spans = np.diff(knots)
    chords = np.diff(values) / spans
    products, sums = chords[:-1] * chords[1:], chords[:-1] + chords[1:]
    slopes = np.pad(2 * np.maximum(products, 0) / np.where(products > 0, sums, 1), 1)
    phases = np.linspace(0, 1, _SAMPLES + 1)
    i = np.clip(np.searchsorted(knots, phases, "right") - 1, 0, len(spans) - 1)
    t, first, last = phases - knots[i], slopes[i], slopes[i + 1]
    square = (3 * chords[i] - 2 * first - last) / spans[i]
    cube = (first + last - 2 * chords[i]) / spans[i] ** 2
    value = values[i] + t * (first + t * (square + t * cube))
    return np.stack([value, first + t * (2 * square + 3 * t * cube), 2 * square + 6 * t * cube], 1)
