"""A gait at one character's size, with its target poses joined into smooth curves."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...maths import signals
from ...maths.rotations import Array
from ...walk import GaitStyle
from ..legs.dimensions import Physique
from ..legs.targets import Curve

_SAMPLES, _SPARE = 96, 16
_BLUR = 0.035
"""Of a step. It rounds off the changes of acceleration from one state to the next."""
_EARLIEST_LANDINGS = 0.3, 0.72
_CADENCE_POWER = 0.42
"""People's steps come quicker with this power of their speed."""
_SLOWEST_CADENCE, _TOE_DROOP_RAD, _STRAIGHTER_TO_LAND_RAD = 0.78, 0.4, 0.06

"""A value, with its first and second rate."""


class Curves(NamedTuple):
    reach: Curve
    lift_m: Curve
    """Of the swinging sole's lowest point."""
    rock_m: Curve
    """What its pitch adds to the height of its middle."""
    swing_pitch: Curve
    stance_pitch: Curve
    shoulder: Curve
    twist: Curve
    drop: Curve


class Cycle:
    """One step of a gait. Its phase is 0 when one foot lands, and 1 when the other should."""

    def __init__(self, gait: GaitStyle, body: Physique) -> None:
        self.gait, states = gait, gait.states
        ends_s = np.cumsum([state.seconds for state in states])
        ends = ends_s / ends_s[-1]
        self.ends: list[float] = ends.tolist()
        """Of each state."""
        self.seconds = float(ends_s[-1]) * body.time_scale
        self.speed_m_s = gait.speed_m_s * body.speed_scale
        starts = list(zip([0.0, *self.ends], states, strict=False))
        rising = next((start for start, each in starts if each.swing_lift or each.swing_reach), 0)
        self.lift_off = rising if gait.method == "pendulum" and not gait.flight else 0.0
        """Until this phase both feet are down."""
        waiting = next((start for start, each in starts if each.until_contact), 1.0)
        self.earliest_landing = float(np.clip(waiting, *_EARLIEST_LANDINGS))
        self.straightest_rad = max(state.stance_knee_rad for state in states)
        self.landing_knee_rad = states[-1].stance_knee_rad + _STRAIGHTER_TO_LAND_RAD
        pitch_rad = body.rocking * states[-1].swing_ankle_rad
        self.landing_rock_m = -math.sin(pitch_rad) * (body.heel_m if pitch_rad > 0 else body.ball_m)
        """How much higher the ankle is for landing on the heel or the ball."""
        self._table = self._tabulate(ends, body)

    def step_s(self, speed_m_s: float) -> float:
        return self.seconds / max((speed_m_s / self.speed_m_s) ** _CADENCE_POWER, _SLOWEST_CADENCE)

    def at(self, phase: float, rate: float) -> Curves:
        """When the phase advances by `rate` a second. Beyond the step, the pose is held."""
        if not 0 <= phase < 1:
            phase, rate = float(phase > 0), 0.0
        sample = min(int(phase * _SAMPLES), _SAMPLES - 1)
        before, after = self._table[sample], self._table[sample + 1]
        values = before + (phase * _SAMPLES - sample) * (after - before)
        return Curves(*(values * (1, rate, rate * rate)).tolist())

    def _tabulate(self, ends: Array, body: Physique) -> Array:
        def of(name: str) -> Array:
            return np.array([getattr(state, name) for state in self.gait.states], float)

        def alternating(this: Array, other: Array) -> Array:
            """For a limb that does `this` on one step and `other` on the next."""
            knots = np.concatenate([ends + steps for steps in range(-2, 2)])
            return _through(knots, np.tile(np.append(this, other), 2))

        def once(values: Array, onward: float = 0.0) -> Array:
            knots = np.array([-1, 0, *ends, 2])
            return _through(knots, np.array([0, 0, *values, values[-1] + onward]))

        swing, stance = body.rocking * of("swing_ankle_rad"), body.rocking * of("stance_ankle_rad")
        rocks_m = np.abs(np.sin([swing, stance])) * (body.ball_m - body.heel_m) / 2
        drooping = (of("swing_reach") > 0) * np.sin(np.clip(-swing, 0, _TOE_DROOP_RAD))
        mirrored = (of(name) for name in ("shoulder_rad", "twist_rad", "drop_rad"))
        curves = [
            once(of("swing_reach")),
            # A foot that only eased toward the floor would land at no certain time.
            once(of("swing_lift") * body.leg_m, onward=-body.leg_m),
            alternating(rocks_m[0] + body.toes_m * drooping, rocks_m[1]),
            alternating(swing, stance),
            alternating(stance, swing),
            *(alternating(values, -values) for values in mirrored),
        ]
        return np.stack(curves, axis=1)


def _through(knots: Array, values: Array) -> Array:
    """A cubic that never overshoots, with two rates, from 0 to 1."""
    spans = np.diff(knots)
    chords = np.diff(values) / spans
    products, sums = chords[:-1] * chords[1:], chords[:-1] + chords[1:]
    slopes = np.pad(2 * np.maximum(products, 0) / np.where(products > 0, sums, 1), 1)
    phases = np.arange(-_SPARE, _SAMPLES + _SPARE + 1) / _SAMPLES
    i = np.searchsorted(knots, phases, "right") - 1
    t, first, last = phases - knots[i], slopes[i], slopes[i + 1]
    square = (3 * chords[i] - 2 * first - last) / spans[i]
    cube = (first + last - 2 * chords[i]) / spans[i] ** 2
    value = signals.smooth(values[i] + t * (first + t * (square + t * cube)), _BLUR * _SAMPLES)
    slope = signals.rate_of_change(value, _SAMPLES)
    return np.stack([value, slope, signals.rate_of_change(slope, _SAMPLES)], 1)[_SPARE:-_SPARE]
