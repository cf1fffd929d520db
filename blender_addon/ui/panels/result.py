"""What the current take did: a sentence, what went wrong with a button to mend it, and figures."""

from typing import Any

import bpy

from ...advice import label_of
from ...animation import nla
from ...job import shows_take
from ...report import Report, Walked
from ...takes import library
from ..operators.base import active_armature
from .layout import SubPanel, figure, form, named_row, paragraph

_NO_ASSIST = 0.0005


def draw_result(layout: Any, context: Any, armature: Any) -> None:
    result, box = armature.poise.result, layout.box()
    switch = box.row(align=True)
    for text, take in (("Source", False), ("Take", True)):
        switch.operator("poise.show", text=text, depress=shows_take(armature) == take).take = take
    if strip := nla.physics_strip(armature):
        dial = form(box)
        dial.use_property_decorate = True
        dial.prop(strip, "influence", text="Physics", slider=True)
    report = library.report_of(result.take_action)
    if report:
        paragraph(box, context, sentence(report))
    for index, found in enumerate(report.diagnosis if report else ()):
        paragraph(box, context, found.text, "ERROR")
        buttons = box.column(align=True)
        for choice, remedy in enumerate(found.remedies):
            button = buttons.operator("poise.take_advice", text=label_of(remedy), icon="CHECKMARK")
            button.diagnosis, button.remedy = index, choice
    faults = [found.text for found in report.diagnosis] if report else []
    aids = [aid.text for aid in report.aids] if report else []
    for notice in (*aids, *result.notices.splitlines()):
        if notice not in faults:
            paragraph(box, context, notice, "INFO")
    if library.missing_furniture(armature):
        box.operator("poise.add_furniture", icon="MESH_CUBE")


def sentence(report: Report) -> str:
    steps = len(report.recovery_steps)
    if report.fell_at is not None:
        story = f"falls on frame {report.fell_at}"
        story += f" and gets up on frame {report.get_ups[0]}" if report.get_ups else ""
    elif steps:
        story = f"takes {steps} step{'s' * (steps > 1)} to keep its balance"
    elif report.hits:
        story = "keeps its balance without an extra step"
    elif report.walk:
        story = f"goes {report.walk.distance_m:.1f} m in {report.walk.steps} steps"
    else:
        story = f"follows the clip within {report.pose_error_mm:.0f} mm"
    if report.off_mark:
        story += f", {report.off_mark.distance_m * 100:.0f} cm from its mark"
    share = report.assist.mean
    if share == report.assist.mean_torque == 0:
        return f"It {story}, with no assist."
    amount = "under 0.1%" if share < _NO_ASSIST else f"{share:.1%}"
    return f"It {story}, with assist of {amount} of its weight."


class POISE_PT_figures(SubPanel, bpy.types.Panel):
    bl_label = "Figures"
    bl_parent_id = "POISE_PT_review"

    def draw(self, context: Any) -> None:
        result, layout = active_armature(context).poise.result, self.layout.column(align=True)
        if not result.take_action:
            paragraph(layout, context, "Simulate to see a take's figures.", "INFO")
            return
        report = library.report_of(result.take_action)
        _draw_tracking(layout, result, report)
        if steps := result.recovery_steps:
            figure(layout, "Recovery", f"{steps} step{'s' * (steps > 1)}")
        if result.fell:
            named_row(layout, "Fall").label(text=f"Frame {result.fall_frame}", icon="ERROR")
        if report and report.get_ups:
            figure(layout, "Gets Up", f"Frame {report.get_ups[0]}")
        if report and report.settled_frames:
            figure(layout, "Settles", f"Until frame {report.frame_end}")
        if report and report.resumed_at is not None:
            figure(layout, "Reused", f"Up to frame {report.resumed_at}")


def _draw_tracking(layout: Any, result: Any, report: Report | None) -> None:
    if report and report.walk:
        _draw_walked(layout, report.walk)
        return
    figure(layout, "Error", f"{result.pose_error_mm:.0f} mm")
    if report and report.policy:
        figure(layout, "Policy", report.policy.file)
    else:
        figure(layout, "Assist", f"{result.assist_mean:.1%} of weight")
        figure(layout, "Peak", f"{result.assist_peak:.0%} of weight")


def _draw_walked(layout: Any, walk: Walked) -> None:
    figure(layout, "Went", f"{walk.distance_m:.1f} m, {walk.steps} steps")
    for name, gap_m in (("Off Curve", walk.off_path_m), ("Off Mark", walk.off_mark_m)):
        if gap_m is not None:
            figure(layout, name, f"{gap_m * 100:.0f} cm")
