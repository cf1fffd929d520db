"""Lays a clip on its supports, where it lies, kneels, sits, leans or stands on its hands.

Captured skeletons have no flesh and seldom the actor's proportions, so a lying one floats or sinks,
and its hands skate. This finds the nearest motion that rests on its supports without slipping, in
balance and within the joints' limits: Gauss-Newton over all keys at once.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..dynamics.rigid_body import Model
from ..maths import rotations as rot
from ..maths import signals
from ..maths.rotations import UP, Array
from ..maths.swing_twist import from_swing_twist, swing_twist
from ..shot import TICK_HZ, ticks_in
from . import zmp_filter
from .supports import Posed, Supports

_EVERY_TICKS, _ROUNDS, _STEADINESS_S = 4, 4, 0.2
_MARGIN_S, _EASING_S = 0.7, 0.35
"""How far before and after its supports a clip is changed, and over how much of that it eases."""
_RESTING, _HOLDING, _STANDING, _LIMITING, _BALANCING = 400.0, 85.0, 150.0, 80.0, 750.0
"""Weights, for an adult's metre or a radian, beside 1 for the bend of a joint."""
_CREATURE_GRIP = 0.11
"""Its share of the holding and the balancing, for its paws are keyed loosely."""
_SITTING, _MOVING, _TURNING = 400.0, 4.0, 0.3
_LARGEST_SLIP_M, _FURTHEST_SHIFT_M, _SLOW_M_S, _SUPPORT_USED = 0.08, 0.15, 0.9, 0.6
_INSIDE_LIMITS_RAD, _CLEAR_M, _FURNITURE_USED = 0.04, 0.012, 0.8


class Wishes(NamedTuple):
    """Per key: `rows @ change = wanted`, for a change of the centre of mass and of each body."""

    rows: Array
    wanted: Array
    weights: Array


def lay_on_supports(clip: Posed, supports: Supports, *, balanced: bool) -> tuple[Array, Array]:
    """The rotations and the centres of mass."""
    model, rotations, com_m = clip.model, clip.rotations.copy(), clip.com_m.copy()
    near = signals.running_max(supports.resting.any(axis=1), ticks_in(_MARGIN_S))
    for start, end in signals.spans(near):
        keys = np.arange(start, end, _EVERY_TICKS)
        if len(keys) < 3:
            continue
        change = _Fit(clip, supports, keys, balanced).solve()
        ticked = signals.cubic_at(change, np.arange(end - start) / _EVERY_TICKS)
        ticked = signals.smooth(ticked, 0.03 * TICK_HZ)
        eased = signals.smoothstep(np.arange(end - start) / ticks_in(_EASING_S))[:, None, None]
        ticked *= (eased if start > 0 else 1) * (eased[::-1] if end < len(near) else 1)
        com_m[start:end] += model.size * ticked[:, 0]
        rotations[start:end] = rot.from_vector(ticked[:, 1:]) @ rotations[start:end]
    return rotations, com_m


class _Fit:
    """Lengths are over the body's size."""

    def __init__(self, clip: Posed, supports: Supports, keys: Array, balanced: bool) -> None:
        model = self._model = clip.model
        self._rotations, self._com = clip.rotations[keys], clip.com_m[keys] / model.size
        self._radii, self._levers = (
            model.ball_radii_m / model.size,
            model.ball_levers_m / model.size,
        )
        down = supports.resting.copy()
        planted = clip.planted[:, : len(model.feet), None]
        if model.feet:
            down[:, model.pads] = planted & (zmp_filter.pads_down(model, clip.balls_m) > 0.5)
        self._down, self._normals = down[keys], supports.normals[keys]
        self._levels = supports.levels_m[keys] / model.size
        # A hand that is between two rests clears the floor. The trunk may graze it.
        limbs = np.isin(model.ball_bodies, _gripping(model))
        away = 1 - signals.smooth(
            signals.running_max(down, ticks_in(0.05)), 0.06 * TICK_HZ, keep_slope=False
        )
        self._clearances = _CLEAR_M * (limbs * away)[keys]
        self._clearances[:, model.pads] *= ~planted[keys]
        self._places = _unslipped_m(clip.balls_m, down, model.size)[keys] / model.size
        grip = 1.0 if model.feet else _CREATURE_GRIP
        self._holding = grip * _HOLDING * self._down * limbs
        self._holding[:, model.pads] = _STANDING / 4 * planted[keys]
        # Around a seat the hips keep their path, so that balance is found by leaning.
        seated = signals.running_max(
            supports.off_floor[:, model.ball_bodies == 0].any(axis=1), ticks_in(_MARGIN_S)
        )
        self._holding[:, model.ball_bodies == 0] = _SITTING * seated[keys, None]

        support = zmp_filter.find_support(
            *clip[:2], clip.balls_m, clip.com_m, clip.planted, supports
        )
        asked_m = zmp_filter.find_loading(*clip[:3], support).asked_m
        lead_m = signals.smooth(asked_m - clip.com_m[:, :2], 0.12 * TICK_HZ, keep_slope=False)
        speeds = rot.length(signals.rate_of_change(clip.com_m, TICK_HZ)) / model.size**0.5
        slow = grip * np.exp(-((signals.running_max(speeds, ticks_in(0.2)) / _SLOW_M_S) ** 2))
        self._lead = lead_m[keys] / model.size
        self._slow = balanced * slow[keys] * down[keys].any(axis=1)
        self._props = (support.points_m - clip.balls_m[..., :2])[keys] / model.size
        # Furniture reaches well beyond the balls that rest on it.
        furnished = supports.off_floor[keys].any(axis=1)[:, None, None]
        self._used = np.where(furnished, _FURNITURE_USED, _SUPPORT_USED)
        self._readiness = support.readiness[keys]

    def solve(self) -> Array:
        """Shape (keys, 1 + bodies, 3): a shift, then rotation vectors."""
        model, keys = self._model, len(self._com)
        across, stiffness = model.across_joints, np.diag([_MOVING, *[_TURNING] * model.count])
        stiffness[1:, 1:] += across.T @ across
        stiffness, change = np.kron(stiffness, rot.IDENTITY), np.zeros((keys, model.count + 1, 3))
        coupling = stiffness * (_STEADINESS_S * TICK_HZ / _EVERY_TICKS) ** 2
        neighbours = np.full(keys, 2.0)
        neighbours[[0, -1]] = 1
        for _ in range(_ROUNDS):
            rotations = rot.from_vector(change[:, 1:]) @ self._rotations
            parts = self._wishes(rotations, self._com + change[:, 0])
            rows, wanted, weights = (
                np.concatenate(each, axis=1) for each in zip(*parts, strict=True)
            )
            weighted, flat = rot.inverse(rows) * weights[:, None], change.reshape(keys, -1, 1)
            blocks = weighted @ rows + stiffness + neighbours[:, None, None] * coupling
            pulls = weighted @ (wanted[..., None] + rows @ flat)
            change = _solve_chain(blocks, coupling, pulls).reshape(change.shape)
        return change

    def _wishes(self, rotations: Array, com: Array) -> list[Wishes]:
        levers = self._levers @ rot.inverse(rotations)
        centres = com[:, None] + levers.sum(axis=1)
        turning = -rot.skew(levers).transpose(0, 2, 3, 1, 4).reshape(*centres.shape, -1)
        rows = np.concatenate([np.broadcast_to(rot.IDENTITY, (*centres.shape, 3)), turning], axis=3)
        gaps = rot.dot(centres, self._normals) - self._radii - self._levels
        gaps -= self._clearances * ~self._down
        toward = (self._normals[:, :, None] @ rows)[:, :, 0]
        held = self._holding.any(axis=0)
        along = rot.IDENTITY - self._normals[:, held, :, None] * self._normals[:, held, None]
        return [
            Wishes(toward, -gaps, _RESTING * (self._down | (gaps < 0))),
            Wishes(
                (along @ rows[:, held]).reshape(len(com), -1, rows.shape[-1]),
                rot.rotate(along, (self._places - centres)[:, held]).reshape(len(com), -1),
                self._holding[:, held].repeat(3, axis=1),
            ),
            self._balance(com, centres[..., :2], rows[:, :, :2]),
            self._limits(rotations),
        ]

    def _balance(self, com: Array, centres: Array, rows: Array) -> Wishes:
        """A slow body keeps its centre of pressure well inside its supports."""
        points, readiness = centres + self._props, self._readiness
        shares = readiness / (readiness.sum(axis=1, keepdims=True) + 1e-9)
        middle = shares[:, None] @ points
        inner = zmp_filter.Support(middle + self._used * (points - middle), readiness)
        asked = com[:, :2] + self._lead
        shares = zmp_filter.share_load(asked, inner, 1.0)
        lacking = (shares[:, None] @ inner.points_m)[:, 0] - asked
        over = np.eye(2, rows.shape[-1]) - np.einsum("kb,kbaw->kaw", shares, rows)
        way, far = rot.unit(lacking), rot.length(lacking)
        weights = _BALANCING * self._slow * (far > 0.003) / (1 + (far / _FURTHEST_SHIFT_M) ** 4)
        return Wishes(way[:, None] @ over, far[:, None], weights[:, None])

    def _limits(self, rotations: Array) -> Wishes:
        model = self._model
        angles = swing_twist(rot.inverse(model.neutrals) @ model.local_rotations(rotations))
        margin = np.minimum(_INSIDE_LIMITS_RAD, (model.upper_rad - model.lower_rad) / 2)
        inside = np.clip(angles, model.lower_rad + margin, model.upper_rad - margin)
        allowed = rotations[:, model.parents] @ model.neutrals @ from_swing_twist(inside)
        back = rot.to_vector(allowed @ rot.inverse(rotations[:, 1:]))
        across = np.pad(model.across_joints, ((0, 0), (1, 0)))
        rows = (across[:, :, None] * rot.unit(back)[:, :, None]).reshape(*back.shape[:2], -1)
        return Wishes(
            rows, rot.length(back), _LIMITING * (rot.length(back) > 1e-4) * model.human[1:]
        )


def _gripping(model: Model) -> list[int]:
    """The bodies that keep their place on what they rest on. Others roll or slide."""
    return [*model.extremities, *model.shins] if model.feet else model.paws


def _unslipped_m(balls_m: Array, down: Array, size: float) -> Array:
    """Each stays in its mean place while it is down. One that is dragged far is meant to be."""
    places_m = balls_m.copy()
    for ball in np.flatnonzero(down.any(axis=0)):
        for start, end in signals.spans(down[:, ball]):
            wander_m = balls_m[start:end, ball] - balls_m[start:end, ball].mean(axis=0)
            places_m[start:end, ball] -= rot.capped(wander_m * (1 - UP), _LARGEST_SLIP_M * size)
    return places_m


def _solve_chain(blocks: Array, coupling: Array, pulls: Array) -> Array:
    """Solves the block-tridiagonal system with `-coupling` on either side of these blocks."""
    carried, partial = [0 * coupling], [0 * pulls[0]]
    for block, pull in zip(blocks, pulls, strict=True):
        both = np.hstack([coupling, pull + coupling @ partial[-1]])
        solved = np.linalg.solve(block - coupling @ carried[-1], both)
        carried.append(solved[:, :-1])
        partial.append(solved[:, -1:])
    for key in range(len(blocks) - 1, 0, -1):
        partial[key] = partial[key] + carried[key] @ partial[key + 1]
    return np.array(partial[1:])
