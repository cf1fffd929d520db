"""Sub-panels for what a whole cast shares: scenery, its members, and time."""

from typing import Any

import bpy

from .cast import cast_of, is_scenery
from .operators import active_armature
from .panel import SubPanel, form, paragraph
from .panel_directing import remove_button, target_field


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
        if active.type != "ARMATURE" and is_scenery(active, lead):
            _draw_solid(layout.box(), active)
        elif lead.poise.scenery:
            hint = "Select an object of it to set its friction, or to make it loose."
            paragraph(layout, context, hint, "INFO")
        switches = layout.column(align=True)
        for name in ("endless_floor", "use_fields", "use_scene_gravity"):
            switches.prop(lead.poise, name)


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
        layout.prop(shared, "time_scale")
        plays_clip = own.controller != "simbicon"
        if plays_clip or shared.use_span:
            layout.prop(shared, "use_span")
        if shared.use_span:
            span = layout.column(align=True)
            for name in ("span_start", "span_end", "blend_s"):
                span.prop(shared, name)
            hint = "The take keeps the source before and after. Range, above, cuts it short."
            paragraph(layout, context, hint, "INFO")
        cycle = layout.column(align=True)
        if plays_clip or own.loop:
            cycle.prop(own, "loop")
        if plays_clip:
            cycle.prop(own, "in_place")


def _lead(layout: Any, context: Any) -> Any:
    armature = active_armature(context)
    lead = cast_of(armature)[0]
    if lead != armature:
        layout.label(text=f"Shared with {lead.name}", icon="LINKED")
    return lead


def _draw_solid(box: Any, solid: Any) -> None:
    box.label(text=solid.name, icon="OBJECT_DATA")
    fields, saved = form(box), solid.poise_solid
    for name in ("friction", "bounce", "loose"):
        fields.prop(saved, name)
    if saved.loose:
        fields.prop(saved, "mass_kg")
        fields.prop(saved, "release_frame")


CLASSES = (POISE_PT_scenery, POISE_PT_characters, POISE_PT_time)
