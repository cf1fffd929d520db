# mypy: disable-error-code="valid-type"
"""`Object.poise.result`: the figures of the take that is current, for the panel and scripts."""

from typing import Any

import bpy

from ...physics_core.skeleton import ROLES
from ..report import Report
from .kinds import (
    PROPERTIES_FORMAT,
    BoolProperty,
    CollectionProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
    choice,
)


class PoiseContact(bpy.types.PropertyGroup):
    foot: choice("Foot", "Which foot", ("foot.L", "foot.R"))
    frame_start: IntProperty(name="Start", default=1)
    frame_end: IntProperty(name="End", default=1)
    planted: BoolProperty(name="Planted", description="The foot is on the floor", default=True)


class PoiseBone(bpy.types.PropertyGroup):
    role: choice("Role", "The part of the body", ROLES)
    bone: StringProperty(name="Bone", description="The bone that plays this role")


class PoiseResult(bpy.types.PropertyGroup):
    """The last bake. There is none while `take_action` is empty."""

    source_action: PointerProperty(name="Source", type=bpy.types.Action)
    take_action: PointerProperty(name="Take", type=bpy.types.Action)
    frame_start: IntProperty()
    frame_end: IntProperty()
    pose_error_mm: FloatProperty()
    assist_mean: FloatProperty()
    assist_peak: FloatProperty()
    fell: BoolProperty()
    fall_frame: IntProperty()
    recovery_steps: IntProperty()
    mass_kg: FloatProperty()
    leg_m: FloatProperty()
    metres_per_unit: FloatProperty()
    floor_z: FloatProperty()
    time_scale: FloatProperty(default=1)
    travel_m_s: FloatVectorProperty()
    contacts: CollectionProperty(type=PoiseContact)
    bones: CollectionProperty(type=PoiseBone)
    notices: StringProperty(description="One notice a line")


def store_result(armature: Any, report: Report, source_action: Any, take_action: Any) -> None:
    armature.poise.format = PROPERTIES_FORMAT  # A default is not saved until it is set.
    result, inferred = armature.poise.result, report.inferred
    result.source_action, result.take_action = source_action, take_action
    result.frame_start, result.frame_end = report.frame_start, report.frame_end
    result.pose_error_mm = report.pose_error_mm
    result.assist_mean, result.assist_peak = report.assist.mean, report.assist.peak
    result.fell, result.fall_frame = report.fell_at is not None, report.fell_at or 0
    result.recovery_steps = len(report.recovery_steps)
    result.mass_kg, result.leg_m = report.mass_kg, inferred.leg_m
    result.metres_per_unit, result.floor_z = inferred.metres_per_unit, inferred.floor_z
    result.travel_m_s, result.time_scale = inferred.travel_m_s, inferred.time_scale
    result.notices = "\n".join(report.notices)
    result.contacts.clear()
    for span in inferred.contacts:
        row = result.contacts.add()
        row.name = f"{span.foot} {span.frame_start}"  # An override saves its rows by name.
        row.foot, row.frame_start, row.frame_end = span.foot, span.frame_start, span.frame_end
    result.bones.clear()
    for role, bone in report.bones.items():
        if role in ROLES:  # An extra body is named after its bone, so there is none to choose.
            row = result.bones.add()
            row.name, row.role, row.bone = role, role, bone
