"""A ragdoll's own capsules as a skinned mesh, for a creature that has no mesh to show."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...physics_core.maths.rotations import IDENTITY, UP, Array, frame, length
from ...physics_core.ragdoll import Capsule, RagdollSpec
from .mannequin_mesh import AROUND, Mount, Ring, add_surfaces


def add_capsules(
    armature: Any, mounts: Mapping[str, Mount], ragdoll: RagdollSpec, units_per_m: float
) -> Any:
    """A new mesh object, in no collection yet. `units_per_m` is of the armature's own space."""
    surfaces = []
    for body in ragdoll.bodies:
        mount = mounts[body.name]
        rest = np.array(armature.data.bones[mount.bone].matrix_local)
        rig_from_body = rest[:3, :3] @ mount.bone_from_body * units_per_m
        for capsule in body.shapes:
            rings = _rings_m(capsule) @ rig_from_body.T + rest[:3, 3]
            surfaces.append(([Ring(body.name, ring) for ring in rings], False))
    return add_surfaces(armature, mounts, surfaces)


def _rings_m(capsule: Capsule) -> Array:
    """A capsule's rings of vertices, shape (rings, AROUND, 3)."""
    along = np.subtract(capsule.end_m, capsule.start_m)
    along = along if length(along) > 1e-9 else UP
    axes = frame(along, IDENTITY[np.abs(along).argmin()])
    around = np.linspace(0, 2 * np.pi, AROUND, endpoint=False)
    circle = np.outer(np.cos(around), axes[:, 0]) + np.outer(np.sin(around), axes[:, 1])
    return np.array(
        [
            end + capsule.radius_m * (np.cos(angle) * circle + np.sin(angle) * axes[:, 2])
            for end, first in ((capsule.start_m, -np.pi / 2), (capsule.end_m, 0))
            for angle in np.linspace(first, first + np.pi / 2, 4)
        ]
    )
