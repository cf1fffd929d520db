"""A character's keys and sway, on every tick."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ...directing import BEHAVIOURS, REGIONS, SLOWEST_GET_UP, regions_of
from ...maths import signals
from ...maths.plane import flat
from ...maths.rotations import Array
from ...scene.keyed_motion import on_ticks
from ...shot import TICK_HZ, Shot
from ...skeleton import is_humanoid
from . import goal_offsets
from .acting import PLAIN, Acting

_WANDERING_S = 0.3
_FULL_SWAY = np.zeros(goal_offsets.CHANNELS)
_FULL_SWAY[goal_offsets.CAPTURE_M] = 0.015
_WEAVING_M = 0.08
_FULL_SWAY[goal_offsets.LEAN_RAD], _FULL_SWAY[goal_offsets.RISE_M] = 0.2, 0.008
_WEAK_KNEES_M = 0.25
_LIMP_BELOW, _HOBBLED_BELOW = 0.25, 0.6


class Cue(NamedTuple):
    """The keyed inputs of one tick, which behaviours may then change."""

    strength: Array
    """Of each joint."""
    legs: float
    """The strength of the weaker leg, up to 1."""
    spine: float
    assist: float
    balance: float
    weakened: bool
    """Whether any joint is below its usual strength."""
    is_usual: bool = False
    """Whether every joint has just that."""
    weights: Sequence[float] = (1.0,) * len(BEHAVIOURS)
    """Of each of `BEHAVIOURS`."""
    get_up: float = 1.0
    """The keyed pace of getting up; 0 is to stay down."""
    acting: Acting = PLAIN
    crouch_m: float = 0.0
    """How far an adult bends its knees on purpose."""
    astray_m: complex = 0j
    """An error in its sense of where the capture point is."""
    drive: float = 1.0
    """The share of its gait's speed that it can keep up."""
    is_felled: bool = False
    """Whether a blow has taken its legs from under it."""

    def weight(self, behaviour: str) -> float:
        return self.weights[BEHAVIOURS.index(behaviour)]

    @property
    def is_hobbled(self) -> bool:
        """Whether it is too slow for its gait's own steps."""
        return self.drive < _HOBBLED_BELOW

    @property
    def rising_pace(self) -> float:
        """Once it has begun, it goes on."""
        return max(self.get_up, SLOWEST_GET_UP)

    @property
    def stiffness(self) -> Array:
        """Squared below 1, so that a fade looks even: a joint sags only near the end of one."""
        return self.strength * np.minimum(self.strength, 1)

    @property
    def sagging_m(self) -> float:
        """How far an adult's body sinks, on legs that are weak or bent."""
        return _WEAK_KNEES_M * (1 - self.legs) ** 2 + self.crouch_m

    @property
    def authority(self) -> Array:
        """How much of what balance asks of each joint it does."""
        return np.minimum(self.strength / _LIMP_BELOW, 1)


def cues_of(shot: Shot, ticks: int, character: int) -> list[Cue]:
    keys, rate_hz = shot.keys, shot.clip.rate_hz
    shapes = (1, len(REGIONS)), (1,), (1,), (1, len(BEHAVIOURS)), (1,), (1,)
    keyed = keys.strength, keys.assist, keys.balance, keys.behaviours, keys.get_up, keys.intensity
    strength, assist, balance, weights, get_up, intensity = (
        on_ticks(np.ones(shape) if values is None else values, rate_hz, ticks)
        for values, shape in zip(keyed, shapes, strict=True)
    )
    strength[:, [REGIONS.index(region) for region in shot.animated]] = 1
    regions = regions_of(shot.ragdoll)
    joints = strength[:, [REGIONS.index(region) for region in regions[1:]]]
    joints *= [body.strength for body in shot.ragdoll.bodies[1:]]
    limbs = ("leg",) if is_humanoid(shot.ragdoll.names) else ("leg", "arm")
    legs = strength[:, [region.startswith(limbs) for region in REGIONS]].min(axis=1)
    spine = strength[:, REGIONS.index("spine")]
    columns = np.minimum(legs, 1), np.minimum(spine, 1), assist, balance, (joints < 1).any(axis=1)
    usual = (joints == 1).all(axis=1).tolist()
    acting_at = cache(Acting.of(shot.seed, character).at)
    return list(
        map(
            Cue,
            joints,
            *(column.tolist() for column in columns),
            usual,
            weights.tolist(),
            get_up.tolist(),
            map(acting_at, (shot.intensity * intensity).tolist()),
        )
    )


def sway_of(shot: Shot, ticks: int, character: int) -> Array:
    """Nudges that make the sense of balance and the trunk wander."""
    if not shot.muscles.sway:
        return goal_offsets.no_nudges(ticks)
    values = goal_offsets.at_size(_FULL_SWAY, shot.ragdoll.size) * _wandering(
        shot, ticks, character
    )
    rates = signals.rate_of_change(values, TICK_HZ)
    return np.stack([values, rates, signals.rate_of_change(rates, TICK_HZ)], axis=1)


def weaving_of(shot: Shot, ticks: int, character: int) -> list[complex]:
    """Per tick, how far a step would stray from the one before."""
    if not shot.muscles.sway:
        return [0j] * ticks
    weaving = flat(_wandering(shot, ticks, character)[:, goal_offsets.AIM_M])
    steps: list[complex] = (_WEAVING_M * shot.ragdoll.size * weaving).tolist()
    return steps


def _wandering(shot: Shot, ticks: int, character: int) -> Array:
    """Smooth noise on every channel, which starts from nothing and spreads as far as the sway."""
    sigma = _WANDERING_S * TICK_HZ
    spare = int(3 * sigma)
    random = np.random.default_rng([shot.seed, character])
    noise = random.standard_normal((ticks + 2 * spare, goal_offsets.CHANNELS))
    noise = signals.smooth(noise, sigma, keep_slope=False)[spare:-spare]
    noise = 1.5 * np.tanh(noise * (2 * np.pi**0.5 * sigma) ** 0.5 / 1.5)  # spread 1, no outliers
    return shot.muscles.sway * noise * np.tanh(np.arange(ticks)[:, None] / (2 * sigma)) ** 2
