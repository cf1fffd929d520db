# mypy: disable-error-code="valid-type"
"""The buttons of the list of takes."""

from typing import Any

import bpy
from bpy.props import StringProperty

from ...pipeline.finishing import show_take
from ...ragdoll_view import redraw_views
from ...takes import library
from ...takes.markers import update_markers
from .base import ArmatureEdit, active_armature


class _TakeOperator(ArmatureEdit):
    take: StringProperty(name="Take", description="The name of the take's action")
    apply: Any
    """Takes the active armature and its take."""

    def edit(self, context: Any, armature: Any) -> None:
        self.apply(armature, library.named(armature, self.take))
        update_markers(context.scene)
        redraw_views()


class POISE_OT_show_take(_TakeOperator, bpy.types.Operator):
    """Play this take, with all that was simulated together with it"""

    bl_idname = "poise.show_take"
    bl_label = "Show Take"

    def apply(self, armature: Any, take: Any) -> None:
        show_take(armature, take)


class POISE_OT_compare_take(_TakeOperator, bpy.types.Operator):
    """Show this take as a ghost, beside whatever plays"""

    bl_idname = "poise.compare_take"
    bl_label = "Compare Take"

    def apply(self, armature: Any, take: Any) -> None:
        library.compare(armature, None if library.compared(armature) == take else take)


class POISE_OT_keep_take(_TakeOperator, bpy.types.Operator):
    """Protect this take from Delete Unkept"""

    bl_idname = "poise.keep_take"
    bl_label = "Keep Take"

    def apply(self, armature: Any, take: Any) -> None:
        library.keep(armature, take, not library.is_kept(take))


class POISE_OT_delete_take(_TakeOperator, bpy.types.Operator):
    """Delete this take, and those of the characters and props that were simulated with it"""

    bl_idname = "poise.delete_take"
    bl_label = "Delete Take"

    def apply(self, armature: Any, take: Any) -> None:
        library.delete(armature, take)


class POISE_OT_delete_unkept(ArmatureEdit, bpy.types.Operator):
    """Delete this armature's takes, except the current one and those kept, edited or in use"""

    bl_idname = "poise.delete_unkept"
    bl_label = "Delete Unkept"

    def invoke(self, context: Any, event: Any) -> set[str]:
        count = len(library.spare_takes(active_armature(context)))
        title = f"Delete {count} take{'s' * (count != 1)}?"
        return context.window_manager.invoke_confirm(
            self, event, title=title, confirm_text="Delete"
        )

    def edit(self, context: Any, armature: Any) -> None:
        for take in library.spare_takes(armature):
            library.delete(armature, take)
        if left := [f'"{take.name}"' for take in library.unkept_takes(armature)]:
            self.report({"INFO"}, f"Left, as they may be edited or in use: {', '.join(left)}")
        redraw_views()
