# mypy: disable-error-code="valid-type"
"""The Walk panel's buttons. Each one only calls a function of `directing`."""

from typing import Any, ClassVar

import bpy
from bpy.props import EnumProperty, StringProperty
from bpy_extras.io_utils import ExportHelper, ImportHelper

from ... import directing, walk_directing
from ...host.typed_paths import typed_path
from .base import ArmatureEdit
from .directing import select_only


class POISE_OT_add_curve(ArmatureEdit, bpy.types.Operator):
    """Add a curve that starts where the character stands. Edit it to steer the walk"""

    bl_idname = "poise.add_curve"
    bl_label = "Add Curve"

    def edit(self, context: Any, armature: Any) -> None:
        select_only(context, directing.add_curve(armature))


class POISE_OT_add_mark(ArmatureEdit, bpy.types.Operator):
    """Add an empty for the character to stop on"""

    bl_idname = "poise.add_mark"
    bl_label = "Add Mark"

    def edit(self, context: Any, armature: Any) -> None:
        select_only(context, directing.add_mark(armature))


class POISE_OT_key_walk(ArmatureEdit, bpy.types.Operator):
    """Key this on the character's controls, on the current frame"""

    bl_idname = "poise.key_walk"
    bl_label = "Key Speed or Heading"
    name: EnumProperty(items=(("speed_m_s", "Speed", ""), ("heading_rad", "Heading", "")))

    def edit(self, context: Any, armature: Any) -> None:
        directing.key(armature, self.name)


class POISE_OT_copy_gait(ArmatureEdit, bpy.types.Operator):
    """Replace the custom gait with a copy of the preset"""

    bl_idname = "poise.copy_gait"
    bl_label = "Copy Gait"

    def edit(self, context: Any, armature: Any) -> None:
        directing.copy_gait(armature)


class POISE_OT_add_state(ArmatureEdit, bpy.types.Operator):
    """Repeat this state"""

    bl_idname = "poise.add_state"
    bl_label = "Add State"

    def edit(self, context: Any, armature: Any) -> None:
        walk_directing.add_state(armature)


class POISE_OT_remove_state(ArmatureEdit, bpy.types.Operator):
    """Remove this state"""

    bl_idname = "poise.remove_state"
    bl_label = "Remove State"

    def edit(self, context: Any, armature: Any) -> None:
        walk_directing.remove_state(armature)


class POISE_OT_save_gait(ArmatureEdit, bpy.types.Operator, ExportHelper):
    """Save the gait as JSON, for other characters and for the command line"""

    bl_idname = "poise.save_gait"
    bl_label = "Save Gait"
    bl_options: ClassVar[set[str]] = {"INTERNAL"}
    filename_ext = ".json"
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def edit(self, context: Any, armature: Any) -> None:
        path = typed_path(bpy.path.abspath(self.filepath))
        # The file browser has warned of any file there. A script has had no warning.
        directing.save_gait(armature, path, overwrite=self.options.is_invoke)


class POISE_OT_load_gait(ArmatureEdit, bpy.types.Operator, ImportHelper):
    """Replace the custom gait with one from a JSON file"""

    bl_idname = "poise.load_gait"
    bl_label = "Load Gait"
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def edit(self, context: Any, armature: Any) -> None:
        directing.load_gait(armature, typed_path(bpy.path.abspath(self.filepath)))
