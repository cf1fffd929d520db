# mypy: disable-error-code="valid-type"
"""The add-on's preferences. They hold the Python to run, so that no .blend can name a program."""

from typing import Any

import bpy
from bpy.props import StringProperty

from ...physics_core.training.worker import HOW_TO_INSTALL

_ADDON = __name__.rsplit(".", 3)[0]  # As an extension it is bl_ext.REPOSITORY.poise.


class PoisePreferences(bpy.types.AddonPreferences):
    bl_idname = _ADDON
    python: StringProperty(
        name="Python for Training",
        description="A Python that has Poise's learn extra, or the folder of its environment",
        subtype="FILE_PATH",
    )

    def draw(self, context: Any) -> None:
        self.layout.prop(self, "python", placeholder="Blender's own")
        column = self.layout.column(align=True)
        column.label(text="Only training needs it. In a clone of Poise, run", icon="INFO")
        column.label(text=f"{HOW_TO_INSTALL}, and choose that Python here.", icon="BLANK1")


def preferences() -> Any:
    """None if Poise was registered by a script, and so is not among the enabled add-ons."""
    addon = bpy.context.preferences.addons.get(_ADDON)
    return addon.preferences if addon else None


def preferred_python() -> str | None:
    saved = preferences()
    return saved.python if saved else None
