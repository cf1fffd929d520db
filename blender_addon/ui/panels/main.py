"""The Poise tab of the 3D view's sidebar: the first screen, and the set-up of the motion."""

from typing import Any

import bpy

from ....physics_core.controllers import kind_of
from ....physics_core.storage.presets import muscle_styles
from ...animation.playback import source_playback
from ...live.session import Session
from ...properties.key_holders import assist_holder
from ...properties.to_settings import muscles_of
from ..operators.base import active_armature
from ..operators.following import FOLLOWER
from ..operators.live import POISE_OT_live
from ..operators.simulate import POISE_OT_simulate
from .blows import draw_latest, draw_outcome
from .layout import Sidebar, SubPanel, figure, form, paragraph
from .result import draw_result

_TALL = 1.5


class POISE_PT_main(Sidebar, bpy.types.Panel):
    bl_label = "Poise"

    def draw(self, context: Any) -> None:
        layout, armature, run = self.layout, active_armature(context), POISE_OT_simulate.running
        if Session.current:
            _draw_live(layout, context)
            return
        if armature is None:
            paragraph(layout, context, "Select the character's armature.", "INFO")
            layout.operator("poise.add_demo", icon="OUTLINER_OB_ARMATURE")
        else:
            _draw_direction(layout, context, armature)
        if run:
            # Not in the button's place: Blender misdraws a bar that vanishes under the pointer.
            row, share = layout.row(align=True), run.worker.progress
            row.progress(factor=share, text=f"{share:.0%}   Esc cancels")
            row.operator("poise.cancel", text="", icon="X")
        for words in filter(None, (POISE_OT_live.last_words, FOLLOWER.last_words)):
            paragraph(layout, context, words, "ERROR")
        if armature and armature.poise.result.take_action:
            draw_result(layout, context, armature)


def _draw_direction(layout: Any, context: Any, armature: Any) -> None:
    saved, playing = armature.poise, source_playback(armature, None).action
    kind = kind_of(saved.controller)
    if kind.plays_clip:
        hint = playing.name if playing else "As it plays"
        form(layout).prop(saved, "action", text="Clip", placeholder=hint)
    else:
        form(layout).prop(saved, "controller")
    layout.operator("poise.place_hit", icon="ADD")
    draw_latest(layout, context, armature)
    ending = form(layout)
    ending.active = kind.balances
    draw_outcome(ending, saved)
    buttons = layout.row(align=True)
    buttons.scale_y = _TALL
    buttons.operator("poise.simulate", icon="PLAY")
    buttons.operator("poise.live", icon="VIEW_PAN")
    layout.prop(saved, "auto_update")


def _draw_live(layout: Any, context: Any) -> None:
    hint = (
        "Drag the body to pull it, and click or flick it to hit it. Walls and props can be moved."
    )
    paragraph(layout, context, hint)
    buttons = layout.row(align=True)
    buttons.scale_y = _TALL
    buttons.operator("poise.record", icon="REC")
    buttons.operator("poise.leave_live", icon="X")


class Group(SubPanel):
    """Holds only further sub-panels."""

    def draw(self, context: Any) -> None:
        pass


class POISE_PT_direct(Group, bpy.types.Panel):
    bl_label = "Direct"
    bl_order = 1


class POISE_PT_scene(Group, bpy.types.Panel):
    bl_label = "Scene"
    bl_order = 2


class POISE_PT_review(Group, bpy.types.Panel):
    bl_label = "Review"
    bl_order = 3


class POISE_PT_setup(Group, bpy.types.Panel):
    bl_label = "Setup"
    bl_order = 4


class POISE_PT_motion(SubPanel, bpy.types.Panel):
    bl_label = "Motion"
    bl_parent_id = "POISE_PT_setup"

    def draw(self, context: Any) -> None:
        layout, settings = form(self.layout), active_armature(context).poise
        if not kind_of(settings.controller).plays_clip:
            layout.prop(settings, "action")
        _draw_motion(layout, settings)
        layout.column(heading="Range").prop(settings, "use_range", text="Limit")
        if settings.use_range:
            frames = layout.column(align=True)
            frames.prop(settings, "frame_start")
            frames.prop(settings, "frame_end")
        layout.column(heading="Capture").prop(settings, "repair", text="Repair")


class POISE_PT_control(SubPanel, bpy.types.Panel):
    bl_label = "Control"
    bl_parent_id = "POISE_PT_setup"

    def draw(self, context: Any) -> None:
        layout, settings = form(self.layout), active_armature(context).poise
        layout.prop(settings, "controller")
        if kind_of(settings.controller).takes_assist:
            layout.prop(assist_holder(settings.id_data).poise, "assist", slider=True)
        trying = layout.column()
        trying.active = kind_of(settings.controller).searchable
        trying.prop(settings, "effort")


class POISE_PT_muscles(SubPanel, bpy.types.Panel):
    bl_label = "Muscles"
    bl_parent_id = "POISE_PT_setup"

    def draw(self, context: Any) -> None:
        layout, settings = form(self.layout), active_armature(context).poise
        draw_muscles(layout, settings)
        if settings.muscles not in muscle_styles():
            layout.prop(settings, "sway")
        elif sway := muscles_of(settings).sway:
            figure(layout, "Sway", f"{sway:g}")


def draw_muscles(layout: Any, settings: Any) -> None:
    layout.prop(settings, "muscles", text="Preset")
    if style := muscle_styles().get(settings.muscles):
        figure(layout, "Stiffness", f"{style.stiffness:g}")
        figure(layout, "Damping", f"{style.damping_ratio:g}")
    else:
        layout.prop(settings, "stiffness")
        layout.prop(settings, "damping_ratio", text="Damping")


def _draw_motion(layout: Any, settings: Any) -> None:
    column = layout.column(align=True)
    if not settings.motion_armature:
        column.prop(settings, "motion_file", placeholder="From a file")
    if settings.motion_file:
        column.prop(settings, "motion_clip", placeholder="As it plays")
    else:
        label = "Motion" if settings.motion_armature else " "
        column.prop(settings, "motion_armature", text=label, placeholder="From an armature")
    if settings.motion_file or settings.motion_armature:
        layout.operator("poise.retarget", icon="CON_ACTION")
