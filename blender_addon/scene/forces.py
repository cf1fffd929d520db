"""Reads the scene's force fields."""

from collections.abc import Iterator, Sequence
from typing import Any

import bpy

from ...physics_core.scenery import FIELD_KINDS, Field
from ..animation.object_sampling import MATRIX, Channel, Tracks
from ..settings import Settings
from .gravity import gravity_curves
from .solids import listed


def field_objects() -> list[Any]:
    """The scene's force fields that are not disabled, of any type."""
    objects = (o for o in bpy.context.view_layer.objects if o and not o.hide_viewport)
    return sorted((o for o in objects if o.field and o.field.type != "NONE"), key=lambda o: o.name)


def acting_fields(settings: Settings) -> list[Any]:
    return [o for o in field_objects() if settings.use_fields and _kind(o) in FIELD_KINDS]


def field_channels(acting: Sequence[Any]) -> list[Channel]:
    return [(owner, path) for owner in acting for path in (MATRIX, _strength_path(owner))]


def fields(acting: Sequence[Any], tracks: Tracks) -> Iterator[Field]:
    scale = tracks.metres_per_unit
    for owner in acting:
        field = owner.field
        yield Field(
            owner.name,
            _kind(owner),
            tracks.motion(owner),
            tracks.values[owner, _strength_path(owner)],
            power=field.falloff_power,
            near_m=field.distance_min * scale if field.use_min_distance else 0.0,
            far_m=field.distance_max * scale if field.use_max_distance else None,
            gust_m=field.size * scale or Field.gust_m,
        )


def force_notices(settings: Settings) -> Iterator[str]:
    if settings.use_scene_gravity and gravity_curves():
        yield "The scene's gravity is keyed, and is taken as on the first frame."
    present, acting = field_objects(), acting_fields(settings)
    if present and not settings.use_fields:
        yield f"Scene > Scenery > Force Fields is off, so there is no force from {listed(present)}."
    elif unknown := [owner for owner in present if owner not in acting]:
        yield f"Only fields of {', '.join(FIELD_KINDS)} act, and so not {listed(unknown)}."
    if shaped := [owner for owner in acting if _is_shaped(owner.field)]:
        yield f"A field acts from its origin and falls off as a sphere, even {listed(shaped)}."


def _kind(owner: Any) -> str:
    return str(owner.field.type.lower())


def _strength_path(owner: Any) -> str:
    return "field.linear_drag" if _kind(owner) == "drag" else "field.strength"


def _is_shaped(field: Any) -> bool:
    return field.falloff_type != "SPHERE" or (field.type == "FORCE" and field.shape != "POINT")
