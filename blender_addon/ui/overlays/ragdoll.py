"""The edited ragdoll on an armature's current pose, with the active body's limits."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from ....physics_core.maths import rotations as rot
from ....physics_core.maths.rotations import UP, Array
from ....physics_core.maths.swing_twist import from_swing_twist
from ....physics_core.ragdoll import Body, RagdollSpec
from ...animation.pose_sampling import rotation_part
from ...ragdoll_view import View
from .geometry import SHAPES, Colour, Drawing, outlines, segments, solid

ACTIVE: Colour = (1.0, 0.6, 0.15, 1.0)
PASSIVE: Colour = (0.75, 0.75, 0.75, 0.8)
SWING: Colour = (0.3, 1.0, 0.4, 1.0)
TWIST: Colour = (1.0, 0.35, 0.75, 1.0)
_REACH_M = 0.25
"""Of the limits' drawing, on an adult."""
_STEPS = 12


def drawings(armature: Any, view: View) -> list[Drawing]:
    posed = [armature.pose.bones.get(name) for name in view.bones]
    if any(bone is None for bone in posed):
        return []  # One was renamed, and the rig is about to be read again.
    world_from_bone = np.array([armature.matrix_world @ bone.matrix for bone in posed])
    turns = rotation_part(world_from_bone) @ view.bone_from_body
    origins_m = world_from_bone[:, :3, 3] * view.metres_per_unit
    ragdoll, active = view.ragdoll, view.active_body(armature)

    found = []
    for colour, is_passive in ((SHAPES, False), (PASSIVE, True)):
        bodies = [i for i, body in enumerate(ragdoll.bodies) if (body.strength == 0) == is_passive]
        if bodies := [i for i in bodies if i != active]:
            lines = outlines(*_capsules_m(ragdoll, bodies, turns, origins_m))
            found.append(Drawing(lines, colour, width=1.0))
    capsules = _capsules_m(ragdoll, [active], turns, origins_m)
    found += Drawing(solid(*capsules), (*ACTIVE[:3], 0.35)), Drawing(outlines(*capsules), ACTIVE)
    if (body := ragdoll.bodies[active]).parent >= 0:
        neutral = turns[body.parent] @ rot.from_vector(np.array(body.neutral_rad))
        swing, twist = _limits(body, neutral, turns[active])
        for lines, colour in ((swing, SWING), (twist, TWIST)):
            found.append(Drawing(origins_m[active] + lines * _REACH_M * ragdoll.size, colour))
    return found


def _capsules_m(
    ragdoll: RagdollSpec, bodies: Iterable[int], turns: Array, origins_m: Array
) -> tuple[Array, Array, Array]:
    """Starts, ends and radii, in the world."""
    placed = (
        (origins_m[i] + turns[i] @ c.start_m, origins_m[i] + turns[i] @ c.end_m, c.radius_m)
        for i in bodies
        for c in ragdoll.bodies[i].shapes
    )
    starts_m, ends_m, radii_m = map(np.array, zip(*placed, strict=True))
    return starts_m, ends_m, radii_m


def _limits(body: Body, world_from_neutral: Array, world_from_body: Array) -> tuple[Array, Array]:
    """Lines about the joint: the cone that the body may swing in, and the fan of its twist."""
    (x0, y0, z0), (x1, y1, z1) = body.lower_rad, body.upper_rad
    along = UP if body.centre_m[2] > 0 else -UP
    corners = np.array([(x0, y0, 0), (x1, y0, 0), (x1, y1, 0), (x0, y1, 0), (x0, y0, 0)])
    edges = np.linspace(corners[:-1], corners[1:], _STEPS + 1, axis=1)
    rim = world_from_neutral @ from_swing_twist(edges) @ along
    swing = np.concatenate([segments(rim), _spokes(rim[:, :: _STEPS // 2].reshape(-1, 3))])

    swung = rot.between(world_from_neutral[:, 2], world_from_body[:, 2]) @ world_from_neutral
    arc = swung @ rot.from_vector(np.linspace(z0, z1, _STEPS + 1)[:, None] * UP) @ (0.5, 0, 0)
    pointer = world_from_body @ (0.65, 0, 0)
    return swing, np.concatenate([segments(arc), _spokes(np.array([arc[0], arc[-1], pointer]))])


def _spokes(tips: Array) -> Array:
    return np.stack([0 * tips, tips], axis=1)
