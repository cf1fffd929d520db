"""Decides whether a rig is keyed on its own bones or on controls."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

from ...physics_core.errors import InputError
from ..settings import Settings
from .control_inference import deforming_tree, infer_controls
from .control_rig import ControlRig
from .rigify import describe_rigify, is_rigify_human


def find_controls(
    rig: Any, settings: Settings, roles_among: Callable[[Collection[str]], dict[str, str]]
) -> ControlRig | None:
    """The control rig, or None for a plain rig. `roles_among` finds roles among some bones."""
    if is_rigify_human(rig):
        notice = "Rigify's controls are known by name, so the chosen controls are not used."
        controls = describe_rigify(rig, settings.limbs)
        return replace(controls, notices=(notice,) if settings.control_bones else ())
    everything = set(rig.data.bones.keys())
    tree = deforming_tree(rig, {bone for _, bone in settings.bones})
    if not tree and not settings.control_bones:
        return None
    try:
        roles = roles_among(tree or everything)
    except InputError:  # Not every rig marks its deforming bones.
        roles = roles_among(tree := everything)
    chosen = dict(settings.control_bones)
    return infer_controls(rig, tree or everything, roles, settings.limbs, chosen)
