"""The Poise tab of the 3D view's sidebar: the first screen, and how the body is driven."""

import math
import textwrap
from typing import Any, ClassVar

import bpy

from ....physics_core.controllers import kind_of
from ....physics_core.storage.presets import muscle_styles
from ...animation import nla
from ...animation.playback import source_playback
from ...job import shows_take
from ...properties.key_holders import assist_holder
from ...properties.to_settings import muscles_of
from ...report import Walked
from ...takes import library
from ..operators.base import active_armature
from ..operators.simulate import POISE_OT_simulate

_LETTER_PIXELS = 6.4
_MARGIN_PIXELS = 75


class Sidebar:
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Poise"


class SubPanel(Sidebar):
    bl_parent_id = "POISE_PT_main"
    bl_options: ClassVar[set[str]] = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return active_armature(context) is not None


class POISE_PT_main(Sidebar, bpy.types.Panel):
    bl_label = "Poise"

    def draw(self, context: Any) -> None:
        layout, armature, run = self.layout, active_armature(context), POISE_OT_simulate.running
        if armature is None:
            paragraph(layout, context, "Select the character's armature.", "INFO")
            layout.operator("poise.add_demo", icon="OUTLINER_OB_ARMATURE")
        else:
            _draw_settings(form(layout), armature)
            button = layout.row()
            button.scale_y = 1.5
            button.operator("poise.simulate", icon="PLAY")
        if run:
            # Not in the button's place: Blender misdraws a bar that vanishes under the pointer.
            row, share = layout.row(align=True), run.worker.progress
            row.progress(factor=share, text=f"{share:.0%}   Esc cancels")
            row.operator("poise.cancel", text="", icon="X")
        if armature and armature.poise.result.take_action:
            _draw_result(layout, context, armature)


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


class POISE_PT_control(SubPanel, bpy.types.Panel):
    bl_label = "Control"
    bl_parent_id = "POISE_PT_setup"

    def draw(self, context: Any) -> None:
        layout, settings = form(self.layout), active_armature(context).poise
        layout.prop(settings, "controller")
        layout.column(heading="Capture").prop(settings, "repair", text="Repair")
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


def form(layout: Any) -> Any:
    """A column with names on the left and values on the right."""
    column = layout.column()
    column.use_property_split, column.use_property_decorate = True, False
    return column


def named_row(layout: Any, name: str) -> Any:
    """The right-hand side of a row that lines up with those of a `form`."""
    split = layout.split(factor=0.4)
    left, right = split.row(), split.row(align=True)
    left.alignment = "RIGHT"
    left.label(text=name)
    right.use_property_split = False
    return right


def override_row(
    layout: Any, name: str, settings: Any, switch: str, value: str, inferred: str
) -> None:
    """What was inferred, until a tick replaces it with a field."""
    row = named_row(layout, name)
    row.prop(settings, switch, text="")
    if getattr(settings, switch):
        row.prop(settings, value, text="")
    else:
        row.label(text=inferred)


def figure(layout: Any, name: str, value: str) -> None:
    named_row(layout, name).label(text=value)


def paragraph(layout: Any, context: Any, text: str, icon: str) -> None:
    """Blender's labels do not wrap."""
    pixels = context.region.width / context.preferences.system.ui_scale - _MARGIN_PIXELS
    column = layout.column(align=True)
    column.scale_y = 0.8
    for line in textwrap.wrap(text, max(12, math.floor(pixels / _LETTER_PIXELS))):
        column.label(text=line, icon=icon)
        icon = "BLANK1"


def _draw_settings(layout: Any, armature: Any) -> None:
    settings, playing = armature.poise, source_playback(armature, None).action
    layout.prop(settings, "controller")
    layout.prop(settings, "action", placeholder=playing.name if playing else "As it plays")
    _draw_motion(layout, settings)
    layout.column(heading="Range").prop(settings, "use_range", text="Limit")
    if settings.use_range:
        frames = layout.column(align=True)
        frames.prop(settings, "frame_start")
        frames.prop(settings, "frame_end")
    layout.prop(settings, "muscles")
    if kind_of(settings.controller).takes_assist:
        layout.prop(assist_holder(armature).poise, "assist", slider=True)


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


def _draw_result(layout: Any, context: Any, armature: Any) -> None:
    result, box = armature.poise.result, layout.box()
    switch = box.row(align=True)
    for text, take in (("Source", False), ("Take", True)):
        switch.operator("poise.show", text=text, depress=shows_take(armature) == take).take = take
    if strip := nla.physics_strip(armature):
        dial = form(box)
        dial.use_property_decorate = True
        dial.prop(strip, "influence", text="Physics", slider=True)
    figures = box.column(align=True)
    report = library.report_of(result.take_action)
    if report and report.walk:
        _draw_walked(figures, report.walk)
    elif report and report.policy:
        figure(figures, "Policy", report.policy.file)
        figure(figures, "Error", f"{result.pose_error_mm:.0f} mm")
    else:
        figure(figures, "Error", f"{result.pose_error_mm:.0f} mm")
        figure(figures, "Assist", f"{result.assist_mean:.1%} of weight")
        figure(figures, "Peak", f"{result.assist_peak:.0%} of weight")
    if result.recovery_steps:
        figure(
            figures, "Recovery", f"{result.recovery_steps} step{'s' * (result.recovery_steps > 1)}"
        )
    if result.fell:
        named_row(figures, "Fall").label(text=f"Frame {result.fall_frame}", icon="ERROR")
    else:
        figure(figures, "Fall", "None")
    faults = [found.text for found in report.diagnosis] if report else []
    aids = [aid.text for aid in report.aids] if report else []
    if report and report.get_ups:
        figure(figures, "Gets Up", f"Frame {report.get_ups[0]}")
    if report and report.off_mark:
        figure(figures, "Off Mark", f"{report.off_mark.distance_m * 100:.0f} cm")
    if report and report.settled_frames:
        figure(figures, "Settles", f"Until frame {report.frame_end}")
    if report and report.resumed_at is not None:
        figure(figures, "Reused", f"Up to frame {report.resumed_at}")
    for fault in faults:
        paragraph(box, context, fault, "ERROR")
    for notice in (*aids, *result.notices.splitlines()):
        if notice not in faults:
            paragraph(box, context, notice, "INFO")
    if library.missing_furniture(armature):
        box.operator("poise.add_furniture", icon="MESH_CUBE")


def _draw_walked(layout: Any, walk: Walked) -> None:
    figure(layout, "Went", f"{walk.distance_m:.1f} m, {walk.steps} steps")
    for name, gap_m in (("Off Curve", walk.off_path_m), ("Off Mark", walk.off_mark_m)):
        if gap_m is not None:
            figure(layout, name, f"{gap_m * 100:.0f} cm")
