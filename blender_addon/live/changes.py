"""Quick summaries of what decides a take, to tell when the user has changed it."""

from __future__ import annotations

from typing import Any

import bpy

from ...physics_core.errors import InputError
from ..animation.evaluation_scene import may_change
from ..properties.references import object_of
from ..properties.to_settings import settings_of
from ..scene.cast import cast_of
from ..scene.solids import is_shaped


def direction_state(armature: Any) -> object:
    """The cast's settings, and where its arrows and its mark are. No frame changes it."""
    try:
        cast = [settings_of(member) for member in cast_of(armature)]
    except InputError as fault:
        return str(fault)
    refs = [ref for each in cast for ref in (each.mark, *(row.arrow for row in each.arrows))]
    guides = (object_of(ref) for ref in refs if not isinstance(ref, tuple))
    return cast, [each and (may_change(each) or each.matrix_basis.copy()) for each in guides]


def scene_state(armature: Any) -> object:
    """That, and all else that a lap is read from, apart from keys and the places of solids."""
    scene, cast = bpy.context.scene, cast_of(armature)
    dials = [_values(member.poise.controls, "poise_keys") for member in cast]
    solids = [
        (each.session_uid, each.hide_render, each.scale[:], _values(each, "poise_solid"))
        for each in scene.objects
        if is_shaped(each)
    ]
    places = [member.matrix_basis.copy() for member in cast]
    return direction_state(armature), dials, solids, places, scene.render.fps, scene.gravity[:]


def _values(owner: Any, group: str) -> list[object] | None:
    if owner is None or not owner.is_property_set(group):
        return None
    saved = getattr(owner, group)
    return [getattr(saved, name) for name in saved.bl_rna.properties.keys()[1:]]
