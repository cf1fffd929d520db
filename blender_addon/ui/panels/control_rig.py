"""The sub-panel that says which of a control rig's controls a take is keyed on."""

from typing import Any

import bpy

from ...properties.control_rig import CONTROL_FIELDS
from ..operators.base import active_armature
from .layout import SubPanel, form, paragraph


class POISE_PT_controls(SubPanel, bpy.types.Panel):
    bl_label = "Control Rig"
    bl_parent_id = "POISE_PT_setup"

    def draw(self, context: Any) -> None:
        layout, armature = form(self.layout), active_armature(context)
        layout.row().prop(armature.poise_controls, "limbs", expand=True)
        paragraph(layout, context, "Simulate finds the controls you leave open.", "INFO")
        column = layout.column(align=True)
        for field in CONTROL_FIELDS.values():
            column.prop_search(armature.poise_controls, field, armature.data, "bones")
