"""Sub-panels for judging a take: the list of takes, the overlays and the step response."""

import math
from functools import lru_cache
from typing import Any

import bpy
import bpy.utils.previews

from ....physics_core.controllers import kind_of
from ....physics_core.diagnosis.findings import spoken
from ....physics_core.diagnosis.step_response import LONGEST_S, STEP_RAD, step_response
from ....physics_core.shot import MuscleStyle
from ...properties.to_settings import muscles_of
from ...report import Report
from ...takes import library, lineup
from ...takes.overlay_data import Recording, recording_of
from ..operators.base import active_armature
from . import response_plot
from .layout import SubPanel, figure, form, paragraph
from .main import draw_muscles

_SWITCHES = ("shapes", "ghost", "centre", "support", "contacts", "assist", "blows", "furniture")
_UNIT_PIXELS, _MARGIN_PIXELS = 20, 60
_MOST_PLOT_UNITS = 11
_pictures: list[Any] = []


class POISE_PT_takes(SubPanel, bpy.types.Panel):
    bl_label = "Takes"
    bl_parent_id = "POISE_PT_review"

    def draw(self, context: Any) -> None:
        layout, armature = self.layout, active_armature(context)
        if not (listed := library.takes_of(armature)):
            paragraph(layout, context, "Each Simulate adds a take here.", "INFO")
            return
        if lineup.lined_up(armature):
            layout.prop(context.scene.poise_view, "lineup")
        column = layout.column(align=True)
        for take in reversed(listed):
            _draw_take(column.box().column(align=True), armature, take)
        row = layout.row()
        row.enabled = any(not library.is_kept(t) and t != library.current(armature) for t in listed)
        row.operator("poise.delete_unkept", icon="TRASH")


class POISE_PT_overlays(SubPanel, bpy.types.Panel):
    bl_label = "Overlays"
    bl_parent_id = "POISE_PT_review"

    def draw(self, context: Any) -> None:
        layout, view = self.layout, context.scene.poise_view
        column = layout.column(align=True)
        for name in _SWITCHES:
            column.prop(view, name)
        layout.prop(view, "markers")
        if (take := library.showing(active_armature(context))) is None:
            paragraph(layout, context, "They appear while a take shows.", "INFO")
        elif recording_of(take) is None:
            paragraph(layout, context, "This take has no overlays; simulate again.", "INFO")
        elif not context.space_data.overlay.show_overlays:
            paragraph(layout, context, "Turn on the viewport's Show Overlays.", "INFO")


class POISE_PT_response(SubPanel, bpy.types.Panel):
    bl_label = "Step Response"
    bl_parent_id = "POISE_PT_review"

    def draw(self, context: Any) -> None:
        layout, armature = self.layout, active_armature(context)
        settings, recording = armature.poise, recording_of(library.current(armature))
        body = recording and selected_body(armature, recording)
        joint = tuple(recording.joints[body - 1].tolist()) if recording and body else ()
        name = spoken(recording.bodies[body]).capitalize() if recording and body else "Any joint"
        question = (muscles_of(settings), settings.controller, *joint)
        response = _response(*question)

        layout.label(text=f"{name}, {math.degrees(STEP_RAD):.0f}° step", icon="BONE_DATA")
        width = context.region.width / context.preferences.system.ui_scale - _MARGIN_PIXELS
        units = min(width / _UNIT_PIXELS, _MOST_PLOT_UNITS)
        layout.template_icon(icon_value=_icon(*question), scale=units)
        axis = layout.row()
        axis.alignment = "CENTER"
        axis.label(text=f"0 to {response_plot.span_s(response):g} s")
        figures, settling_s = layout.column(align=True), response.settling_s
        figure(figures, "Overshoot", f"{response.overshoot:.0%}")
        figure(figures, "Settles", f"{settling_s:.2f} s" if settling_s else f"Over {LONGEST_S:g} s")
        draw_muscles(form(layout), settings)
        if response.capped:
            paragraph(layout, context, f"Its cap of {joint[1]:.0f} N·m slows it.", "INFO")
        if not joint:
            hint = "In Pose Mode, select any bone but the hips."
            paragraph(layout, context, hint if recording else "Simulate to see each joint.", "INFO")
        elif kind_of(settings.controller).tracks and name.endswith(("thigh", "shin", "foot")):
            paragraph(layout, context, "The legs answer more to balance than to this.", "INFO")


def selected_body(armature: Any, recording: Recording) -> int | None:
    """The body that carries the active bone. Body 0, the pelvis, has no joint."""
    active = armature.data.bones.active
    line = [bone.name for bone in (active, *active.parent_recursive)] if active else []
    return next((recording.bones.index(name) for name in line if name in recording.bones), None)


def free_pictures() -> None:
    _icon.cache_clear()
    while _pictures:
        bpy.utils.previews.remove(_pictures.pop())


_response = lru_cache(maxsize=8)(step_response)


@lru_cache(maxsize=1)
def _icon(style: MuscleStyle, controller: str, *joint: float) -> int:
    """Repaints the one picture that there is."""
    if not _pictures:
        _pictures.append(bpy.utils.previews.new())
        _pictures[0].new("response").image_size = (response_plot.PIXELS,) * 2
    picture = _pictures[0]["response"]
    pixels = response_plot.plot(_response(style, controller, *joint))
    picture.image_pixels_float.foreach_set(pixels.ravel())
    return int(picture.icon_id)


def _draw_take(layout: Any, armature: Any, take: Any) -> None:
    def button(row: Any, operator: str, icon: str) -> None:
        row.operator(f"poise.{operator}", text="", icon=icon, emboss=False).take = take.name

    top = layout.row(align=True)
    button(top, "show_take", "RADIOBUT_ON" if library.showing(armature) == take else "RADIOBUT_OFF")
    top.prop(take, "name", text="")
    if report := library.report_of(take):
        ghosted = library.compared(armature) == take
        button(top, "compare_take", "GHOST_ENABLED" if ghosted else "GHOST_DISABLED")
    button(top, "keep_take", "SOLO_ON" if library.is_kept(take) else "SOLO_OFF")
    button(top, "delete_take", "X")
    below = layout.row()
    below.active = False
    below.label(text=_key_figures(report) if report else "No figures were saved")


def _key_figures(report: Report) -> str:
    steps = len(report.recovery_steps)
    figures = [f"{report.pose_error_mm:.0f} mm", f"assist {report.assist.mean:.0%}"]
    if report.walk:
        figures = [report.walk.gait, f"{report.walk.distance_m:.1f} m"]
    if report.seed:
        figures.insert(0, f"seed {report.seed}")
    if report.fell_at is not None:
        figures.append(f"falls on {report.fell_at}")
    elif steps:
        figures.append(f"{steps} step{'s' * (steps > 1)}")
    return ", ".join(figures)
