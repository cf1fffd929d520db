# mypy: disable-error-code="valid-type"
"""The ragdoll editor's buttons."""

from typing import Any, ClassVar

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy_extras.io_utils import ExportHelper, ImportHelper

from ... import ragdoll_editing as editing
from ...host.typed_paths import typed_path
from ...ragdoll_view import close_view, open_view, redraw_views
from .base import ArmatureEdit


class _Button(ArmatureEdit):
    apply: Any
    """Takes the active armature."""

    def edit(self, context: Any, armature: Any) -> None:
        self.apply(armature)
        redraw_views()


class POISE_OT_edit_ragdoll(_Button, bpy.types.Operator):
    bl_idname = "poise.edit_ragdoll"
    bl_label = "Edit Ragdoll"
    bl_options: ClassVar[set[str]] = {"INTERNAL"}
    show: BoolProperty(default=True, options={"SKIP_SAVE"})

    @classmethod
    def description(cls, context: Any, options: Any) -> str:
        shown = "Fit the ragdoll to the rig, its skin and its motion as they are now, and show it"
        return shown if options.show else "Hide the ragdoll; its edits are still used"

    def apply(self, armature: Any) -> None:
        (open_view if self.show else close_view)(armature)


class POISE_OT_set_chain(_Button, bpy.types.Operator):
    bl_idname = "poise.set_chain"
    bl_label = "Set Chain"
    bone: StringProperty(description="The active bone if empty", options={"SKIP_SAVE"})
    driven: BoolProperty(options={"SKIP_SAVE"})

    @classmethod
    def description(cls, context: Any, options: Any) -> str:
        how = "following their own animation" if options.driven else "dangling"
        return f"Simulate {options.bone or 'the active bone'} and all that hang from it, {how}"

    def apply(self, armature: Any) -> None:
        active = armature.data.bones.active
        editing.set_chain(armature, self.bone or (active.name if active else ""), self.driven)


class POISE_OT_remove_chain(_Button, bpy.types.Operator):
    """Stop simulating this chain"""

    bl_idname = "poise.remove_chain"
    bl_label = "Remove Chain"
    bone: StringProperty()

    def apply(self, armature: Any) -> None:
        editing.remove_chain(armature, self.bone)


class POISE_OT_mirror_ragdoll(_Button, bpy.types.Operator):
    """Give one side the other side's edits, chains and chosen bones"""

    bl_idname = "poise.mirror_ragdoll"
    bl_label = "Mirror Ragdoll"
    side: EnumProperty(items=(("L", "Left to Right", ""), ("R", "Right to Left", "")))

    def apply(self, armature: Any) -> None:
        editing.mirror(armature, self.side)


class POISE_OT_reset_ragdoll(_Button, bpy.types.Operator):
    bl_idname = "poise.reset_ragdoll"
    bl_label = "Reset Ragdoll"
    body: StringProperty(description="Everything if empty", options={"SKIP_SAVE"})

    @classmethod
    def description(cls, context: Any, options: Any) -> str:
        return "Let this body follow the fit" if options.body else "Remove every edit and chain"

    def apply(self, armature: Any) -> None:
        if self.body:
            editing.reset_body(armature, self.body)
        else:
            editing.reset(armature)


class POISE_OT_save_ragdoll(_Button, bpy.types.Operator, ExportHelper):
    """Save the bone map, the edits and the chains, for another rig of this family"""

    bl_idname = "poise.save_ragdoll"
    bl_label = "Save Ragdoll Preset"
    bl_options: ClassVar[set[str]] = {"INTERNAL"}
    filename_ext = ".json"
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def apply(self, armature: Any) -> None:
        path = typed_path(bpy.path.abspath(self.filepath))
        editing.save_preset(armature, path, self.options.is_invoke)


class POISE_OT_load_ragdoll(_Button, bpy.types.Operator, ImportHelper):
    """Replace the bone map, the edits and the chains with a preset's"""

    bl_idname = "poise.load_ragdoll"
    bl_label = "Load Ragdoll Preset"
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})

    def apply(self, armature: Any) -> None:
        if missing := editing.load_preset(armature, typed_path(bpy.path.abspath(self.filepath))):
            self.report({"WARNING"}, f"Left out, as this rig lacks them: {', '.join(missing)}")
