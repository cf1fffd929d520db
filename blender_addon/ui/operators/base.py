"""What the buttons share: finding the active character, and reporting bad input."""

from typing import Any, ClassVar

import bpy

from ....physics_core.errors import InputError
from ...scene.cast import character_of


def active_armature(context: Any) -> Any:
    """The active armature, or the one whose arrow, pin, controls or scenery is active; or None."""
    return character_of(context.view_layer.objects.active)


class ArmatureEdit:
    """A button that calls its `edit` on the active armature, and reports bad input."""

    bl_options: ClassVar[set[str]] = {"UNDO", "INTERNAL"}
    report: Any
    edit: Any

    @classmethod
    def poll(cls, context: Any) -> bool:
        return active_armature(context) is not None

    def execute(self, context: Any) -> set[str]:
        try:
            self.edit(context, active_armature(context))
        except InputError as fault:
            return refuse(self, str(fault))
        return {"FINISHED"}


def refuse(operator: Any, sentence: str) -> set[str]:
    operator.report({"ERROR"}, sentence)
    return {"CANCELLED"}


def redraw_panels() -> None:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions:
                if (area.type, region.type) == ("VIEW_3D", "UI"):
                    region.tag_redraw()
