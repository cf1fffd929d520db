"""Adds Poise's properties, buttons, panels and command to Blender, and takes them away."""

from __future__ import annotations

import bpy

from . import cli, operators, panel, panel_overrides, properties

_CLASSES = (*operators.CLASSES, *panel.CLASSES, *panel_overrides.CLASSES)
_commands: list[object] = []


def register() -> None:
    properties.register()
    for kind in _CLASSES:
        bpy.utils.register_class(kind)
    _commands.append(bpy.utils.register_cli_command("poise", cli.main))


def unregister() -> None:
    operators.stop()
    while _commands:
        bpy.utils.unregister_cli_command(_commands.pop())
    for kind in reversed(_CLASSES):
        bpy.utils.unregister_class(kind)
    properties.unregister()
