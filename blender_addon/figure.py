"""A character's body in one pose, for putting an arrow on it or finding what a click points at."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..physics_core.errors import require_known
from ..physics_core.fitting import fit_ragdoll
from ..physics_core.maths import rotations as rot
from ..physics_core.maths.rotations import Array
from ..physics_core.ragdoll import RagdollSpec
from ..physics_core.ragdoll_edits import edited
from ..physics_core.skeleton import ROLES, Clip, is_humanoid
from .properties.to_settings import settings_of
from .rigs.reader import read_rig
from .settings import Settings
from .takes import library

_NEAR_MISS_M = 0.04
"""Skin and clothes stand out from the capsules."""
_ALONG = np.linspace(0, 1, 9)[:, None, None]


class Place(NamedTuple):
    """A body part on a frame, in Blender units."""

    body: str
    centre: Array
    forward: Array
    """The way that the pelvis faces."""
    leg: float


class Figure(NamedTuple):
    ragdoll: RagdollSpec
    pose: Clip
    """Its first sample counts."""
    metres_per_unit: float

    def place(self, body: str) -> Place:
        ragdoll, (turns, origins_m) = self.ragdoll, self._first
        if body in ROLES and body not in ragdoll.names and not is_humanoid(ragdoll.names):
            body = "pelvis"  # The buttons ask for a chest or a hand, which a creature may lack.
        require_known("body part", body, ragdoll.names)
        index, scale = ragdoll.index(body), self.metres_per_unit
        centre_m = origins_m[index] + turns[index] @ ragdoll.bodies[index].centre_m
        return Place(body, centre_m / scale, turns[0, :, 1], ragdoll.leg_m / scale)

    def capsules_m(self) -> tuple[Array, Array, Array]:
        """The starts, ends and radii of those that span the bodies."""
        (turns, origins_m), shapes = self._first, [b.shapes[0] for b in self.ragdoll.bodies]
        ends_m = np.array([(shape.start_m, shape.end_m) for shape in shapes]).swapaxes(0, 1)
        starts_m, ends_m = origins_m + rot.rotate(turns, ends_m)
        return starts_m, ends_m, np.array([shape.radius_m for shape in shapes])

    def met_by(self, origin: Array, direction: Array) -> tuple[float, str] | None:
        """How far along a ray it is [m], and the first body on it; or the one nearly on it."""
        starts_m, ends_m, radii_m = self.capsules_m()
        points_m = starts_m + _ALONG * (ends_m - starts_m) - origin * self.metres_per_unit
        depths_m = points_m @ (way := rot.unit(direction))
        misses_m = (rot.length(points_m - depths_m[..., None] * way) - radii_m).min(axis=0)
        if misses_m.min() > _NEAR_MISS_M * self.ragdoll.size:
            return None
        fronts_m = np.where(misses_m <= max(misses_m.min(), 0), depths_m.mean(axis=0), np.inf)
        return float(fronts_m.min()), self.ragdoll.names[(fronts_m - radii_m).argmin()]

    @property
    def _first(self) -> tuple[Array, Array]:
        return self.pose.rotations[0], self.pose.positions_m[0]


def picked(figures: list[Figure], origin: Array, direction: Array) -> tuple[int, Place] | None:
    """The nearest figure on a ray, and its part there."""
    met = [(at, who) for who, each in enumerate(figures) if (at := each.met_by(origin, direction))]
    if not met:
        return None
    (_, body), who = min(met)
    return who, figures[who].place(body)


def figure_of(armature: Any, frame: int) -> Figure:
    """As the armature shows it, which may be in a take."""
    playing = armature.animation_data.action if armature.animation_data else None
    showing = library.showing(armature) or playing
    found = {row.role: row.bone for row in armature.poise.result.bones}
    bones = {
        role: bone for role, bone in found.items() if role in ROLES and bone in armature.data.bones
    }
    saved = settings_of(armature)
    settings = Settings(
        action=showing.name if showing else None,
        frames=(frame, frame + 1),
        time_scale=1.0,
        floor_z=0.0,  # It may be lying down just now.
        bones=tuple((bones | dict(saved.bones)).items()),
        controller=saved.controller,
        control_bones=saved.control_bones,
    )
    source = read_rig(armature, settings)
    ragdoll, bone_map = fit_ragdoll(source.skeleton, source.clip, source.roles, skin=source.skin)
    ragdoll, bone_map = edited(
        ragdoll, bone_map, source.skeleton, source.clip, source.skin, saved.ragdoll
    )
    return Figure(ragdoll, bone_map.to_bodies(source.clip), source.metres_per_unit)
