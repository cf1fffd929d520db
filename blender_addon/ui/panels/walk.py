"""Sub-panels for the SIMBICON controller: where it walks, and its gait."""

from typing import Any, ClassVar

import bpy

from ....physics_core.controllers import kind_of
from ....physics_core.gait_files import preset_gait
from ....physics_core.walk import GaitState, GaitStyle, dials
from ...properties.key_holders import walk_holder
from ...properties.kinds import label_of, ref_in
from ...properties.walk import CUSTOM_GAIT
from ..operators.base import active_armature
from .layout import SubPanel, form, named_row, paragraph, remove_button, target_field


class POISE_PT_walk(SubPanel, bpy.types.Panel):
    bl_label = "Walk"
    bl_options: ClassVar[set[str]] = set()

    @classmethod
    def poll(cls, context: Any) -> bool:
        armature = active_armature(context)
        return armature is not None and not kind_of(armature.poise.controller).plays_clip

    def draw(self, context: Any) -> None:
        layout, armature = form(self.layout), active_armature(context)
        walk = armature.poise.walk
        layout.prop(walk, "gait")
        _draw_keyable(named_row(layout, "Speed (m/s)"), armature, "speed_m_s")
        draw_steering(layout, armature, {"curve": "Straight on", "mark": "No stop"})
        layout.prop(walk, "watch_step")


class POISE_PT_gait(SubPanel, bpy.types.Panel):
    bl_label = "Edit Gait"
    bl_parent_id = "POISE_PT_walk"

    def draw(self, context: Any) -> None:
        layout, walk = self.layout, active_armature(context).poise.walk
        gait = walk.custom
        editing = walk.gait == CUSTOM_GAIT and gait.state_count
        if not editing:
            layout.operator("poise.copy_gait", text="Edit a Copy", icon="DUPLICATE")
        elif gait.copied_from:
            text = f"Revert to {label_of(gait.copied_from)}"
            layout.operator("poise.copy_gait", text=text, icon="LOOP_BACK")
        files = layout.row(align=True)
        files.operator("poise.load_gait", text="Load", icon="IMPORT")
        files.operator("poise.save_gait", text="Save", icon="EXPORT")
        if not editing:
            if gait.state_count:
                paragraph(layout, context, "A copy replaces your Custom gait.", "INFO")
            return
        fields = form(layout)
        for name in ("label", "method", "backward"):
            fields.prop(gait, name)
        _draw_dials(layout, gait, GaitStyle, gait.method)
        layout.label(text="States of one step:")
        row = layout.row()
        row.template_list("POISE_UL_states", "", gait, "states", gait, "active_state", rows=3)
        buttons = row.column(align=True)
        buttons.operator("poise.add_state", text="", icon="ADD")
        buttons.operator("poise.remove_state", text="", icon="REMOVE")
        state = gait.states[min(gait.active_state, gait.state_count - 1)]
        layout.prop(state, "until_contact")
        _draw_dials(layout, state, GaitState, gait.method)


class POISE_UL_states(bpy.types.UIList):
    def draw_item(
        self, context: Any, layout: Any, gait: Any, state: Any, icon: int, owner: Any, active: str
    ) -> None:
        layout.prop(state, "label", text="", emboss=False)
        ending = layout.row()
        ending.alignment = "RIGHT"
        ending.label(text="contact" if state.until_contact else f"{state.seconds:.2f} s")

    def draw_filter(self, context: Any, layout: Any) -> None:
        """The order is the gait's, so there is nothing to sort by."""

    def filter_items(self, context: Any, gait: Any, name: str) -> tuple[list[int], list[int]]:
        used = (at < gait.state_count for at in range(len(gait.states)))
        return [self.bitflag_filter_item * shown for shown in used], []


def draw_steering(layout: Any, armature: Any, guides: dict[str, str]) -> None:
    """The heading, and the fields that replace it, each with what it says while empty."""
    walk, heading = armature.poise.walk, layout.column()
    heading.active = all(getattr(walk, field) is None for field in guides)
    _draw_keyable(named_row(heading, "Heading"), armature, "heading_rad")
    for field, hint in guides.items():
        row = named_row(layout, label_of(field))
        target_field(row, walk, field, hint, text="")
        if ref_in(walk, field) is None:
            row.operator(f"poise.add_{field}", text="", icon="ADD")
        elif getattr(walk, field) is None:
            remove_button(row, armature, field)


def _draw_keyable(row: Any, armature: Any, name: str) -> None:
    walk = armature.poise.walk
    if (holder := walk_holder(armature, name)) != walk:
        row.prop(holder, name, text="")
        row.prop_decorator(holder, name)
        return
    if name == "speed_m_s":
        row.prop(walk, "use_speed", text="")
    if name == "speed_m_s" and not walk.use_speed:
        gait = walk.custom if walk.gait == CUSTOM_GAIT else preset_gait(walk.gait)
        row.label(text=f"{gait.speed_m_s:.2f}")
    else:
        row.prop(walk, name, text="")
    row.operator("poise.key_walk", text="", icon="KEYFRAME").name = name


def _draw_dials(layout: Any, group: Any, kind: type, method: str) -> None:
    column = layout.column(align=True)
    for name, dial in dials(kind).items():
        if method in dial.methods:
            column.prop(group, name)
