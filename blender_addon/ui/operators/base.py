"""What the buttons share: finding the active character, and reporting bad input."""

from typing import Any, ClassVar

import bpy

from ....physics_core.errors import InputError
from ...ragdoll_view import redraw_views
from ...scene.cast import character_of

_EDITING = {"BLOCKING", "MACRO", "UNDO", "UNDO_GROUPED"}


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
    redraw_views("UI")


def edits_under_way() -> set[str]:
    """The modal operators that may be holding on to the scene's data."""
    return {
        operator.bl_idname
        for window in bpy.context.window_manager.windows
        for operator in window.modal_operators
        if operator.bl_options & _EDITING
    }
