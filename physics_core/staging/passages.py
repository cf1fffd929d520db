"""Finds the scenery that a clip passes through, which its animator cannot have meant as solid."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..control.terrain.foothold_search import STEEPEST_GRADIENT
from ..dynamics.rigid_body import Model
from ..maths import rotations as rot
from ..maths import signals
from ..maths.rotations import UP, Array
from ..scenery import Collider
from ..shot import Shot

_LOOKS_HZ = 15
_LOOKS_AT_ONCE = 4
_PAIRS_AT_ONCE = 200_000
_UNDERFOOT_M = 0.1
"""Captured soles are within this of their ground."""
_STILL_M_S, _RESTING_M_S = 0.5, 0.15
_OPENING_M = 0.6
"""How far around the body a wall gives way, if it is in one mesh with the ground."""
_GRAZING_M, _ROOM_M = 0.04, 2.5
_LEANED_ON_M = 0.7
"""An arm that goes into something wider is only resting on it."""
_TRUNK, _LEG, _ARM = range(3)
_LEVEL = 1 / np.hypot(1, STEEPEST_GRADIENT)


class Sweep(NamedTuple):
    """A character's source on some of its samples, as lines that stay inside its body."""

    samples: Array
    points_m: Array
    """Shape (looks, points, 3): the joints, the centres of the bodies, and the soles' pads."""
    bones: Array
    """Pairs of points."""
    parts: Array
    """For each point: `_TRUNK`, `_LEG` or `_ARM`."""
    soles_m: Array
    """Shape (looks, feet, pads, 3)."""
    standing: Array
    """For each look and foot, whether that is at rest."""
    legs_m: Array
    """On every sample, the centres of the balls that make up the legs."""
    radii_m: Array
    size: float
    props_m: Array
    """The undersides of the hips and the hands, shape (looks, points, 3)."""

    @classmethod
    def of(cls, shot: Shot) -> Sweep:
        model, clip = Model(shot.ragdoll), shot.clip
        samples = np.arange(0, len(clip.times_s), max(round(clip.rate_hz / _LOOKS_HZ), 1))
        turns, joints_m = clip.rotations[samples], clip.positions_m[samples]
        balls_m, bodies = model.ball_centres_m(turns, joints_m), np.arange(model.count)
        centres_m = joints_m + rot.rotate(turns, model.centres_m)
        points_m = np.concatenate([joints_m, centres_m, balls_m[:, model.soles]], axis=1)
        owners = np.r_[bodies, bodies, model.ball_bodies[model.soles]]
        bones = np.c_[np.r_[model.parents, owners[model.count :]], 1 : len(owners)]
        parts = np.where(np.append(False, model.in_leg), _LEG, _TRUNK)
        parts[np.append(False, model.in_arm)] = _ARM

        pads = model.pads if model.feet else model.soles[:, None]
        soles_m = (balls_m - model.ball_radii_m[:, None] * UP)[:, pads]
        feet_m = clip.positions_m[:, model.ball_bodies[pads[:, 0]]]
        standing = rot.length(signals.rate_of_change(feet_m, clip.rate_hz))[samples] < _STILL_M_S
        standing[0] = True  # The feet of a cycle that walks on the spot are never at rest.
        of_legs = parts[model.ball_bodies] == _LEG
        legs_m = model.ball_centres_m(clip.rotations, clip.positions_m)[:, of_legs]
        leaning = np.isin(model.ball_bodies, [0, *np.setdiff1d(model.extremities, model.feet)])
        props_m = (balls_m - model.ball_radii_m[:, None] * UP)[:, leaning]
        return cls(
            *(samples, points_m, bones, parts[owners], soles_m, standing),
            *(legs_m, model.ball_radii_m[of_legs], model.size, props_m),
        )


def solid_triangles(collider: Collider, kinds: Array, sweeps: Sequence[Sweep]) -> Array:
    """Which of a collider's triangles can be solid without getting in the way of the clips.

    Triangles of one kind belong to one mesh, or to its instances. A mesh that a clip passes through
    is left out whole. Ground that a clip stands or sits on is kept, and only its walls are
    opened, unless it moves: then it carries the character, who never reaches them.
    """
    corners_m = collider.vertices_m[collider.triangles]
    faces = _Faces(corners_m, corners_m.min(axis=1), corners_m.max(axis=1))
    normals = rot.unit(rot.cross(*np.diff(corners_m, axis=1).swapaxes(0, 1)))
    rising = normals @ collider.motion.rotations[0, 2]
    width_m = np.sort(np.ptp(collider.vertices_m, axis=0))[1]
    # A room may be a cube with its faces outward, but nobody stands on the bottom of a crate.
    floors = (np.abs(rising) if width_m > _ROOM_M else rising) > _LEVEL
    opened, crossed, ground, seats = np.zeros(len(kinds), bool), set(), set(), set()
    for sweep in sweeps:
        for pairs_m, parts in _lines(_in_object(sweep.points_m, collider, sweep.samples), sweep):
            if width_m > _LEANED_ON_M:
                pairs_m, parts = pairs_m[parts != _ARM], parts[parts != _ARM]
            lines, triangles = faces.crossed_by(pairs_m)
            crossed |= set(kinds[triangles].tolist())
            if len(through_m := pairs_m[lines[parts[lines] == _TRUNK]].reshape(-1, 3)):
                margin_m = _OPENING_M * sweep.size
                low_m, high_m = through_m.min(axis=0) - margin_m, through_m.max(axis=0) + margin_m
                opened[faces.within(low_m, high_m)] = True
        if width_m < _LEANED_ON_M and _is_kicked(collider, sweep):
            crossed |= set(kinds.tolist())
        if crossed:
            seats |= _sat_on(collider, faces, np.where(floors, kinds, -1), sweep)
            ground |= _stood_on(collider, faces, np.where(floors, kinds, -1), sweep)
    opened &= (np.abs(rising) <= _LEVEL) & (not collider.motion.moves)
    return ~opened & ~np.isin(kinds, list(crossed - ground - seats))


class _Faces(NamedTuple):
    corners_m: Array
    lows_m: Array
    highs_m: Array

    def within(self, low_m: Array, high_m: Array) -> Array:
        return np.flatnonzero(((self.lows_m <= high_m) & (self.highs_m >= low_m)).all(axis=1))

    def crossed_by(self, pairs_m: Array) -> tuple[Array, Array]:
        """The line and the triangle of each crossing, for lines of shape (lines, 2, 3)."""
        near = self.within(pairs_m.min(axis=(0, 1)), pairs_m.max(axis=(0, 1)))
        found = [np.empty((2, 0), int)]
        for some in np.array_split(near, len(near) * len(pairs_m) // _PAIRS_AT_ONCE + 1):
            lows_m, highs_m = pairs_m.min(axis=1)[:, None], pairs_m.max(axis=1)[:, None]
            close = ((lows_m <= self.highs_m[some]) & (highs_m >= self.lows_m[some])).all(axis=2)
            lines, among = np.nonzero(close)
            hit = _crosses(pairs_m[lines], self.corners_m[some[among]])
            found.append(np.array([lines[hit], some[among][hit]]))
        lines, triangles = np.concatenate(found, axis=1)
        return lines, triangles


def _crosses(pairs_m: Array, corners_m: Array) -> Array:
    """A line crosses a triangle if its ends lie on either side, and it passes inside each edge."""
    a, b, c = (corners_m - pairs_m[:, :1]).swapaxes(0, 1)
    way, normal = pairs_m[:, 1] - pairs_m[:, 0], rot.cross(b - a, c - a)
    edges = np.array([np.sum(way * rot.cross(*edge), axis=1) for edge in ((a, b), (b, c), (c, a))])
    apart = np.sum(normal * a, axis=1) * np.sum(normal * (a - way), axis=1) < 0
    return apart & ((edges >= 0).all(axis=0) | (edges <= 0).all(axis=0))


def _lines(points_m: Array, sweep: Sweep) -> Iterator[tuple[Array, Array]]:
    """A few looks at a time: the bones, and the way of each point to the next look."""
    for start in range(0, len(points_m), _LOOKS_AT_ONCE):
        some_m = points_m[start : start + _LOOKS_AT_ONCE + 1]
        ways_m = np.stack([some_m[:-1], some_m[1:]], axis=2)
        of_bones = np.tile(sweep.parts[sweep.bones[:, 1]], len(some_m))
        yield (
            np.concatenate([some_m[:, sweep.bones].reshape(-1, 2, 3), ways_m.reshape(-1, 2, 3)]),
            np.append(of_bones, np.tile(sweep.parts, len(ways_m))),
        )


def _is_kicked(collider: Collider, sweep: Sweep) -> bool:
    """A small thing can slip between the lines of a sweep, and still trip the character."""
    legs_m = _in_object(sweep.legs_m, collider, np.arange(len(sweep.legs_m)))
    nearest_m = legs_m.clip(collider.vertices_m.min(axis=0), collider.vertices_m.max(axis=0))
    return bool((rot.length(legs_m - nearest_m) < sweep.radii_m + _GRAZING_M * sweep.size).any())


def _stood_on(collider: Collider, faces: _Faces, kinds: Array, sweep: Sweep) -> set[int]:
    """The kinds that are just under the whole of a resting sole. A wall's kind is -1."""
    found = set()
    for look, foot in np.argwhere(sweep.standing):
        plumbs_m = sweep.soles_m[look, foot, :, None] + np.outer((1, -1), UP) * _UNDERFOOT_M
        pairs_m = _in_object(plumbs_m.reshape(1, -1, 3), collider, sweep.samples[[look]])
        pads, triangles = faces.crossed_by(pairs_m.reshape(-1, 2, 3))
        under = (set(kinds[triangles[pads == pad]].tolist()) for pad in range(len(plumbs_m)))
        found |= set.intersection(*under)
    return found


def _sat_on(collider: Collider, faces: _Faces, kinds: Array, sweep: Sweep) -> set[int]:
    """The kinds whose tops are just under hips that sit, or a hand that leans."""
    moves_m = (
        rot.length(np.gradient(sweep.props_m, axis=0)) if len(sweep.samples) > 1 else np.ones(1)
    )
    stays = (
        signals.running_max(moves_m * _LOOKS_HZ, _LOOKS_HZ // 4) < _RESTING_M_S * sweep.size**0.5
    )
    looks = np.nonzero(stays)[0]
    plumbs_m = sweep.props_m[stays][:, None] + np.outer((1, -1), UP) * _UNDERFOOT_M * sweep.size
    if not len(looks):
        return set()
    _, triangles = faces.crossed_by(_in_object(plumbs_m, collider, sweep.samples[looks]))
    return set(kinds[triangles].tolist())


def _in_object(points_m: Array, collider: Collider, samples: Array) -> Array:
    motion, at = collider.motion, samples * collider.motion.moves
    return (points_m - motion.positions_m[at, None]) @ motion.rotations[at]
