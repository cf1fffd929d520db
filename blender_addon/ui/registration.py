"""Adds Poise's properties, buttons, panels and command to Blender, and takes them away."""

from __future__ import annotations

import bpy

from ...physics_core import kernel
from .. import cli, properties
from ..learning import preferences
from . import review_registration
from .operators import directing, policy, simulate, training_monitor, walk
from .panels import control_rig, main, output, overrides, scene
from .panels import directing as directing_panels
from .panels import policy as policy_panels
from .panels import walk as walk_panels

_OPERATORS = (simulate, directing, walk, policy)
_PANELS = (
    main,
    directing_panels,
    walk_panels,
    policy_panels,
    scene,
    overrides,
    control_rig,
    output,
)
"""A group's panels appear in this order."""
_CLASSES = tuple(kind for module in (preferences, *_OPERATORS, *_PANELS) for kind in module.CLASSES)
_commands: list[object] = []


def register() -> None:
    properties.register()
    for kind in _CLASSES:
        bpy.utils.register_class(kind)
    simulate.register()
    review_registration.register()
    _commands.append(bpy.utils.register_cli_command("poise", cli.main))


def unregister() -> None:
    simulate.unregister()
    training_monitor.leave()
    while _commands:
        bpy.utils.unregister_cli_command(_commands.pop())
    review_registration.unregister()
    for kind in reversed(_CLASSES):
        bpy.utils.unregister_class(kind)
    properties.unregister()
    kernel.unload()
