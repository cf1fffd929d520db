"""Finds the scenery that a clip passes through, which its animator cannot have meant as solid."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from . import rotations as rot
from . import signals
from .dynamics import Model
from .footprints import STEEPEST
from .rotations import UP, Array
from .scenery import Collider
from .shot import Shot

_LOOKS_HZ = 15
_LOOKS_AT_ONCE = 4
_PAIRS_AT_ONCE = 200_000
_UNDERFOOT_M = 0.1
"""Captured soles are within this of their ground."""
_STILL_M_S = 0.5
_OPENING_M = 0.6
"""How far around the body a wall gives way, if it is in one mesh with the ground."""
_LEVEL = 1 / np.hypot(1, STEEPEST)


class Sweep(NamedTuple):
    """A character's source on some of its samples, as lines that stay inside its body."""

    samples: Array
    points_m: Array
    """Shape (looks, points, 3): the joints, then the centres of the bodies."""
    bones: Array
    """Pairs of points."""
    in_leg: Array
    """For each point, whether it is below a hip."""
    soles_m: Array
    """Shape (looks, feet, pads, 3)."""
    standing: Array
    """For each look and foot, whether that is at rest."""
    size: float

    @classmethod
    def of(cls, shot: Shot) -> Sweep:
        model, clip = Model(shot.ragdoll), shot.clip
        samples = np.arange(0, len(clip.times_s), max(round(clip.rate_hz / _LOOKS_HZ), 1))
        turns, joints_m = clip.rotations[samples], clip.positions_m[samples]
        points_m = np.concatenate([joints_m, joints_m + rot.rotate(turns, model.centres_m)], axis=1)
        bodies = np.arange(model.count)
        bones = np.r_[np.c_[model.parents, bodies[1:]], np.c_[bodies, bodies + model.count]]
        pads = model.pads if model.feet else model.soles[:, None]
        soles_m = model.ball_centres_m(turns, joints_m) - model.ball_radii_m[:, None] * UP
        feet_m = clip.positions_m[:, model.ball_bodies[pads[:, 0]]]
        standing = rot.length(signals.rate_of_change(feet_m, clip.rate_hz))[samples] < _STILL_M_S
        standing[0] = True  # The feet of a cycle that walks on the spot are never at rest.
        in_leg = np.tile(np.append(False, model.in_leg), 2)
        return cls(samples, points_m, bones, in_leg, soles_m[:, pads], standing, model.size)


def solid_triangles(collider: Collider, kinds: Array, sweeps: Sequence[Sweep]) -> Array:
    """Which of a collider's triangles can be solid without getting in the way of the clips.

    Triangles of one kind belong to one mesh, or to its instances. A mesh that a clip passes through
    is left out whole. Ground that a clip stands on is kept, since feet adapt to it, and only its
    walls are opened.
    """
    corners_m = collider.vertices_m[collider.triangles]
    lows_m, highs_m = corners_m.min(axis=1), corners_m.max(axis=1)
    normals = rot.unit(rot.cross(*np.diff(corners_m, axis=1).swapaxes(0, 1)))
    level = normals @ collider.motion.rotations[0, 2] > _LEVEL
    faces = _Faces(corners_m, lows_m, highs_m)
    solid, crossed, ground = np.ones(len(kinds), bool), set(), set()
    for sweep in sweeps:
        points_m = _in_object(sweep.points_m, collider, sweep.samples)
        for pairs_m, in_leg in _lines(points_m, sweep):
            lines, triangles = faces.crossed_by(pairs_m)
            crossed |= set(kinds[triangles].tolist())
            if len(through_m := pairs_m[lines[~in_leg[lines]]].reshape(-1, 3)):
                opening_m = _OPENING_M * sweep.size
                near = faces.within(through_m.min(0) - opening_m, through_m.max(0) + opening_m)
                solid[near] &= level[near]
        if crossed:
            ground |= _stood_on(collider, faces, np.where(level, kinds, -1), sweep)
    return solid & ~np.isin(kinds, list(crossed - ground))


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
        bones_in_leg = np.tile(sweep.in_leg[sweep.bones].any(axis=1), len(some_m))
        yield (
            np.concatenate([some_m[:, sweep.bones].reshape(-1, 2, 3), ways_m.reshape(-1, 2, 3)]),
            np.append(bones_in_leg, np.tile(sweep.in_leg, len(ways_m))),
        )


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


def _in_object(points_m: Array, collider: Collider, samples: Array) -> Array:
    motion, at = collider.motion, samples * collider.motion.moves
    return (points_m - motion.positions_m[at, None]) @ motion.rotations[at]
