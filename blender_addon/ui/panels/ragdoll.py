"""The sub-panel in which the ragdoll is edited."""

from typing import Any

import bpy

from ....physics_core.errors import InputError
from ....physics_core.fitting.body_edits import AXES, BodyEdit
from ...properties.kinds import label_of
from ...ragdoll_editing import body_edit, edits_of
from ...ragdoll_view import View, view_of
from ..operators.base import active_armature
from .layout import SubPanel, figure, form, named_row, paragraph

_KINDS = {False: "Passive", True: "Driven"}


class POISE_PT_ragdoll(SubPanel, bpy.types.Panel):
    bl_label = "Ragdoll"
    bl_parent_id = "POISE_PT_setup"

    def draw(self, context: Any) -> None:
        layout, armature = self.layout, active_armature(context)
        view = view_of(armature)
        is_open, top = view is not None, layout.row(align=True)
        top.operator("poise.edit_ragdoll", depress=is_open).show = not is_open
        if is_open:
            top.operator("poise.edit_ragdoll", text="", icon="FILE_REFRESH")
        if isinstance(view, View):
            _draw_body(form(layout), armature, view, context.scene.poise_body)
        elif view:
            paragraph(layout, context, view, "ERROR")
        try:
            _draw_chains(layout, armature, is_open)
        except InputError as fault:
            if not is_open:
                paragraph(layout, context, str(fault), "ERROR")
        if is_open:
            sides = named_row(layout, "Mirror")
            for side, text in (("L", "L to R"), ("R", "R to L")):
                sides.operator("poise.mirror_ragdoll", text=text).side = side
        files = layout.row(align=True)
        files.operator("poise.load_ragdoll", text="Load")
        files.operator("poise.save_ragdoll", text="Save")
        reset = files.row(align=True)
        reset.enabled = bool(armature.poise_ragdoll)
        reset.operator("poise.reset_ragdoll", text="Reset")


def _draw_body(layout: Any, armature: Any, view: View, fields: Any) -> None:
    body = view.ragdoll.bodies[view.active_body(armature)]
    row = named_row(layout, "Body")
    row.prop(fields, "body", text="")
    reset = row.row(align=True)
    reset.enabled = body_edit(armature, body.name) != BodyEdit(body.name)
    reset.operator("poise.reset_ragdoll", text="", icon="LOOP_BACK").body = body.name
    shape = layout.column(align=True)
    shape.prop(fields, "radius_m")
    shape.prop(fields, "length_m")
    layout.prop(fields, "shift_m")
    layout.prop(fields, "mass_kg")
    figure(layout, "Total", f"{view.ragdoll.mass_kg:.1f} kg")
    if body.parent >= 0:
        limits = layout.column(align=True)
        for axis in AXES:
            ends = named_row(limits, label_of(axis))
            for end in (0, 1):
                ends.prop(fields, axis, text="", index=end)
        layout.prop(fields, "strength", slider=True)


def _draw_chains(layout: Any, armature: Any, is_open: bool) -> None:
    edits, column = edits_of(armature), layout.column(align=True)
    if edits.bodies and not is_open:
        figure(column, "Edited", f"{len(edits.bodies)} bod{'ies' if edits.bodies[1:] else 'y'}")
    for chain in edits.chains:
        row = named_row(column, chain.bone)
        button = row.operator("poise.set_chain", text=_KINDS[chain.driven], icon="ARROW_LEFTRIGHT")
        button.bone, button.driven = chain.bone, not chain.driven
        row.operator("poise.remove_chain", text="", icon="TRASH").bone = chain.bone
    if is_open:
        row = named_row(layout, "Add Chain")
        for driven, text in _KINDS.items():
            row.operator("poise.set_chain", text=text).driven = driven
