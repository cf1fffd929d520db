"""Adds Poise's properties, buttons, panels, overlays and command to Blender, and removes them."""

from __future__ import annotations

from typing import Any

import bpy

from ...physics_core import kernel
from .. import cli, properties
from ..learning import preferences
from ..live.session import Session
from ..takes.markers import update_markers
from ..takes.upkeep import catch_up, mend_file
from .operators import (
    directing,
    following,
    handles,
    live,
    packs,
    policy,
    ragdoll,
    simulate,
    takes,
    training_monitor,
    walk,
)
from .overlays import drawing
from .panels import control_rig, main, output, overrides, ragdoll_fields, result, review, scene
from .panels import directing as directing_panels
from .panels import policy as policy_panels
from .panels import ragdoll as ragdoll_panel
from .panels import walk as walk_panels

_OPERATORS = (simulate, directing, walk, policy, ragdoll, takes, packs, live, handles)
_PANELS = (
    main,
    directing_panels,
    walk_panels,
    policy_panels,
    scene,
    overrides,
    ragdoll_panel,
    control_rig,
    output,
    result,
    review,
)
"""A group's panels appear in this order, and then in the order of their file."""
_CLASSES = [
    kind
    for module in (preferences, drawing, ragdoll_fields, *_OPERATORS, *_PANELS)
    for kind in vars(module).values()
    if isinstance(kind, type) and kind.__module__ == module.__name__
    if issubclass(kind, bpy.types.bpy_struct)
]
_FILE_HANDLERS = (bpy.app.handlers.load_post, bpy.app.handlers.save_pre)
_commands: list[object] = []
_draw_handlers: list[object] = []


def register() -> None:
    properties.register()
    for kind in _CLASSES:
        bpy.utils.register_class(kind)
    for module in (simulate, live, following):
        module.register()
    bpy.types.Scene.poise_view = bpy.props.PointerProperty(type=drawing.PoiseView)
    bpy.app.handlers.depsgraph_update_post.append(_follow_takes)
    for handlers in _FILE_HANDLERS:
        handlers.append(_mend_file)
    for draw, stage in ((drawing.draw, "POST_VIEW"), (drawing.draw_names, "POST_PIXEL")):
        _draw_handlers.append(bpy.types.SpaceView3D.draw_handler_add(draw, (), "WINDOW", stage))
    _commands.append(bpy.utils.register_cli_command("poise", cli.main))


def unregister() -> None:
    for module in (following, live, simulate):
        module.unregister()
    training_monitor.leave()
    packs.stop()
    while _commands:
        bpy.utils.unregister_cli_command(_commands.pop())
    while _draw_handlers:
        bpy.types.SpaceView3D.draw_handler_remove(_draw_handlers.pop(), "WINDOW")
    bpy.app.handlers.depsgraph_update_post.remove(_follow_takes)
    for handlers in _FILE_HANDLERS:
        handlers.remove(_mend_file)
    del bpy.types.Scene.poise_view
    for kind in reversed(_CLASSES):
        bpy.utils.unregister_class(kind)
    review.free_pictures()
    properties.unregister()
    kernel.unload()


@bpy.app.handlers.persistent
def _follow_takes(scene: Any, graph: Any) -> None:
    """Follows what is done by hand: an action assigned or deleted, a bone renamed, a rig gone."""
    changed = (update.id for update in graph.updates)
    if Session.current:  # Each of its frames is an update, in a pose that is not the user's.
        return
    if scene == bpy.context.scene and any(
        isinstance(block, bpy.types.Collection) or getattr(block, "type", "") == "ARMATURE"
        for block in changed
    ):
        catch_up(scene.objects)
        update_markers(scene)


@bpy.app.handlers.persistent
def _mend_file(*_: Any) -> None:
    mend_file()
