"""The upper body of someone off balance: the trunk leans into the run, and the arms go out."""

from __future__ import annotations

import cmath
from typing import NamedTuple

import numpy as np

from ...dynamics.rigid_body import Model
from ...kernel import twinned
from ...maths import plane
from ...maths import rotations as rot
from ...maths.rotations import UP, Array
from ...maths.signals import STILL, Eased, ease
from ...reference.trajectory import Target
from ...shot import TICK_S
from ..common.part import Part


class CarriageGains(NamedTuple):
    """Angles [rad], and those per metre of an adult's upset."""

    lean_ahead: float = 0.2
    lean_back: float = 0.0
    lean_aside: float = 0.0
    spread_rad: float = 0.3
    spread: float = 0.55
    raised_behind: float = 0.6
    """The arm on the side that the body is falling away from goes higher."""
    forward_rad: float = 0.2
    thrown: float = 1.2
    """Going over backward throws the arms forward."""
    swing: float = 0.9
    """Per metre that the opposite foot is ahead of the other."""
    elbow_rad: float = 0.75


CARRIAGE = CarriageGains()
_MOST_LEAN_RAD, _MOST_SPREAD_RAD, _MOST_FORWARD_RAD = 0.35, 1.2, 1.2
_CALM_M, _ALARMED_M = 0.06, 0.3
"""Between these upsets, the arms leave what they were doing."""
_LEANING_PER_S, _RAISING_PER_S, _LOWERING_PER_S = 8.0, 16.0, 4.5


class Balancing(NamedTuple):
    """It outlasts a stagger, so that the arms come down in their own time."""

    lean: tuple[Eased, Eased] = (STILL, STILL)
    """About X and about Y."""
    alarm: Eased = STILL
    """From 0 to 1: how far the arms are in their balancing pose."""
    upset_m: complex = 0j
    """The latest, ahead and to the left, on an adult's scale."""

    @property
    def is_over(self) -> bool:
        return abs(self.alarm[0]) + abs(self.lean[0][0]) + abs(self.lean[1][0]) < 1e-3

    def next(self, upset_m: complex, facing: complex, lean_rad: float | None) -> Balancing:
        """`upset_m` is on an adult's scale. The trunk leans into it and by `lean_rad`, if given."""
        if not (upset_m or lean_rad) and self.is_over:
            return Balancing()
        local_m = upset_m / facing
        ahead = CARRIAGE.lean_ahead if local_m.real > 0 else CARRIAGE.lean_back
        lean = complex(ahead * local_m.real, CARRIAGE.lean_aside * local_m.imag)
        lean = 0j if lean_rad is None else lean + lean_rad
        about = 1j * facing * plane.clamp(lean, _MOST_LEAN_RAD)
        alarm = min(max((abs(upset_m) - _CALM_M) / (_ALARMED_M - _CALM_M), 0), 1)
        rate = _RAISING_PER_S if alarm > self.alarm[0] else _LOWERING_PER_S
        return Balancing(
            (
                ease(self.lean[0], about.real, _LEANING_PER_S, TICK_S),
                ease(self.lean[1], about.imag, _LEANING_PER_S, TICK_S),
            ),
            ease(self.alarm, alarm, rate, TICK_S),
            self.upset_m + (local_m - self.upset_m) * rate * TICK_S,
        )

    def posed(
        self, part: Part, target: Target, lean: Array, stride_m: float, twist: Eased = STILL
    ) -> Target:
        """The pose with this in it, besides a lean and a twist as `Posture` takes them.

        `stride_m` is how far the left foot is ahead of the right, on an adult's scale.
        """
        if self.is_over and abs(twist[0]) < 1e-4 and not np.count_nonzero(lean):
            return target
        angles = [*self.lean[0], *self.lean[1], *twist, *STILL, 0.0, 0.0]
        return self._with_arms(part.model, part.posture.bent(target, lean, angles), stride_m)

    def _with_arms(self, model: Model, target: Target, stride_m: float) -> Target:
        if (alarm := self.alarm[0]) < 1e-3:
            return target
        ahead_m, left_m = self.upset_m.real, self.upset_m.imag
        turns: list[float] = []
        for leftward in (1, -1):
            spread_rad = CARRIAGE.spread_rad + CARRIAGE.spread * abs(self.upset_m)
            spread_rad += CARRIAGE.raised_behind * max(-leftward * left_m, 0)
            forward_rad = CARRIAGE.forward_rad + CARRIAGE.thrown * max(-ahead_m, 0)
            forward_rad -= CARRIAGE.swing * leftward * stride_m
            forward_rad = min(max(forward_rad, -0.6), _MOST_FORWARD_RAD)
            turns += forward_rad, leftward * min(spread_rad, _MOST_SPREAD_RAD), 0.0
        spec = model.spec
        arms = spec.pair("upper_arm") + spec.pair("forearm") + spec.pair("hand")
        settings = model.count, len(arms), CARRIAGE.elbow_rad, alarm, self.alarm[1]
        posed = _arms_out(*target[:3], turns, [spec.index("chest"), *arms], settings)
        return Target(posed[0], posed[1], posed[2], *target[3:])


@twinned(lambda turn, spins, *_: (turn.shape, spins.shape, spins.shape))
def _arms_out(
    turn: Array,
    spins: Array,
    turning: Array,
    shoulders_rad: list[float],
    bodies: list[int],
    settings: tuple[int, int, float, float, float],
) -> list[Array]:
    """`bodies` are the chest and the arms' pairs. The settings are how many bodies there are in all
    and in the arms; the elbows' bend; and the share of the way to go, with its rate."""
    (chest, *arms), (*_, elbow_rad, alarm, alarm_per_s) = bodies, settings
    shoulders = turn[chest] @ rot.from_vector(np.reshape(shoulders_rad, (2, 3)))
    elbows = shoulders @ rot.from_vector(elbow_rad * rot.IDENTITY[0])
    wanted = np.concatenate([shoulders, elbows, elbows])[: len(arms)]
    turn, spins, turning = turn.copy(), spins.copy(), turning.copy()
    away = rot.to_vector(wanted @ rot.inverse(turn[arms]))
    turn[arms] = rot.from_vector(alarm * away) @ turn[arms]
    spins[arms] += alarm * (spins[chest] - spins[arms]) + alarm_per_s * away
    turning[arms] *= 1 - alarm
    return [turn, spins, turning]


def turned(target: Target, turn: Eased) -> Target:
    """About the vertical, by this angle with its rates."""
    way = cmath.rect(1, turn[0])
    about = np.array([[way.real, -way.imag, 0], [way.imag, way.real, 0], [0, 0, 1]])
    spins, turning = target.spins_rad_s @ about.T, target.turning @ about.T
    return Target(
        about @ target.rotations, spins + turn[1] * UP, turning + turn[2] * UP, *target[3:]
    )
