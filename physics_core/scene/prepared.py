"""A shot's scenery, prepared once for all of its runs.

The engine's world is the clip's, lowered so that the first character's floor is at height 0.
"""

import itertools
from typing import NamedTuple

import numpy as np

from ..maths import rotations as rot
from ..maths.rotations import Array
from ..scenery import Collider, Field, Motion, Prop, Scenery
from .followed_motion import FollowedTrack
from .keyed_motion import Track
from .mesh_pieces import MeshPieces

_HULL_POINTS = 120
_ROUND = 0.03
"""A prop is a sphere when its vertices are this nearly the same distance from its middle."""


class Fixture(NamedTuple):
    collider: Collider
    pieces: MeshPieces
    track: Track
    is_belt: bool = False
    """Whether it runs under a character that walks on the spot, as the endless floor does."""

    @property
    def bounds_m(self) -> Array:
        """The low and the high corner of all the space that it ever takes up."""
        bounds = zip(self.pieces.low_m, self.pieces.high_m, strict=True)
        corners = np.array(list(itertools.product(*bounds)))
        placed = corners @ rot.inverse(self.track.rotations) + self.track.positions_m[:, None]
        return np.array([placed.min(axis=(0, 1)), placed.max(axis=(0, 1))])


class Solid(NamedTuple):
    prop: Prop
    track: Track
    release_s: float
    centre_m: Array
    """Of its mass, in its object's frame."""
    hull_m: Array | None
    """From that centre; None for a sphere."""
    radius_m: float
    area_m2: float
    """What it shows to the wind, on average."""


class Blower(NamedTuple):
    field: Field
    track: Track


class PreparedScenery:
    def __init__(
        self, scenery: Scenery, rate_hz: float, origin_m: Array, is_live: bool = False
    ) -> None:
        self.rate_hz, self.origin_m, self._is_live = rate_hz, origin_m, is_live
        self.tracks = [self.track(each.motion) for each in scenery.colliders]
        self.fixtures = [
            Fixture(each, MeshPieces(each.vertices_m, each.triangles), track)
            for each, track in zip(scenery.colliders, self.tracks, strict=True)
        ]
        self.solids = [_solid(prop, self.track(prop.motion), rate_hz) for prop in scenery.props]
        self.blowers = [Blower(field, self.track(field.motion)) for field in scenery.fields]
        self.floor_m: float | None = None
        """The endless floor's height, once the stage has chosen it."""
        self.has_belts = False

    def track(self, motion: Motion) -> Track:
        return (FollowedTrack if self._is_live else Track)(motion, self.rate_hz, self.origin_m)

    def wakes_on(self, tick: int) -> bool:
        """Whether a collider that has been still starts to move."""
        return self._is_live and any(t.moves and t.waking_tick == tick for t in self.tracks)

    @property
    def is_level(self) -> bool:
        return not (self.fixtures or self.has_belts) and self.floor_m == 0


def release_s(asked_s: float, rate_hz: float) -> float:
    """A curve that ends on the release slows through its last frame, so it is left before that."""
    return asked_s - 1 / rate_hz


def _solid(prop: Prop, track: Track, rate_hz: float) -> Solid:
    free_s = release_s(prop.release_s, rate_hz)
    low, high = prop.vertices_m.min(axis=0), prop.vertices_m.max(axis=0)
    centre_m, (x, y, z) = (low + high) / 2, high - low
    points = prop.vertices_m - centre_m
    distances = rot.length(points)
    radius_m = float(distances.max())
    # A cube's or a can's corners are equally far from its middle too, but outside its sides.
    if distances.min() > (1 - _ROUND) * radius_m and min(x, y, z) > 2 * (1 - _ROUND) * radius_m:
        return Solid(prop, track, free_s, centre_m, None, radius_m, np.pi * radius_m**2)
    turn = np.arange(_HULL_POINTS) * np.pi * (3 - 5**0.5)
    up = np.linspace(-1, 1, _HULL_POINTS)
    ways = np.stack([np.sqrt(1 - up**2) * np.cos(turn), np.sqrt(1 - up**2) * np.sin(turn), up], 1)
    squared = points / np.maximum(high - low, 1e-6)  # so that a plank's sides count too
    hull_m = points[np.unique([(squared @ way).argmax() for way in ways])]
    return Solid(prop, track, free_s, centre_m, hull_m, radius_m, (x * y + y * z + z * x) / 2.5)
