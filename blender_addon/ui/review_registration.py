"""Registers what shows a take: overlays, markers, the list of takes and tuning help."""

from __future__ import annotations

from typing import Any

import bpy

from ..takes.markers import update_markers
from ..takes.upkeep import catch_up, mend_file
from .operators import takes
from .overlays import drawing
from .panels import review

_CLASSES = (drawing.PoiseView, *takes.CLASSES, *review.CLASSES)
_FILE_HANDLERS = (bpy.app.handlers.load_post, bpy.app.handlers.save_pre)
_draw_handlers: list[object] = []


def register() -> None:
    for kind in _CLASSES:
        bpy.utils.register_class(kind)
    bpy.types.Scene.poise_view = bpy.props.PointerProperty(type=drawing.PoiseView)
    bpy.app.handlers.depsgraph_update_post.append(_follow_takes)
    for handlers in _FILE_HANDLERS:
        handlers.append(_mend_file)
    handler = bpy.types.SpaceView3D.draw_handler_add(drawing.draw, (), "WINDOW", "POST_VIEW")
    _draw_handlers.append(handler)


def unregister() -> None:
    while _draw_handlers:
        bpy.types.SpaceView3D.draw_handler_remove(_draw_handlers.pop(), "WINDOW")
    bpy.app.handlers.depsgraph_update_post.remove(_follow_takes)
    for handlers in _FILE_HANDLERS:
        handlers.remove(_mend_file)
    del bpy.types.Scene.poise_view
    for kind in reversed(_CLASSES):
        bpy.utils.unregister_class(kind)
    review.free_pictures()


@bpy.app.handlers.persistent
def _follow_takes(scene: Any, graph: Any) -> None:
    """Follows what is done by hand: an action assigned or deleted, a bone renamed, a rig gone."""
    changed = (update.id for update in graph.updates)
    if scene == bpy.context.scene and any(
        isinstance(block, bpy.types.Collection) or getattr(block, "type", "") == "ARMATURE"
        for block in changed
    ):
        catch_up(scene.objects)
        update_markers(scene)


@bpy.app.handlers.persistent
def _mend_file(*_: Any) -> None:
    mend_file()
