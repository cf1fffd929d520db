"""The ragdoll's edits, saved at `Object.poise_ragdoll` as the text of a preset.

One text has the preset's format and checks, and a library override can replace it whole.
"""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from typing import Any

import bpy

from ...physics_core.files import schema
from ...physics_core.fitting.body_edits import BodyEdit
from ...physics_core.fitting.bone_names import rig_prefix
from ...physics_core.ragdoll_edits import RagdollEdits, edits_text, parse_edits
from .kinds import StringProperty

_parsed = lru_cache(maxsize=16)(parse_edits)


def saved_edits(armature: Any) -> RagdollEdits:
    """The ragdoll's edits, without the bone map, which is saved with the other settings."""
    if not (text := getattr(armature, "poise_ragdoll", "")):
        return RagdollEdits()
    with schema.reading(f"{armature.name}'s ragdoll", "update the add-on, or reset the ragdoll"):
        return _parsed(text)


def store_edits(armature: Any, edits: RagdollEdits) -> None:
    bodies = tuple(edit for edit in edits.bodies if edit != BodyEdit(edit.body))
    kept = replace(edits, bones=(), bodies=bodies, prefix=rig_prefix(armature.data.bones.keys()))
    armature.poise_ragdoll = edits_text(kept) if bodies or edits.chains else ""


def register() -> None:
    bpy.types.Object.poise_ragdoll = StringProperty(name="Ragdoll Edits", options={"HIDDEN"})


def unregister() -> None:
    if hasattr(bpy.types.Object, "poise_ragdoll"):
        del bpy.types.Object.poise_ragdoll
