"""Sub-panels that show what the last bake inferred, and let the user replace it."""

from typing import Any

import bpy

from ....physics_core.controllers import kind_of
from ....physics_core.skeleton import ROLES
from ...ragdoll_view import View, view_of
from ..operators.base import active_armature
from .layout import SubPanel, form, named_row, override_row, paragraph

_FEET = {"foot.L": "Left", "foot.R": "Right"}


class POISE_PT_body(SubPanel, bpy.types.Panel):
    bl_label = "Size, Mass and Floor"
    bl_parent_id = "POISE_PT_setup"

    def draw(self, context: Any) -> None:
        layout, settings = form(self.layout), active_armature(context).poise
        result = settings.result
        for name, switch, value, inferred in (
            ("Leg (m)", "use_size", "leg_m", f"{result.leg_m:.2f}"),
            ("Mass (kg)", "use_mass", "mass_kg", f"{result.mass_kg:.0f}"),
            ("Floor Z", "use_floor", "floor_z", f"{result.floor_z:.3f}"),
        ):
            shown = inferred if result.take_action else "Automatic"
            override_row(layout, name, settings, switch, value, shown)
        if result.take_action:
            named_row(layout, "One Unit").label(text=f"{result.metres_per_unit:.3g} m")


class POISE_PT_contacts(SubPanel, bpy.types.Panel):
    bl_label = "Foot Contacts"
    bl_parent_id = "POISE_PT_setup"

    def draw(self, context: Any) -> None:
        layout, settings = self.layout, active_armature(context).poise
        layout.active = kind_of(settings.controller).plays_clip
        result, frame = settings.result, context.scene.frame_current
        known = result.take_action and result.frame_start <= frame <= result.frame_end
        column = layout.column(align=True)
        for foot, name in _FEET.items():
            spans = [(s.frame_start, s.frame_end) for s in result.contacts if s.foot == foot]
            span = next((span for span in spans if known and span[0] <= frame <= span[1]), None)
            state = "planted {}–{}".format(*span) if span else "lifted" if known else "automatic"
            row = column.row()
            row.label(text=f"{name}: {state}")
            button = row.operator("poise.set_contact", text="", icon="ADD", emboss=False)
            button.foot = foot
            button.frame_start, button.frame_end = span or (frame, frame + 5)
        for index, contact in enumerate(settings.contacts):
            box = layout.box().column(align=True)
            top, frames = box.row(align=True), box.row(align=True)
            top.prop(contact, "foot", text="")
            top.prop(contact, "planted", toggle=True)
            _remove_button(top, "contacts", index)
            frames.prop(contact, "frame_start")
            frames.prop(contact, "frame_end")


class POISE_PT_bones(SubPanel, bpy.types.Panel):
    bl_label = "Bone Map"
    bl_parent_id = "POISE_PT_setup"

    def draw(self, context: Any) -> None:
        armature = active_armature(context)
        settings = armature.poise
        found = {row.role: row.bone for row in settings.result.bones}
        if isinstance(view := view_of(armature), View):
            found = dict(zip(view.ragdoll.names, view.bones, strict=True))
        chosen = {row.role: index for index, row in enumerate(settings.bones)}
        if not found:
            paragraph(self.layout, context, "Simulate finds the bones you leave open.", "INFO")
        column = self.layout.column(align=True)
        for role in ROLES:
            row = named_row(column, role.replace("_", " ").replace(".", " ").title())
            if role in chosen:
                row.prop_search(
                    settings.bones[chosen[role]], "bone", armature.data, "bones", text=""
                )
                _remove_button(row, "bones", chosen[role])
            else:
                row.label(text=found.get(role, "None" if found else "Automatic"))
                button = row.operator(
                    "poise.choose_bone", text="", icon="GREASEPENCIL", emboss=False
                )
                button.role, button.bone = role, found.get(role, "")


def _remove_button(row: Any, collection: str, index: int) -> None:
    button = row.operator("poise.remove_override", text="", icon="TRASH")
    button.collection, button.index = collection, index
