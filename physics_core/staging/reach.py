"""The part of the world that a shot's characters and props could get to.

It is known before simulating, so that the rest of a large set need never be read.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..control.common import blows
from ..dynamics.rigid_body import Model
from ..gait_files import GAITS, preset_gait
from ..maths import plane
from ..maths import rotations as rot
from ..maths.rotations import UP, Array
from ..reference import contact_labels
from ..scenery import Prop
from ..shot import GRAVITY_M_S2, LAP_S, Shot
from ..walk import Walk

_SPRAWL_M = 2.5
"""How far from its clip an adult ends who stumbles and falls full length."""
_STAGGER_S = 1.5
"""For how long a character keeps the speed of a hit."""
_STRAYING = 0.1
"""Of the way that a walker goes."""
_LIVE_M_S = 5.0
"""What a live shot can reach must not depend on what is then done in it."""
_KICKED_M = 6.0
_RUN_OUT = 2.0
"""How far a body tumbles along for each metre that it drops."""
_BOXES = 12
"""That cover one path."""


class Reach(NamedTuple):
    """Boxes along the world's axes, with no bottom. Both arrays have shape (boxes, 3)."""

    lows_m: Array
    highs_m: Array

    def meets(self, lows_m: Array, highs_m: Array) -> Array:
        """For each of some other boxes, whether it overlaps any of these."""
        met = np.zeros(lows_m.shape[:-1], bool)
        for low_m, high_m in zip(*self, strict=True):
            met |= ((lows_m <= high_m) & (highs_m >= low_m)).all(axis=-1)
        return met


def reach_of(shot: Shot, friction: float = 1.0, drop_m: float = 0.0) -> Reach:
    """Given the least friction of the ground, and how far down it goes."""
    duration_s, gravity_m_s2 = shot.clip.duration_s, max(-shot.gravity_m_s2[2], 0.01)
    speed_m_s = _struck_m_s(shot) if shot.live_s is None else _LIVE_M_S
    settling_s = shot.longest_settling_s * ((shot.settle or shot.trim) and speed_m_s > 0)
    settling_s = settling_s if shot.live_s is None else LAP_S
    sliding_s = speed_m_s / (2 * max(friction, 0.01) * gravity_m_s2)
    thrown_m = speed_m_s * min(_STAGGER_S + sliding_s, duration_s + settling_s)
    thrown_m += _RUN_OUT * drop_m
    # Under a weak gravity a jump goes higher and further in proportion.
    floating = min(max(GRAVITY_M_S2 / gravity_m_s2, 1), 10)
    boxes = [
        box
        for each in shot.characters
        for path_m, astray_m in _paths(each)
        for way_m in (path_m, *_onward_m(path_m, shot.clip.rate_hz, settling_s))
        for box in _along(way_m, _SPRAWL_M * each.ragdoll.size * floating + astray_m + thrown_m)
    ]
    for prop in shot.scenery.props if shot.live_s is None else ():
        margin_m = float(rot.length(prop.vertices_m).max()) + _KICKED_M + thrown_m
        boxes += _along(_flight_m(prop, shot)[:, None], margin_m)
    return Reach(*map(np.array, zip(*boxes, strict=True)))


def _struck_m_s(shot: Shot) -> float:
    """The most speed that any character can be given by all that acts in the shot."""
    lightest_kg = min(each.ragdoll.mass_kg for each in shot.characters)
    pushes = (push for each in shot.characters for push in each.pushes)
    impulse_ns = sum(math.hypot(*push.force_n) * push.duration_s for push in pushes)
    for each in shot.characters:
        impulse_ns += sum(blows.impulse_ns(hit, each.ragdoll) for hit in each.hits)
    for prop in shot.scenery.props:
        impulse_ns += min(prop.mass_kg, lightest_kg) * math.hypot(*_launch_m_s(prop, shot))
    steady_n = sum(float(np.abs(field.strength_n).max()) for field in shot.scenery.fields)
    steady_m_s2 = steady_n / lightest_kg + math.hypot(*shot.gravity_m_s2[:2])
    return impulse_ns / lightest_kg + steady_m_s2 * shot.clip.duration_s


def _paths(shot: Shot) -> Iterator[tuple[Array, float]]:
    """Each way that a character may go, shape (moments, points, 3), and how far it may stray."""
    joints_m = shot.clip.positions_m
    yield joints_m, 0.0
    if shot.mark:  # It goes there, and its clip may go on from there in any direction.
        onward_m = float(rot.length(np.ptp(joints_m[:, 0], axis=0)))
        to_mark_m = (shot.mark.place_m - joints_m[0, 0]) * (1 - UP)
        yield joints_m[0] + np.linspace(0, 1, _BOXES)[:, None, None] * to_mark_m, onward_m
    for pin in shot.pins:
        if pin.to_object is not None and shot.live_s is None:
            yield pin.to_object.positions_m[:, None], 0.0
    travel_m_s = contact_labels.clip_travel_m_s(Model(shot.ragdoll), shot.clip)
    travelled_m = joints_m + shot.clip.times_s[:, None, None] * travel_m_s
    if travel_m_s.any():
        yield travelled_m, 0.0
    if not shot.kind.plays_clip or shot.is_steered:
        route_m = _route_m(shot, travelled_m[:, 0])
        way_m = float(rot.length(np.diff(route_m, axis=0)).sum())
        yield route_m[:, None] + (joints_m[0] - joints_m[0, 0] * (1 - UP)), _STRAYING * way_m


def _onward_m(path_m: Array, rate_hz: float, seconds: float) -> Iterator[Array]:
    """The way on past a path's end, at the velocity of its last second."""
    if seconds and (back := min(math.ceil(rate_hz), len(path_m) - 1)):
        velocity_m_s = (path_m[-1, 0] - path_m[-1 - back, 0]) * rate_hz / back
        yield path_m[-1] + np.linspace(0, seconds, _BOXES + 1)[:, None, None] * velocity_m_s


def _route_m(shot: Shot, pelvis_m: Array) -> Array:
    """Where the feet of a character that steers go, from a height of 0 at its clip's floor."""
    walk, start_m = shot.walk, pelvis_m[:1] * (1 - UP)
    if walk and (walk.path_m is not None or walk.mark_m is not None):
        route_m = start_m if walk.path_m is None else walk.path_m
        return route_m if walk.mark_m is None else np.vstack([route_m, walk.mark_m])
    steps_m = np.gradient(plane.flat(pelvis_m))
    if not shot.kind.plays_clip:
        ahead = plane.flat(shot.clip.rotations[0, 0, :, 1]) / shot.clip.rate_hz
        steps_m = np.broadcast_to(ahead * _walking_m_s(shot), steps_m.shape)
    if walk and walk.heading_rad is not None:
        steps_m = steps_m * np.exp(1j * walk.heading_rad)
    places_m = np.cumsum(steps_m)
    return start_m + np.column_stack([places_m.real, places_m.imag, 0 * places_m.real])


def _walking_m_s(shot: Shot) -> Array | float:
    """Negative for a backward gait."""
    walk = shot.walk or Walk(preset_gait(GAITS[0]))
    own_m_s = walk.gait.speed_m_s * shot.ragdoll.size**0.5
    return (own_m_s if walk.speed_m_s is None else walk.speed_m_s) * (-1) ** walk.gait.backward


def _launch_m_s(prop: Prop, shot: Shot) -> Array:
    """Its fastest velocity until it is released."""
    keyed_m = prop.motion.positions_m[: round(prop.release_s * shot.clip.rate_hz) + 2]
    velocities = np.diff(keyed_m, axis=0, prepend=keyed_m[:1]) * shot.clip.rate_hz
    return velocities[rot.length(velocities).argmax()]


def _flight_m(prop: Prop, shot: Shot) -> Array:
    """Its keys until it is released, and then a straight line for the rest of the shot."""
    keyed_m = prop.motion.positions_m[: round(prop.release_s * shot.clip.rate_hz) + 1]
    left_s = np.linspace(0, max(shot.clip.duration_s - prop.release_s, 0), len(keyed_m) + _BOXES)
    return np.vstack([keyed_m, keyed_m[-1] + left_s[:, None] * _launch_m_s(prop, shot)])


def _along(path_m: Array, margin_m: float) -> Iterator[tuple[Array, Array]]:
    cuts = np.linspace(0, len(path_m) - 1, min(_BOXES, len(path_m)) + 1).astype(int)
    for start, end in pairwise(cuts):
        points_m = path_m[start : end + 1].reshape(-1, 3)
        low_m = points_m.min(axis=0) - margin_m
        yield np.append(low_m[:2], -np.inf), points_m.max(axis=0) + margin_m
