"""Mocap comes without its furniture. This infers the steps, seats and ledges that a clip needs."""

from __future__ import annotations

import cmath
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..control.common.part import Part
from ..maths import rotations as rot
from ..maths import signals
from ..maths.plane import flat
from ..maths.rotations import UP, Array
from ..reference import contact_labels
from ..reference.contact_labels import NEAR_FLOOR_M
from ..reference.supports import Posed, Rest, lasting, needed
from ..reference.trajectory import has_earths_gravity
from ..scenery import Furniture
from ..shot import TICK_HZ, TICK_S, ticks_in

# Lengths are an adult's.
_NEEDED_M, _SHORTEST_S = {"seat": 0.1, "ledge": 0.04}, {"seat": 0.5, "ledge": 0.8}
"""The imbalance that calls for each, and how long it must be rested on."""
_HALF_SIZE_M = {"seat": (0.17, 0.2), "ledge": (0.12, 0.12), "step": (0.2, 0.3)}
"""Around what rests on it, ahead and aside."""
_SLAB_M, _SAME_HEIGHT_M, _SAME_PLACE_M, _SPARE_M = 0.04, 0.06, 0.7, 0.025
_LOWEST_STEP_M, _STILL_M_S, _STANCE_S, _NEAR_RAISED_S = 0.09, 0.3, 0.12, 2.0
_HIGHEST_SEAT_M, _REACHED_OUT_M, _LEANING, _WANDER_M, _BRIEF_S = 0.68, 0.25, 0.85, 0.035, 0.15
"""A hand that is leaned on is so far from the feet, under a chest less upright than this."""
_ASIDE_M = 0.2
"""Furniture is met from the front, so it would rather lose depth than width."""
_SUNK_M, _FLIGHT_M, _EVERY_TICKS = 0.03, 2.0, 3


class Use(NamedTuple):
    """Something that is rested on, for a span of ticks."""

    kind: str
    ticks: slice
    places_m: Array
    """The points of the plane that it must cover."""
    height_m: float
    facing: complex
    bodies: list[int]
    """Those that rest on it, and may sink in."""


class _Source(NamedTuple):
    """A part's clip before it was planned."""

    clip: Posed
    lowered_m: Array
    """Per tick, how far laying it on a level floor has moved it down."""


def missing_steps(part: Part) -> list[Furniture]:
    """Under each foot that stands on nothing, above the rest of the clip."""
    raised = part.reference.raised_m[: part.reference.last_tick + 1] > 0
    if raised.all() or not raised.any() or not _may_furnish(part):  # One that is never down drops.
        return []
    source = _source(part)
    return _pieces(list(_stances(source, raised)), source, part)


def missing_rests(part: Part) -> list[Furniture]:
    """The seats and ledges without which it would be off balance."""
    if not _may_furnish(part):
        return []
    source = _source(part)
    return _pieces(list(_rests(source, part)), source, part)


def _may_furnish(part: Part) -> bool:
    shot, reference = part.shot, part.reference
    is_held_up = shot.is_carried or not all(pin.elastic for pin in shot.pins)
    stands = part.model.feet and shot.kind.tracks and not is_held_up
    return bool(
        shot.furnish
        and stands
        and not reference.travel_m_s.any()
        and has_earths_gravity(part.model)
    )


def _source(part: Part) -> _Source:
    reference, model, ticks = part.reference, part.model, part.reference.last_tick + 1
    rotations, com_m = (each[:ticks] for each in reference.unplanned)
    balls_m = model.ball_centres_m(rotations, model.origins_m(rotations, com_m))
    lowered_m = reference.ground_m[:ticks] - reference.floor_m
    if sight := reference.sight:
        lowered_m += sight.climbed_m(ticks)[:, 2]
    return _Source(Posed(model, rotations, com_m, balls_m, reference.planted[:ticks]), lowered_m)


def _stances(source: _Source, raised: Array) -> Iterator[Use]:
    (clip, lowered_m), model, size = source, source.clip.model, source.clip.model.size
    pads_m = clip.balls_m[:, model.pads] + lowered_m[:, None, None, None] * UP
    soles_m = (pads_m[..., 2] - model.ball_radii_m[model.pads]).min(axis=2)
    still = rot.length(signals.rate_of_change(pads_m, TICK_HZ)).min(axis=2) < _STILL_M_S * size**0.5
    still &= signals.running_max(raised, ticks_in(_NEAR_RAISED_S))[:, None]
    for side, foot in enumerate(model.feet):
        stances = signals.without_flicker(still[:, side], ticks_in(_STANCE_S), ticks_in(0.05))
        for ticks in (slice(*span) for span in signals.spans(stances)):
            if (height_m := float(np.percentile(soles_m[ticks, side], 25))) > _LOWEST_STEP_M * size:
                places_m = flat(np.median(pads_m[ticks, side], axis=0))
                places_m = np.array([[0.1, 0.1, 0.4, 0.4], [0, 0, 0.5, 0.5]]) @ places_m
                yield Use("step", ticks, places_m, height_m, _facing(clip, ticks, foot), [])


def _rests(source: _Source, part: Part) -> Iterator[Use]:
    (clip, lowered_m), model, size = source, part.model, part.model.size
    supports = part.reference.supports.at(slice(len(lowered_m)))
    bottoms_m = clip.balls_m[..., 2] - model.ball_radii_m
    free = contact_labels.still_balls(model, clip.balls_m, clip.com_m) & ~supports.resting
    free &= bottoms_m > NEAR_FLOOR_M * size
    seated = (model.ball_bodies == 0) & (bottoms_m < _HIGHEST_SEAT_M * size)
    feet_m = flat(clip.balls_m[:, model.soles]).mean(axis=1, keepdims=True)
    leaning = np.abs(flat(clip.balls_m) - feet_m) > _REACHED_OUT_M * size
    leaning &= np.isin(model.ball_bodies, np.setdiff1d(model.extremities, model.feet))
    leaning &= clip.rotations[:, model.spec.index("chest"), 2, 2:] < _LEANING
    # The floor's drift is the capture's fault, and no part of a seat's height.
    bottoms_m += (lowered_m * (lowered_m > _LOWEST_STEP_M * size))[:, None]
    for kind, may in (("seat", seated), ("ledge", leaning)):
        candidates = [Rest(*each) for each in lasting(free & may) if _stays(clip, kind, *each)]
        for rest in needed(clip, supports, candidates, _NEEDED_M[kind], mostly=True):
            supports, (ball, ticks, *_) = rest.added_to(supports), rest
            body, at_m = int(model.ball_bodies[ball]), np.median(clip.balls_m[ticks, ball], axis=0)
            height_m = float(np.percentile(bottoms_m[ticks, ball], 35))
            resting = [0, *model.thighs] if kind == "seat" else [body, int(model.parents[body - 1])]
            yield Use(kind, ticks, flat(at_m[None]), height_m, _facing(clip, ticks, 0), resting)


def _stays(clip: Posed, kind: str, ball: int, ticks: slice) -> bool:
    path_m = clip.balls_m[ticks, ball]
    wander_m = np.median(rot.length(path_m - np.median(path_m, axis=0)))
    is_still = bool(wander_m < _WANDER_M * clip.model.size)
    return is_still and len(path_m) > ticks_in(_SHORTEST_S[kind])


def _pieces(uses: list[Use], source: _Source, part: Part) -> list[Furniture]:
    """In the clip's own world."""
    balls_m = source.clip.balls_m + source.lowered_m[:, None, None] * UP
    groups = _grouped(uses, part.model.size)
    facings = [_facing_of(group, groups) for group in groups]
    floor_m = part.reference.floor_m
    return [
        _piece(group, facing, source.clip, balls_m, floor_m)
        for group, facing in zip(groups, facings, strict=True)
    ]


def _facing_of(own: list[Use], groups: list[list[Use]]) -> complex:
    """The steps of a flight lie one way, whether the feet go up them or down."""
    if own[0].kind != "step":
        return cmath.rect(1, cmath.phase(sum(use.facing for use in own)))
    near = (
        use
        for group in groups
        for use in group
        if abs(use.places_m[0] - own[0].places_m[0]) < _FLIGHT_M
    )
    return (
        cmath.rect(1, cmath.phase(sum(use.facing**4 for use in near) / own[0].facing ** 4) / 4)
        * own[0].facing
    )


def _facing(clip: Posed, ticks: slice, body: int) -> complex:
    return cmath.rect(1, cmath.phase(1j * flat(clip.rotations[ticks, body, :, 0]).mean()))


def _grouped(uses: list[Use], size: float) -> list[list[Use]]:
    """Those of one piece of furniture, in the order of their first use."""
    groups: list[list[Use]] = []
    for use in sorted(uses, key=lambda each: each.ticks.start):
        for group in groups:
            level = abs(group[0].height_m - use.height_m) < _SAME_HEIGHT_M * size
            near = abs(group[0].places_m[0] - use.places_m[0]) < _SAME_PLACE_M * size
            if level and near and group[0].kind == use.kind:
                group.append(use)
                break
        else:
            groups.append([use])
    return groups


def _piece(
    uses: list[Use], facing: complex, clip: Posed, balls_m: Array, floor_m: float
) -> Furniture:
    """As large as its kind is, less whatever the rest of the clip passes through."""
    model, size, (kind, first, *_) = clip.model, clip.model.size, uses[0]
    top_m = float(np.median([each.height_m for each in uses]))
    places_m = np.concatenate([each.places_m for each in uses]) / facing
    core_m = np.array([[f(places_m.real), f(places_m.imag)] for f in (np.min, np.max)])
    bounds_m = core_m + np.outer((-1, 1), _HALF_SIZE_M[kind]) * size
    bottom_m = 0.0 if kind == "step" else top_m - _SLAB_M * size
    radii_m = np.broadcast_to(model.ball_radii_m, balls_m.shape[:2])
    inside = (balls_m[..., 2] - radii_m < top_m - _SUNK_M * size) & (
        balls_m[..., 2] + radii_m > bottom_m
    )
    inside &= np.append(False, model.in_leg)[model.ball_bodies]  # An arm gives way.
    if kind == "step":
        inside &= np.isin(model.ball_bodies, model.feet)
        toes_m = clip.rotations[..., 1][:, model.ball_bodies] * model.toes_m.mean()
        balls_m = (
            balls_m
            + toes_m * np.isin(np.arange(len(model.ball_bodies)), model.pads[:, 2:])[:, None]
        )
    for use in uses:
        near = slice(
            max(use.ticks.start - ticks_in(_BRIEF_S), 0), use.ticks.stop + ticks_in(_BRIEF_S)
        )
        inside[near, np.isin(model.ball_bodies, use.bodies)] = False
    inside[np.arange(len(inside)) % _EVERY_TICKS > 0] = False
    points_m = flat(balls_m[inside]) / facing
    bounds_m = _carved(
        bounds_m, core_m, np.c_[points_m.real, points_m.imag], radii_m[inside] + _SPARE_M * size
    )
    middle_m = complex(*bounds_m.mean(axis=0)) * facing
    depth_m, width_m = np.ptp(bounds_m, axis=0).tolist()
    return Furniture(
        kind,
        (middle_m.real, middle_m.imag, floor_m + top_m),
        cmath.phase(facing),
        (depth_m, width_m, top_m - bottom_m),
        first.start * TICK_S,
    )


def _carved(bounds_m: Array, core_m: Array, points_m: Array, radii_m: Array) -> Array:
    """A rectangle, as its low and high corners, drawn in clear of these discs but not of its core.

    Each disc moves the side that it is furthest outside the core on.
    """
    outside_m = (
        np.stack([core_m[0] - points_m, points_m - core_m[1]], axis=1) - radii_m[:, None, None]
    )
    margins_m = np.abs(bounds_m - core_m).ravel()
    outside_m = outside_m.reshape(-1, 4)
    for room_m in outside_m[outside_m.max(axis=1).argsort()]:
        if (room_m < margins_m).all():
            side = (room_m - (0, _ASIDE_M, 0, _ASIDE_M)).argmax()
            margins_m[side] = max(room_m[side], _SPARE_M)
    return core_m + margins_m.reshape(2, 2) * [[-1], [1]]
