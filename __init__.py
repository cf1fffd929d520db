"""Poise: physically balanced character animation for Blender.

Blender calls `register` and `unregister`. They import late because the worker process and the
core import this package too, and have no `bpy`.
"""


def register() -> None:
    from .blender_addon.ui.registration import register

    register()


def unregister() -> None:
    from .blender_addon.ui.registration import unregister

    unregister()
