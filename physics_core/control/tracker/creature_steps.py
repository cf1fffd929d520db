"""A creature's steps: its clip's own, moved to catch a fall, and new ones in alternate sets."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...maths import signals
from ...maths.plane import clamp, flat
from ...shot import TICK_S
from ..common.part import Part

_STEP_S = 0.26
"""Of a new step, at an adult's size."""
_LIFT_M, _REACH_M, _SOONEST_S = 0.06, 0.4, 0.05
_BRAKING_S, _BRAKED_PER_TICK, _HARDEST_M_S2, _RAMP_S = 0.04, 0.6, 100.0, 0.03
"""A swing ends by losing this share of its speed on each tick, and starts on a ramp."""
_OFF_BALANCE_M, _ASTRAY_M = 0.09, 0.09
"""Of the capture point, and of one paw, from the stance: either is worth a step."""
_AHEAD = 0.88
"""A paw lands this far toward the capture point from under the body, which stops the body."""


class Paw(NamedTuple):
    offset_m: complex = 0j
    """From the clip's."""
    offset_m_s: complex = 0j
    offset_m_s2: complex = 0j
    lift: tuple[float, float, float] = (0.0, 0.0, 0.0)
    swinging: bool = False
    stepped_s: float | None = None
    """How long it has been on a step that the clip does not have."""


class Paws:
    def __init__(self, part: Part) -> None:
        model, reference = part.model, part.reference
        self._size, self._step_s = model.size, _STEP_S * model.size**0.5
        self.balls = [np.flatnonzero(model.ball_bodies == paw) for paw in model.paws]
        planted = np.stack([reference.resting[:, balls].any(axis=1) for balls in self.balls], 1)
        self.planted: list[list[bool]] = planted.tolist()
        self.steadiest_tick = int(planted[: reference.last_tick].sum(axis=1).argmax())
        self._changes = np.zeros((*planted.shape, 2), int)
        """Per tick and paw: when its stance or its swing began, and when it ends."""
        for paw, flags in enumerate(planted.T):
            for start, end in signals.spans(flags) + signals.spans(~flags):
                self._changes[start:end, paw] = start, end + 10**6 * (end == len(flags))
        # Neighbours along a side, and across the body, step in turn: a trot, or an insect's tripod.
        local = flat(reference.balls_m[0, [balls[0] for balls in self.balls]] - reference.com[0, 0])
        local /= flat(reference.rotations[0, 0, :, 0])
        right = local.real > 0
        self._sets = [
            (int(((right == side) & (local.imag > place.imag)).sum()) + side) % 2
            for place, side in zip(local, right.tolist(), strict=True)
        ]

    def base_m(self, paws: tuple[Paw, ...]) -> complex:
        return sum(paw.offset_m for paw in paws) / len(paws)

    def next(
        self,
        paws: tuple[Paw, ...],
        tick: int,
        errors_m: list[complex],
        body_m: complex,
        capture_m: complex,
        *,
        stepping: bool,
    ) -> tuple[Paw, ...]:
        """`errors_m` are the paws' real offsets, `body_m` and `capture_m` the body's."""
        landing_m = body_m + clamp(_AHEAD * (capture_m - body_m), _REACH_M * self._size)
        starting = self._starting(paws, tick, landing_m) if stepping else []
        after = []
        for index, paw in enumerate(paws):
            stepped_s = 0.0 if index in starting else paw.stepped_s
            if stepped_s is not None and stepped_s < self._step_s:
                paw = self._swung(paw, landing_m, stepped_s, self._step_s, _LIFT_M * self._size)
                after.append(paw._replace(stepped_s=stepped_s + TICK_S))
            elif not self.planted[tick][index]:
                start, end = self._changes[tick, index].tolist()
                lasts_s = min((end - start) * TICK_S, (tick - start) * TICK_S + 2 * self._step_s)
                after.append(self._swung(paw, landing_m, (tick - start) * TICK_S, lasts_s, 0.0))
            else:  # a planted paw is where it is
                after.append(Paw(errors_m[index]))
        return tuple(after)

    def _starting(self, paws: tuple[Paw, ...], tick: int, landing_m: complex) -> list[int]:
        if any(paw.swinging for paw in paws):
            return []
        misses_m = [abs(paw.offset_m - landing_m) for paw in paws]
        tipping = abs(landing_m - self.base_m(paws)) > _OFF_BALANCE_M * self._size
        free = (self._changes[tick, :, 1] - tick) * TICK_S > self._step_s
        if not free.all() or not (tipping or max(misses_m) > _ASTRAY_M * self._size):
            return []
        worst = self._sets[int(np.argmax(misses_m))]
        return [index for index, each in enumerate(self._sets) if each == worst]

    def _swung(
        self, paw: Paw, landing_m: complex, elapsed_s: float, lasts_s: float, height_m: float
    ) -> Paw:
        left_s = max(lasts_s - elapsed_s, _SOONEST_S)
        push = (6 * (landing_m - paw.offset_m) / left_s - 4 * paw.offset_m_s) / left_s
        if lasts_s - elapsed_s < _BRAKING_S:
            push = -_BRAKED_PER_TICK * paw.offset_m_s / TICK_S
        push = clamp(push, _HARDEST_M_S2 * min(elapsed_s / _RAMP_S, 1.0))
        velocity = paw.offset_m_s + push * TICK_S
        rate = math.pi / lasts_s
        rise_m = height_m * math.sin(rate * elapsed_s)
        lift = rise_m, height_m * rate * math.cos(rate * elapsed_s), -rise_m * rate * rate
        return Paw(paw.offset_m + velocity * TICK_S, velocity, push, lift, True)
