"""Writes a clip that takes a body from its hands and knees to a stand, for the tracker to follow.

It starts from the very pose that the body has. The hips go up over the hands and toes, the feet
step in under them, the hands go to the leading knee, and the trunk unrolls.
"""

from __future__ import annotations

import cmath
from typing import NamedTuple

import numpy as np

from ...dynamics.rigid_body import Model, State
from ...maths import limbs, signals
from ...maths import rotations as rot
from ...maths.plane import flat
from ...maths.rotations import UP, Array
from ...maths.signals import smoothstep
from ...shot import TICK_HZ
from ...skeleton import Clip
from ..legs.dimensions import Physique, facing_turn


class Timing(NamedTuple):
    """An adult's, from the start [s]."""

    hips_up: float = 0.4
    first_lifts: float = 0.37
    first_lands: float = 0.78
    second_lifts: float = 0.78
    second_lands: float = 1.15
    hands_lift: float = 1.14
    hands_on_knee: float = 1.5
    upright: float = 2.15
    over: float = 2.25


class Places(NamedTuple):
    """In leg lengths. Heights are over the ankles of flat feet."""

    hips_up: float = 0.57
    hips_aside: float = 0.04
    """Away from the foot that steps."""
    first_ahead: float = 0.12
    second_ahead: float = -0.21
    """Of the hips, where each foot lands."""
    foot_aside: float = 0.125
    foot_lift: float = 0.12
    hips_squatting: float = 0.54
    hips_half_up: float = 0.74
    hips_upright: float = 0.94
    rocked_back: float = 0.16
    """As the knees leave the floor."""
    hips_back: float = 0.135
    """While the trunk leans."""
    arms_straight: float = 0.97


TIMING, PLACES = Timing(), Places()
_LEAN_SHARES = {"pelvis": 0.56, "spine": 0.84, "chest": 1.0, "head": 0.62}
_LEANS_RAD = np.linspace(1.2, 2.3, 23)
_HALF_UP_RAD, _UPRIGHT_RAD, _ON_TOES_RAD = 1.15, 0.12, -1.05
_X, _Y = rot.IDENTITY[:2]


def standing_up(model: Model, state: State, ground_m: float, lead: int, pace: float) -> Clip:
    """Over a floor at height 0, where the real one is at `ground_m`. The `lead` side steps."""
    origins_m = model.origins_m(state.rotations, state.com_m) - ground_m * UP
    shoulders_m, hips_m = (
        origins_m[model.spec.pair(p)].mean(axis=0) for p in ("upper_arm", "thigh")
    )
    turn = facing_turn(cmath.rect(1, cmath.phase(complex(flat(shoulders_m - hips_m)))))
    start_m = hips_m * (1 - UP)
    rise = _Rise(model, turn.T @ state.rotations, (origins_m - start_m) @ turn, lead, pace)
    rotations, hips_m = rise.posed()
    return Clip(TICK_HZ, turn @ rotations, _origins_m(model, rotations, hips_m) @ turn.T + start_m)


def _origins_m(model: Model, rotations: Array, hips_m: Array) -> Array:
    origins_m = model.offsets(rotations)[0]
    return origins_m + (hips_m - origins_m[:, model.thighs].mean(axis=1))[:, None]


class _Rise:
    """In a frame that has the hips over its origin, and the head toward +Y."""

    def __init__(
        self, model: Model, rotations: Array, origins_m: Array, lead: int, pace: float
    ) -> None:
        self._model, self._body, self._lead = model, Physique(model), lead
        self._first, self._origins_m, self._leg_m = rotations, origins_m, model.spec.leg_m
        per_tick_s = pace / TICK_HZ / self._body.staggering().time_scale
        self._times_s = np.arange(0, TIMING.over, per_tick_s)
        self._arms = [
            [model.spec.index(f"{p}.{side}") for p in ("upper_arm", "forearm")] for side in "LR"
        ]
        self._lengths_m = rot.length(model.joints_in_parent_m)

    def posed(self) -> tuple[Array, Array]:
        """Each tick's rotations, and the middle of the hips."""
        model, leg_m, aside = self._model, self._leg_m, (2 * self._lead - 1) * _X
        wrists_m = np.array([self._wrist_m(side) for side in range(2)])
        up_m = self._body.ankle_m + PLACES.hips_up * leg_m
        lean_rad, reach_m = self._reaching_down(up_m - wrists_m[:, 2].mean())
        middle_m = (wrists_m[:, 1].mean() - reach_m) * _Y + self._body.ankle_m * UP
        keys = (
            (
                TIMING.hips_up,
                PLACES.hips_up * UP - PLACES.hips_aside * aside - PLACES.rocked_back * _Y,
                lean_rad,
            ),
            (TIMING.second_lifts, PLACES.hips_up * UP + PLACES.hips_aside * aside, lean_rad),
            (TIMING.hands_lift, PLACES.hips_squatting * UP - PLACES.hips_back / 2 * _Y, lean_rad),
            (TIMING.hands_on_knee, PLACES.hips_half_up * UP - PLACES.hips_back * _Y, _HALF_UP_RAD),
            (TIMING.upright, PLACES.hips_upright * UP + PLACES.first_ahead / 3 * _Y, _UPRIGHT_RAD),
        )
        times_s, hips, leans_rad = map(np.array, zip(*keys, strict=True))
        times_s, first_m = np.append(0, times_s), self._origins_m[model.thighs].mean(axis=0)
        hips_m = signals.through(
            times_s, np.vstack([first_m, middle_m + leg_m * hips]), self._times_s
        )
        leans_rad = signals.through(times_s, np.append(lean_rad, leans_rad), self._times_s)
        rotations = self._from_first(self._trunk(leans_rad))
        for side in range(2):
            self._pose_leg(rotations, _origins_m(model, rotations, hips_m), side, middle_m)
        for side in range(2):
            self._pose_arm(rotations, _origins_m(model, rotations, hips_m), side, wrists_m[side])
        rotations = self._from_first(rotations)
        for body in np.flatnonzero(~model.human):
            parent = model.parents[body - 1]
            rotations[:, body] = rotations[:, parent] @ self._first[parent].T @ self._first[body]
        return rotations, hips_m

    def _between(self, start_s: float, end_s: float) -> Array:
        """Eased from 0 to 1, as a column."""
        return smoothstep((self._times_s - start_s) / (end_s - start_s))[:, None]

    def _from_first(self, rotations: Array) -> Array:
        """With the difference from the real pose, which fades as the hips go up."""
        apart = rot.to_vector(self._first @ rot.inverse(rotations[0]))
        return (
            rot.from_vector((1 - self._between(0, TIMING.hips_up))[..., None] * apart) @ rotations
        )

    def _trunk(self, leans_rad: Array) -> Array:
        shares = np.array([_LEAN_SHARES.get(part, 0.0) for part in self._model.parts])
        return rot.from_vector(-np.multiply.outer(leans_rad, shares)[..., None] * _X)

    def _reaching_down(self, hips_m: float) -> tuple[float, float]:
        """With the hips so high over the wrists: the lean that the arms need, and their place."""
        model = self._model
        origins_m = model.offsets(self._trunk(_LEANS_RAD))[0]
        shoulders_m = origins_m[:, model.spec.pair("upper_arm")] - origins_m[:, model.thighs]
        _, ahead_m, above_m = shoulders_m.mean(axis=1).T
        best = np.abs(hips_m + above_m - PLACES.arms_straight * sum(self._arm_m(0))).argmin()
        return float(_LEANS_RAD[best]), float(ahead_m[best])

    def _arm_m(self, side: int) -> tuple[float, float]:
        """A forearm with no hand on it is taken to its tip."""
        forearm = self._arms[side][1]
        tip_m = -self._model.balls_m[self._model.ball_bodies == forearm][:, 2].min()
        return float(self._lengths_m[forearm]), float(tip_m)

    def _wrist_m(self, side: int) -> Array:
        forearm = self._arms[side][1]
        return self._origins_m[forearm] - self._arm_m(side)[1] * self._first[forearm, :, 2]

    def _pose_leg(self, rotations: Array, origins_m: Array, side: int, middle_m: Array) -> None:
        model, body, leads = self._model, self._body, side == self._lead
        thigh, shin, foot = model.thighs[side], model.shins[side], model.feet[side]
        to_ball_m = np.array([0, body.ball_m, body.pad_m - body.ankle_m])
        ball_m = self._origins_m[foot] + self._first[foot] @ to_ball_m
        balls_m = ball_m + self._between(0, TIMING.first_lifts) * (body.pad_m - ball_m[2]) * UP
        ahead = PLACES.first_ahead if leads else PLACES.second_ahead
        step_m = middle_m + self._leg_m * (PLACES.foot_aside * (2 * side - 1) * _X + ahead * _Y)
        first_s, second_s = (
            (TIMING.first_lifts, TIMING.first_lands),
            (TIMING.second_lifts, TIMING.second_lands),
        )
        share = self._between(*(first_s if leads else second_s))
        balls_m += share * (step_m + to_ball_m - balls_m)
        balls_m += np.sin(np.pi * share) ** 0.7 * PLACES.foot_lift * self._leg_m * UP
        heel_down = share if leads else self._between(TIMING.second_lifts, TIMING.upright)
        pitches_rad = _ON_TOES_RAD * (1 - heel_down)
        rotations[:, foot] = rot.from_vector(pitches_rad * _X)
        goals_m = balls_m - rotations[:, foot] @ to_ball_m - origins_m[:, thigh]
        pointing = _Y + 0.25 * (2 * side - 1) * _X + (0.3 if side == self._lead else -0.3) * UP
        lengths_m = float(self._lengths_m[shin]), float(self._lengths_m[foot])
        rotations[:, [thigh, shin]] = limbs.two_bones(lengths_m, goals_m, pointing, -1)

    def _pose_arm(self, rotations: Array, origins_m: Array, side: int, wrist_m: Array) -> None:
        model, (arm, forearm), outward = self._model, self._arms[side], (2 * side - 1) * _X
        late_s, lengths_m = 0.1 * (side != self._lead), self._arm_m(side)
        lifted = self._between(TIMING.hands_lift + late_s, TIMING.hands_on_knee + late_s)
        hung = self._between(TIMING.hands_on_knee + 0.2, TIMING.over)
        thigh_m = origins_m[:, [model.thighs[self._lead], model.shins[self._lead]]]
        knee_m = (0.2, 0.8) @ thigh_m + self._leg_m * (0.14 * UP + 0.07 * outward)
        hanging_m = origins_m[:, arm] + sum(lengths_m) * (0.2 * outward + 0.12 * _Y - 0.94 * UP)
        wrists_m = wrist_m + lifted * (knee_m - wrist_m)
        wrists_m += hung * (hanging_m - wrists_m)
        pointing = (0.7 - 0.4 * hung) * outward - _Y
        rotations[:, [arm, forearm]] = limbs.two_bones(
            lengths_m, wrists_m - origins_m[:, arm], pointing, 1
        )
        for hand in model.spec.pair("hand")[side : side + 1]:
            straight = rot.to_vector(rotations[:, forearm] @ self._first[hand].T)
            rotations[:, hand] = rot.from_vector(lifted * straight) @ self._first[hand]
