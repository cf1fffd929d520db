"""Adds Poise's properties, buttons, panels and command to Blender, and takes them away."""

from __future__ import annotations

import bpy

from ..physics_core import kernel
from . import (
    cli,
    control_panel,
    operators,
    operators_directing,
    panel,
    panel_directing,
    panel_output,
    panel_overrides,
    panel_scene,
    properties,
    seeing,
    walk_operators,
    walk_panel,
)
from .learning import background, preferences
from .learning import operators as learning_operators
from .learning import panel as learning_panel

_MODULES = (
    preferences, operators, operators_directing, walk_operators, learning_operators, panel,
    panel_directing, walk_panel, learning_panel, panel_scene, panel_overrides, control_panel,
    panel_output,
)  # fmt: skip
# A group's panels appear in this order.
_CLASSES = tuple(kind for module in _MODULES for kind in module.CLASSES)
_commands: list[object] = []


def register() -> None:
    properties.register()
    for kind in _CLASSES:
        bpy.utils.register_class(kind)
    operators.register()
    seeing.register()
    _commands.append(bpy.utils.register_cli_command("poise", cli.main))


def unregister() -> None:
    operators.unregister()
    background.leave()
    while _commands:
        bpy.utils.unregister_cli_command(_commands.pop())
    seeing.unregister()
    for kind in reversed(_CLASSES):
        bpy.utils.unregister_class(kind)
    properties.unregister()
    kernel.unload()
