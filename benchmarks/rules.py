"""The three rules that every shot obeys: nothing sinks, no joint overbends, no frame pops."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import bpy  # noqa: F401  (mathutils comes with it)
import numpy as np
from mathutils import Matrix, Quaternion, Vector
from mathutils.bvhtree import BVHTree
from numpy.linalg import norm

from .footage import Array, Character, Footage, Thing, placed

_BALL_SPACING_M = 0.025
_MARKS_M = 0.1 * np.eye(4, 3)
"""A body's joint, and points out on each axis, so that a sudden turn counts too."""
_OBLIQUE = (0.13, 0.07, 0.99)
"""A ray in this direction grazes no face of a set that is built along the axes."""


class Check(NamedTuple):
    """A measure, and the range that it has to be in."""

    name: str
    value: float
    unit: str
    least: float = -math.inf
    most: float = math.inf
    where: str = ""

    @property
    def holds(self) -> bool:
        return bool(self.least <= self.value <= self.most)

    def __str__(self) -> str:
        where = f" ({self.where})" if self.where else ""
        text = f"{round(self.value, 2) + 0:.3g} {self.unit}".replace(" °", "°") + where
        return text if self.holds else f"**{text}, outside {self.least:g} to {self.most:g}**"


def rules(footage: Footage) -> list[Check]:
    return [
        _worst("Sinks", _sinking_cm(footage), "cm", 2),
        _worst("Past a limit", _overbending_deg(footage), "°", 5),
        # On every frame, so that no handover can be missed.
        _worst("Body pops", _body_pops_cm(footage), "cm", 3),
        _worst("Limb pops", _limb_pops_cm(footage), "cm", 5),
    ]


def balls(character: Character, body: str) -> tuple[Array, Array]:
    """Spheres that fill the body's capsules: centres (frames, n, 3) and radii (n,)."""
    index = character.ragdoll.index(body)
    centres_m, radii_m = [], []
    for shape in character.ragdoll.bodies[index].shapes:
        count = 1 + math.ceil(math.dist(shape.start_m, shape.end_m) / _BALL_SPACING_M)
        centres_m.extend(np.linspace(shape.start_m, shape.end_m, count))
        radii_m += [shape.radius_m] * count
    return placed(character.bodies[:, index], np.array(centres_m)), np.array(radii_m)


def clearance_m(footage: Footage, centres_m: Array, radii_m: Array | float) -> Array:
    """Per frame, the least gap between these spheres and the scenery or the floor at Z = 0."""
    distances_m = [_signed_distance_m(thing, centres_m) for thing in footage.scenery.values()]
    return (np.min([centres_m[..., 2], *distances_m], axis=0) - radii_m).min(axis=1)


def _worst(name: str, series: Iterator[tuple[str, Array]], unit: str, most: float) -> Check:
    part, values = max(series, key=lambda pair: pair[1].max())
    return Check(name, values.max(), unit, most=most, where=f"{part}, {values.argmax() + 1}")


def _sinking_cm(footage: Footage) -> Iterator[tuple[str, Array]]:
    for character in footage.characters:
        for body in character.ragdoll.names:
            yield body, -100 * clearance_m(footage, *balls(character, body))
    for name, prop in footage.props.items():
        yield name, -100 * clearance_m(footage, placed(prop.poses, prop.vertices_m), 0)


def _signed_distance_m(solid: Thing, points_m: Array) -> Array:
    """Negative inside the solid, which has to be closed: from there a ray meets a face's back."""
    tree = BVHTree.FromPolygons(solid.vertices_m.tolist(), solid.triangles.tolist())

    def distance_m(point: list[float]) -> float:
        normal = tree.ray_cast(point, _OBLIQUE)[1]
        inside = normal is not None and normal.dot(_OBLIQUE) > 0
        return tree.find_nearest(point)[3] * (-1 if inside else 1)

    local = placed(np.linalg.inv(solid.poses), points_m)
    return np.reshape([distance_m(p) for p in local.reshape(-1, 3).tolist()], local.shape[:2])


def _overbending_deg(footage: Footage) -> Iterator[tuple[str, Array]]:
    for character in footage.characters:
        turns = character.bodies[..., :3, :3]
        for index, body in enumerate(character.ragdoll.bodies[1:], 1):
            neutral = turns[:, body.parent] @ np.array(Quaternion(body.neutral_rad).to_matrix())
            angles = np.array([_swing_twist(m) for m in neutral.swapaxes(1, 2) @ turns[:, index]])
            beyond = np.maximum(angles - body.upper_rad, body.lower_rad - angles)
            yield body.name, np.degrees(beyond.max(axis=1))


def _swing_twist(turn: Array) -> Vector:
    swing, twist = Matrix(turn).to_quaternion().to_swing_twist("Z")
    return swing.to_exponential_map() + Vector((0, 0, math.remainder(twist, math.tau)))


def _body_pops_cm(footage: Footage) -> Iterator[tuple[str, Array]]:
    for character in footage.characters:
        yield "centre", _jumps_cm(character.centre_of_mass()[:, None])
    for name, prop in footage.props.items():
        yield name, _jumps_cm(prop.poses[:, None, :3, 3])


def _limb_pops_cm(footage: Footage) -> Iterator[tuple[str, Array]]:
    """In the world and on its body too: a hand that lands just before the hips is no pop."""
    for character in footage.characters:
        centre_m = character.centre_of_mass()[:, None]
        for index, body in enumerate(character.ragdoll.names):
            marks_m = placed(character.bodies[:, index], _MARKS_M)
            in_world, on_body = (
                _jumps_cm(each, limb=True) for each in (marks_m, marks_m - centre_m)
            )
            yield body, np.minimum(in_world, on_body)


def _jumps_cm(points_m: Array, limb: bool = False) -> Array:
    """How far the move into each frame lies from every blend of the moves before and after it.

    An impact changes the speed and scores nothing, but a jump scores its own size. A limb can
    rebound between two frames, so it is forgiven its longest move of the three frames before, or
    else half of the next.
    """
    moves = np.diff(points_m, axis=0)
    change, ahead = moves[1:-1] - moves[:-2], moves[2:] - moves[:-2]
    blend = np.sum(change * ahead, axis=-1) / (np.sum(ahead**2, axis=-1) + 1e-12)
    jumps_m = norm(change - np.clip(blend, 0, 1)[..., None] * ahead, axis=-1)
    if limb:
        lengths_m = np.pad(norm(moves, axis=-1), ((2, 0), (0, 0)))
        jumps_m -= np.max([lengths_m[:-4], lengths_m[1:-3], lengths_m[2:-2], lengths_m[4:] / 2], 0)
    return np.pad(100 * jumps_m.max(axis=1), (2, 1))
