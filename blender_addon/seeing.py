"""Registers what shows a take: overlays, markers, the list of takes and tuning help."""

from __future__ import annotations

from typing import Any

import bpy

from . import overlays, panel_seeing, take_operators
from .markers import update_markers

_CLASSES = (overlays.PoiseView, *take_operators.CLASSES, *panel_seeing.CLASSES)
_draw_handlers: list[object] = []


def register() -> None:
    for kind in _CLASSES:
        bpy.utils.register_class(kind)
    bpy.types.Scene.poise_view = bpy.props.PointerProperty(type=overlays.PoiseView)
    bpy.app.handlers.depsgraph_update_post.append(_follow_takes)
    handler = bpy.types.SpaceView3D.draw_handler_add(overlays.draw, (), "WINDOW", "POST_VIEW")
    _draw_handlers.append(handler)


def unregister() -> None:
    while _draw_handlers:
        bpy.types.SpaceView3D.draw_handler_remove(_draw_handlers.pop(), "WINDOW")
    bpy.app.handlers.depsgraph_update_post.remove(_follow_takes)
    del bpy.types.Scene.poise_view
    for kind in reversed(_CLASSES):
        bpy.utils.unregister_class(kind)
    panel_seeing.free_pictures()


@bpy.app.handlers.persistent
def _follow_takes(scene: Any, graph: Any) -> None:
    """Keeps the markers right when an action is assigned by hand, or a character is deleted."""
    changed = (update.id for update in graph.updates)
    if scene == bpy.context.scene and any(
        isinstance(block, bpy.types.Collection) or getattr(block, "type", "") == "ARMATURE"
        for block in changed
    ):
        update_markers(scene)
