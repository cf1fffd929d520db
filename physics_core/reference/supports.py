"""Finds what bears a clip besides its soles: the floor under its hands, a seat, a table, a wall."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..dynamics.rigid_body import Model
from ..maths import rotations as rot
from ..maths import signals
from ..maths.rotations import UP, Array
from ..scene.sensors import Cast
from ..shot import TICK_HZ, ticks_in
from . import contact_labels, zmp_filter
from .contact_labels import NEAR_FLOOR_M

_NEAR_SCENERY_M, _SUNK_M = 0.07, 0.06
"""A part may be so far from what it rests on, and its centre so far inside."""
_LOOKING_TICKS, _SHORTEST_S = 8, 0.25
_LOOKS = np.array([(0, 0, -1), (1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)], float)
_NEEDED_M, _HELPFUL = 0.035, 0.6
"""An imbalance that calls for a support, and the share of it that one may leave."""
_SEATS = ("pelvis", "thigh")
_LEVEL = 0.7


class Supports(NamedTuple):
    """Per tick and ball: whether it rests, and on which plane. Soles are not among them."""

    resting: Array
    normals: Array
    levels_m: Array
    """Along the normal, from the origin."""

    @classmethod
    def on_floor(cls, resting: Array) -> Supports:
        return cls(resting, np.zeros((*resting.shape, 3)) + UP, np.zeros(resting.shape))

    def at(self, ticks: Array | slice | int) -> Supports:
        return Supports(*(each[ticks] for each in self))

    @property
    def off_floor(self) -> Array:
        return self.resting & ((self.levels_m != 0) | (self.normals[..., 2] < 1))


class Sight(NamedTuple):
    """The scenery, for a clip that has been laid on a level floor."""

    cast: Cast
    """In the clip's own world."""
    times_s: Array
    climb_m: Array
    """At each of those times, the heights that levelling took out of each foot and of the body."""

    def climbed_m(self, ticks: int) -> Array:
        """The same on each tick."""
        times_s = np.arange(ticks) / TICK_HZ
        return np.transpose([np.interp(times_s, self.times_s, each) for each in self.climb_m.T])


class Posed(NamedTuple):
    """A clip on every tick, over a floor at height 0."""

    model: Model
    rotations: Array
    com_m: Array
    balls_m: Array
    planted: Array

    def imbalance_m(self, supports: Supports) -> Array:
        """Per tick, from the nearest centre of pressure that it can have to the one it needs.

        A body that hangs in the air, on nothing, is a leg's length off.
        """
        support = zmp_filter.find_support(
            *self[:2], self.balls_m, self.com_m, self.planted, supports
        )
        loading = zmp_filter.find_loading(*self[:3], support)
        off_m = signals.smooth(
            loading.asked_m - loading.pressure_m, 0.1 * TICK_HZ, keep_slope=False
        )
        hangs = ~support.readiness.any(axis=1) & ~contact_labels.falling(self.com_m)
        return rot.length(off_m) + hangs * self.model.spec.leg_m


class Rest(NamedTuple):
    """One ball on one plane, for a span of ticks."""

    ball: int
    ticks: slice
    normal: Array = UP
    level_m: float = 0.0

    def added_to(self, supports: Supports) -> Supports:
        resting, normals, levels_m = (each.copy() for each in supports)
        at = self.ticks, self.ball
        resting[at], normals[at], levels_m[at] = True, self.normal, self.level_m
        return Supports(resting, normals, levels_m)


def with_needed(clip: Posed, supports: Supports, sight: Sight | None, floor_m: Array) -> Supports:
    """With seats, and the other still parts near the floor or the scenery that its balance needs.

    `floor_m` is the height of that floor in the clip's own world, on each tick.
    """
    still, candidates = contact_labels.still_balls(clip.model, clip.balls_m, clip.com_m), []
    for rest in _on_scenery(clip, still, sight, floor_m) if sight else ():
        if _is_seat(clip.model, rest, still):
            supports = rest.added_to(supports)
        else:
            candidates.append(rest)
    for rest in needed(
        clip, supports, [*candidates, *_near_floor(clip, still & ~supports.resting)]
    ):
        supports = rest.added_to(supports)
    return supports


def needed(
    clip: Posed,
    supports: Supports,
    candidates: list[Rest],
    least_m: float = _NEEDED_M,
    *,
    mostly: bool = False,
) -> list[Rest]:
    """Those that explain an imbalance. Each is judged without the others, so both hands count.

    The imbalance must last a moment, or else `mostly` throughout the rest.
    """
    if not candidates:
        return []
    lacking_m, kept = clip.imbalance_m(supports), []
    for rest in candidates:
        off = lacking_m[rest.ticks] > least_m * clip.model.size
        if off.sum() >= max(ticks_in(_SHORTEST_S), mostly * len(off) / 2):
            left_m = clip.imbalance_m(rest.added_to(supports))
            if left_m[rest.ticks][off].sum() < _HELPFUL * lacking_m[rest.ticks][off].sum():
                kept.append(rest)
    return kept


def lasting(flags: Array) -> Iterator[tuple[int, slice]]:
    """Each ball, with each span of ticks in which its flag holds for long enough to rest."""
    for ball in np.flatnonzero(flags.any(axis=0)).tolist():
        steady = signals.without_flicker(flags[:, ball], ticks_in(_SHORTEST_S), ticks_in(0.1))
        yield from ((ball, slice(*span)) for span in signals.spans(steady))


def _is_seat(model: Model, rest: Rest, still: Array) -> bool:
    """The hips must stop too, for a walk through stairs has a still knee over a tread."""
    could_sit = model.parts[model.ball_bodies[rest.ball]] in _SEATS and rest.normal[2] > _LEVEL
    return could_sit and bool(still[rest.ticks, 0].any())


def _near_floor(clip: Posed, still: Array) -> list[Rest]:
    heights_m = clip.balls_m[..., 2] - clip.model.ball_radii_m
    return [Rest(*each) for each in lasting(still & (heights_m < NEAR_FLOOR_M * clip.model.size))]


def _on_scenery(clip: Posed, still: Array, sight: Sight, floor_m: Array) -> Iterator[Rest]:
    """Each still ball that has a surface just under it, or else just beside it."""
    model, size = clip.model, clip.model.size
    looks, balls = np.nonzero(still[::_LOOKING_TICKS])
    if not len(looks):
        return
    ticks = looks * _LOOKING_TICKS
    climb_m = floor_m[ticks] + sight.climbed_m(len(still))[ticks, 2]
    centres_m, radii_m = clip.balls_m[ticks, balls], model.ball_radii_m[balls, None]
    starts_m = centres_m[:, None] - _SUNK_M * size * _LOOKS
    rays_m = (1.5 * (radii_m + _NEAR_SCENERY_M * size) + _SUNK_M * size)[..., None] * _LOOKS
    world_m = starts_m + climb_m[:, None, None] * UP
    clear, normals = sight.cast(world_m.reshape(-1, 3), (world_m + rays_m).reshape(-1, 3))
    clear, normals = clear.reshape(len(balls), -1), rot.unit(normals.reshape(rays_m.shape))
    normals *= -np.sign(rot.dot(normals, rays_m))[..., None]  # a mesh has two sides
    points_m = starts_m + clear[..., None] * rays_m
    gaps_m = rot.dot(centres_m[:, None] - points_m, normals) - radii_m
    near = (
        (clear < 1) & (gaps_m < _NEAR_SCENERY_M * size) & (points_m[..., 2] > NEAR_FLOOR_M * size)
    )
    # The side of a seat is no wall to the hips that have sunk into its top.
    near[:, 1:] &= ~near[:, :1] & (np.abs(normals[:, 1:, 2]) < _LEVEL)
    ray = np.arange(len(balls)), near.argmax(axis=1)
    found = np.full(still[::_LOOKING_TICKS].shape, -1)
    found[looks, balls] = np.where(near[ray], ray[0], -1)
    found = found[
        np.minimum(np.arange(len(still)) / _LOOKING_TICKS + 0.5, len(found) - 1).astype(int)
    ]
    for ball, span in lasting((found >= 0) & still):
        own = found[span, ball][found[span, ball] >= 0]
        normal = rot.unit(np.median(normals[ray][own], axis=0))
        yield Rest(ball, span, normal, float(np.median(points_m[ray][own] @ normal)))
