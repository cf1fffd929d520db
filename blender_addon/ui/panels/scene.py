"""Sub-panels for what a whole cast shares: scenery, its members, and time."""

import math
from typing import Any

import bpy

from ....physics_core.controllers import kind_of
from ...report import Inferred
from ...scene.cast import cast_of, is_scenery
from ...scene.solids import is_shaped
from ...takes.library import report_of
from ..operators.base import active_armature
from .layout import SubPanel, figure, form, override_row, paragraph, remove_button, target_field

_MOST_LISTED = 12


class POISE_PT_scenery(SubPanel, bpy.types.Panel):
    bl_label = "Scenery"
    bl_parent_id = "POISE_PT_scene"

    def draw(self, context: Any) -> None:
        layout, active = self.layout, context.view_layer.objects.active
        lead = _lead(layout, context)
        row = layout.row(align=True)
        target_field(row, lead.poise, "scenery", "Collection", text="")
        if lead.poise.scenery is None and lead.poise.scenery_name:
            remove_button(row, lead, "scenery")
        layout.operator("poise.add_scenery", icon="ADD")
        switches = layout.column(align=True)
        for name in ("auto_scenery", "endless_floor", "use_fields", "use_scene_gravity"):
            switches.prop(lead.poise, name)
        switches.prop(active_armature(context).poise, "furnish")
        if report := report_of(lead.poise.result.take_action):
            _draw_used(layout, report.inferred)
        listed = active.type != "ARMATURE" and is_scenery(active, lead)
        if listed or is_shaped(active):
            _draw_solid(layout.box(), active, listed)
        else:
            hint = "Select an object to set whether it is solid, and its friction."
            paragraph(layout, context, hint, "INFO")


class POISE_PT_characters(SubPanel, bpy.types.Panel):
    bl_label = "Characters"
    bl_parent_id = "POISE_PT_scene"

    def draw(self, context: Any) -> None:
        layout, cast = self.layout, cast_of(active_armature(context))
        layout.operator("poise.add_character", icon="ADD")
        for member in cast:
            for index, other in enumerate(member.poise.others):
                row = layout.row(align=True)
                row.prop(other, "enabled", text="")
                target_field(row, other, "armature", "Armature", text="")
                remove_button(row, member, "others", index)
        if len(cast) > 1:
            names = ", ".join(member.name for member in cast)
            hint = f"Simulated together: {names}. The first sets the frames and the scale."
            paragraph(layout, context, hint, "INFO")


class POISE_PT_time(SubPanel, bpy.types.Panel):
    bl_label = "Time"
    bl_parent_id = "POISE_PT_scene"

    def draw(self, context: Any) -> None:
        layout = self.layout
        shared, own = _lead(layout, context).poise, active_armature(context).poise
        inferred = f"{shared.result.time_scale:.3g}" if shared.result.take_action else "Automatic"
        override_row(layout, "Time Scale", shared, "use_time_scale", "time_scale", inferred)
        plays_clip = kind_of(own.controller).plays_clip
        if plays_clip or shared.use_span:
            layout.prop(shared, "use_span")
        if shared.use_span:
            span = layout.column(align=True)
            for name in ("span_start", "span_end", "blend_s"):
                span.prop(shared, name)
            hint = "The take keeps the source before and after. Range, under Setup, cuts it short."
            paragraph(layout, context, hint, "INFO")
        layout.prop(shared, "use_live")
        if shared.use_live:
            layout.prop(shared, "live_until")
        ending = layout.column(align=True)
        ending.prop(shared, "settles")
        if plays_clip or own.trim:
            ending.prop(own, "trim")
        cycle = layout.column(align=True)
        if plays_clip or own.loop:
            cycle.prop(own, "loop")
        if plays_clip:
            cycle.prop(own, "keep_closed")
            cycle.prop(own, "in_place")


def _lead(layout: Any, context: Any) -> Any:
    armature = active_armature(context)
    lead = cast_of(armature)[0]
    if lead != armature:
        layout.label(text=f"Shared with {lead.name}", icon="LINKED")
    return lead


def _draw_used(layout: Any, inferred: Inferred) -> None:
    """What the current take met."""
    column = layout.column(align=True)
    figure(column, "Gravity", f"{math.hypot(*inferred.gravity_m_s2):.3g} m/s²")
    names = list(inferred.scenery) or ["Only the floor"]
    if len(names) > _MOST_LISTED:
        names[_MOST_LISTED - 1 :] = [f"and {len(names) - _MOST_LISTED + 1} more"]
    for row, name in enumerate(names):
        figure(column, "" if row else "Solid", name)


def _draw_solid(box: Any, solid: Any, listed: bool) -> None:
    box.label(text=solid.name, icon="OBJECT_DATA")
    fields, saved = form(box), solid.poise_solid
    for name in ("solid", "friction", "bounce", *["loose"] * listed):
        fields.prop(saved, name)
    if listed and saved.loose:
        fields.prop(saved, "mass_kg")
        fields.prop(saved, "release_frame")
