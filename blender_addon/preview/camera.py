"""Where a preview's camera stands and looks."""

import math

import numpy as np

from ...physics_core.maths import rotations
from ...physics_core.maths.rotations import UP, Array
from ...physics_core.skeleton import is_humanoid
from . import studio
from .scene import ADULT_HEIGHT_M, FilmSet

_VIEWS_FROM_FRONT_RAD = (0.95, -0.95, 1.57, -1.57, 0.3, 2.3, -2.3)
"""In order of preference."""
_LOOKS = 6
_FLESH_M = 0.5
"""What a figure needs of the picture's width or height, beyond its joints."""


def clearest_direction(stage: FilmSet) -> Array:
    """A three-quarter view of the way that the source mostly faces, unless scenery hides it."""
    first = stage.actors[0]
    right = first.bone_map.to_bodies(first.source.clip).rotations[:, 0, :, 0].mean(axis=0)
    headings_rad = math.atan2(right[1], right[0]) - np.array(_VIEWS_FROM_FRONT_RAD)
    directions = rotations.from_vector(np.outer(headings_rad, UP))[..., 1]
    if not stage.has_scenery:
        return directions[0]
    hidden = np.zeros(len(directions))
    for at in np.linspace(0, len(stage.frames) - 1, _LOOKS).astype(int):
        hips = stage.joints[at, 0]
        eyes = (hips + studio.camera_offset(direction, stage.unit) for direction in directions)
        hidden += [stage.is_hidden(at, hips, eye) for eye in eyes]
    return directions[hidden.argmin()]


def aims(stage: FilmSet) -> Array:
    """The middle of the figures. The camera rises for a jump, and ducks only for lower ground."""
    lows, highs = stage.joints.min(axis=1), stage.joints.max(axis=1)
    ground = lows[:, 2] - 0.1 * stage.unit if stage.has_scenery else stage.actors[0].floor_z
    middles = (lows + highs) / 2
    middles[:, 2] = np.maximum(middles[:, 2], ground + 0.53 * ADULT_HEIGHT_M * stage.unit)
    return middles


def distances(stage: FilmSet, toward_camera: Array) -> Array:
    """The camera's distance on each frame, as a multiple of that for one standing figure."""
    axes = rotations.frame(studio.camera_offset(toward_camera, 1), np.cross(UP, toward_camera))
    seen_m = (stage.joints - aims(stage)[:, None]) @ axes / stage.unit
    reach_m = 2 * np.abs(seen_m[..., :2]) + np.maximum(
        (_FLESH_M, _FLESH_M / 2), 2 * _overhang_m(stage)
    )
    needed = (reach_m / studio.VIEW_M).max(axis=-1) + seen_m[..., 2] / studio.DISTANCE_M
    return np.maximum(needed.max(axis=1), 1)


def _overhang_m(stage: FilmSet) -> float:
    """How far a creature's muzzle or tail reaches past its last joint, at an adult's scale."""
    reaches = [0.0]
    for actor in stage.actors:
        bodies = () if is_humanoid(actor.source.roles) else actor.ragdoll.bodies
        inner = {body.parent for body in bodies}
        shapes = (s for at, body in enumerate(bodies) if at not in inner for s in body.shapes)
        reaches += (
            (math.hypot(*end) + shape.radius_m) / actor.source.metres_per_unit
            for shape in shapes
            for end in (shape.start_m, shape.end_m)
        )
    return max(reaches) / stage.unit
