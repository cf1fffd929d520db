"""Sub-panels for what happens to one character: hits, pushes, keys, pins and falls."""

from typing import Any, ClassVar

import bpy

from ....physics_core.controllers import kind_of
from ....physics_core.directing import BEHAVIOURS, REGIONS
from ...properties import saved_problems
from ...properties.key_holders import assist_holder, intensity_holder
from ...properties.kinds import ref_in, region_property
from ...scene.cast import in_scene
from ..operators.base import active_armature
from .blows import draw_hit, draw_push
from .layout import (
    SubPanel,
    body_fields,
    card,
    form,
    named_row,
    object_button,
    override_row,
    paragraph,
    remove_button,
    target_field,
)

_VARIATIONS = 4


class POISE_PT_problems(SubPanel, bpy.types.Panel):
    """Always open, right under Simulate, but only there while something would stop a bake."""

    bl_label = "Problems"
    bl_options: ClassVar[set[str]] = {"HIDE_HEADER"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        armature = active_armature(context)
        return armature is not None and bool(saved_problems(armature))

    def draw(self, context: Any) -> None:
        box = self.layout.box()
        box.alert = True
        for sentence in saved_problems(active_armature(context)):
            paragraph(box, context, sentence, "ERROR")


class POISE_PT_hits(SubPanel, bpy.types.Panel):
    bl_label = "Hits"
    bl_parent_id = "POISE_PT_direct"

    def draw(self, context: Any) -> None:
        armature = active_armature(context)
        self.layout.operator_menu_enum("poise.add_hit", "kind", text="Add by Kind", icon="ADD")
        for index in range(len(armature.poise.hits)):
            draw_hit(self.layout, armature, index)


class POISE_PT_pushes(SubPanel, bpy.types.Panel):
    bl_label = "Pushes"
    bl_parent_id = "POISE_PT_direct"

    def draw(self, context: Any) -> None:
        armature = active_armature(context)
        self.layout.operator("poise.add_push", icon="ADD")
        for index in range(len(armature.poise.pushes)):
            draw_push(self.layout, armature, index)


class POISE_PT_outcome(SubPanel, bpy.types.Panel):
    bl_label = "Outcome"
    bl_parent_id = "POISE_PT_direct"

    def draw(self, context: Any) -> None:
        layout, armature = form(self.layout), active_armature(context)
        saved, kind = armature.poise, kind_of(armature.poise.controller)
        layout.active = kind.balances
        if kind.tracks:
            _draw_mark(layout, armature)
        row, holder = named_row(layout, "Intensity"), intensity_holder(armature)
        row.prop(holder, "intensity", text="", slider=True)
        if holder == saved:
            row.operator("poise.key_intensity", text="", icon="KEYFRAME")
        else:
            row.prop_decorator(holder, "intensity")
        layout.prop(saved, "seed")
        button = layout.operator("poise.simulate", text="Make Variations", icon="DUPLICATE")
        button.variations = _VARIATIONS


class POISE_PT_behaviours(SubPanel, bpy.types.Panel):
    bl_label = "Behaviours"
    bl_parent_id = "POISE_PT_direct"

    def draw(self, context: Any) -> None:
        controls = active_armature(context).poise.controls
        if not in_scene(controls):
            self.layout.operator("poise.add_controls", icon="ADD")
            return
        weights = self.layout.column(align=True)
        for name in BEHAVIOURS:
            _keyable(weights, controls.poise_keys, name)


class POISE_PT_strength(SubPanel, bpy.types.Panel):
    bl_label = "Strength and Balance"
    bl_parent_id = "POISE_PT_direct"

    def draw(self, context: Any) -> None:
        layout, armature = self.layout, active_armature(context)
        saved = armature.poise
        if ref_in(saved, "controls") is None:
            layout.operator("poise.add_controls", icon="ADD")
        else:
            top = layout.row(align=True)
            object_button(top, saved, "controls")
            remove_button(top, armature, "controls")
        if in_scene(saved.controls):
            _draw_keys(layout, armature)
        layout.label(text="Leave as animated:")
        grid = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        for region in REGIONS:
            name = region_property("animated", region)
            if kind_of(saved.controller).plays_clip or "leg" not in region or getattr(saved, name):
                grid.prop(saved, name, toggle=True)


class POISE_PT_falls(SubPanel, bpy.types.Panel):
    bl_label = "Falls"
    bl_parent_id = "POISE_PT_direct"

    def draw(self, context: Any) -> None:
        layout, armature = self.layout, active_armature(context)
        saved = armature.poise
        form(layout).prop(saved, "fall")
        form(layout).prop(saved, "get_up")
        if saved.get_ups or saved.get_up == "auto":
            form(layout).prop(saved, "lie_s")
            if in_scene(saved.controls):
                _keyable(layout, saved.controls.poise_keys, "get_up")
            else:
                layout.operator("poise.add_controls", icon="ADD")
        layout = layout.column()
        layout.active = kind_of(saved.controller).plays_clip
        layout.operator("poise.add_get_up", icon="ADD")
        for index, get_up in enumerate(saved.get_ups):
            row = layout.row(align=True)
            target_field(row, get_up, "action", "Choose a clip", text="")
            remove_button(row, armature, "get_ups", index)


class POISE_PT_pins(SubPanel, bpy.types.Panel):
    bl_label = "Pins"
    bl_parent_id = "POISE_PT_direct"

    def draw(self, context: Any) -> None:
        armature = active_armature(context)
        self.layout.operator("poise.add_pin", icon="ADD")
        for index, pin in enumerate(armature.poise.pins):
            fields = card(self.layout, armature, "pins", index, "handle")
            body_fields(fields, pin, armature, "Part")
            target_field(fields, pin, "target", "Object")
            if pin.target and pin.target.type == "ARMATURE":
                body_fields(fields, pin, pin.target, "Its Part", "target_")
            fields.prop(pin, "elastic")
            if not pin.elastic:
                fields.prop(pin, "snap")
            if pin.handle:
                _keyable(named_row(fields, ""), pin.handle.poise_keys, "held")


def _draw_mark(layout: Any, armature: Any) -> None:
    saved, row = armature.poise, named_row(layout, "Mark")
    target_field(row, saved, "mark", "Anywhere", text="")
    if ref_in(saved, "mark") is None:
        row.operator("poise.add_end_mark", text="", icon="ADD")
        layout.prop(saved, "resume")
        return
    remove_button(row, armature, "end_mark")
    override_row(layout, "By Frame", saved, "use_mark_frame", "mark_frame", "The end")
    layout.prop(saved, "mark_facing")


def _draw_keys(layout: Any, armature: Any) -> None:
    controls = armature.poise.controls
    _keyable(layout, controls.poise_keys, "strength")
    regions = layout.column(align=True)
    for region in REGIONS:
        _keyable(regions, controls.poise_keys, region_property("strength", region))
    _keyable(layout, controls.poise_keys, "balance")
    if not kind_of(armature.poise.controller).takes_assist:
        return
    if assist_holder(armature) == controls:
        _keyable(layout, controls.poise, "assist")
    else:
        layout.operator("poise.key_assist", icon="KEY_HLT")


def _keyable(layout: Any, group: Any, name: str) -> None:
    row = layout.row(align=True)
    row.prop(group, name, slider=True)
    row.prop_decorator(group, name)
