# mypy: disable-error-code="valid-type"
"""`Object.poise`: an armature's settings and its last result, saved in the .blend."""

from functools import partial
from typing import Any

import bpy
from bpy import props

from ..physics_core.errors import InputError
from ..physics_core.presets import muscle_styles
from ..physics_core.ragdoll import HUMAN_LEG_M, HUMAN_MASS_KG
from ..physics_core.shot import CONTROLLERS, EFFORTS, RESUMES, MuscleStyle
from ..physics_core.skeleton import ROLES
from .report import Report
from .settings import LEG_RANGE_M, MASS_RANGE_KG, ContactSpan, Settings

# Characters are usually linked and overridden, where only properties marked so can be edited.
_OVERRIDE = {"LIBRARY_OVERRIDABLE"}
BoolProperty = partial(props.BoolProperty, override=_OVERRIDE)
EnumProperty = partial(props.EnumProperty, override=_OVERRIDE)
FloatProperty = partial(props.FloatProperty, override=_OVERRIDE)
FloatVectorProperty = partial(props.FloatVectorProperty, override=_OVERRIDE)
IntProperty = partial(props.IntProperty, override=_OVERRIDE)
PointerProperty = partial(props.PointerProperty, override=_OVERRIDE)
StringProperty = partial(props.StringProperty, override=_OVERRIDE)
CollectionProperty = partial(props.CollectionProperty, override=_OVERRIDE | {"USE_INSERTION"})

PROPERTIES_FORMAT = 1
CUSTOM_MUSCLES = "custom"
_CHOICES = {
    "tracker": ("Tracker", "Follow the clip and keep balance"),
    "pd": ("Muscles Only", "Follow the clip with no balance and no assist"),
    "passive": ("Limp", "A ragdoll with no muscles"),
    "draft": ("Draft", "One pass"),
    "final": ("Final", "Search where the draft fails"),
    "here": ("From Here", "Go on from where a stagger ends"),
    "path": ("On Path", "Walk back to the clip's path"),
    "foot.L": ("Left Foot", ""),
    "foot.R": ("Right Foot", ""),
}


def _choice(name: str, description: str, options: tuple[str, ...]) -> Any:
    # Blender stores the number, so one derived from the name survives new options.
    items = [
        (option, *_CHOICES.get(option, (option.replace("_", " ").title(), "")), _number(option))
        for option in options
    ]
    return EnumProperty(name=name, description=description, items=items, default=options[0])


def _number(option: str) -> int:
    return int.from_bytes(option.encode(), "big") % 32749


class PoiseContact(bpy.types.PropertyGroup):
    foot: _choice("Foot", "Which foot", ("foot.L", "foot.R"))
    frame_start: IntProperty(name="Start", default=1)
    frame_end: IntProperty(name="End", default=1)
    planted: BoolProperty(name="Planted", description="The foot is on the floor", default=True)


class PoiseBone(bpy.types.PropertyGroup):
    role: _choice("Role", "The part of the body", ROLES)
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
    travel_m_s: FloatVectorProperty()
    contacts: CollectionProperty(type=PoiseContact)
    bones: CollectionProperty(type=PoiseBone)
    notices: StringProperty(description="One notice a line")


class PoiseSettings(bpy.types.PropertyGroup):
    format: IntProperty(default=PROPERTIES_FORMAT, options={"HIDDEN"})
    action: PointerProperty(
        name="Action",
        description="The motion to simulate; when empty, whatever the armature plays",
        type=bpy.types.Action,
    )
    use_range: BoolProperty(name="Range", description="Simulate only part of the motion")
    frame_start: IntProperty(name="Start", default=1)
    frame_end: IntProperty(name="End", default=250)
    muscles: _choice("Muscles", "How firmly joints hold", (*muscle_styles(), CUSTOM_MUSCLES))
    stiffness: FloatProperty(
        name="Stiffness",
        description="N·m/rad for each kg·m² that a joint moves",
        default=MuscleStyle().stiffness,
        min=0,
        soft_max=2000,
    )
    damping_ratio: FloatProperty(
        name="Damping Ratio",
        description="Below 1 a joint overshoots, and above 1 it creeps",
        default=MuscleStyle().damping_ratio,
        min=0,
        soft_max=3,
    )
    assist: FloatProperty(
        name="Assist",
        description="Ceiling of the outside force on the pelvis, in body weights; 0 is none",
        default=1,
        min=0,
        soft_max=2,
    )
    controller: _choice("Controller", "What drives the joints", CONTROLLERS)
    effort: _choice("Effort", "How hard to try", EFFORTS)
    seed: IntProperty(name="Seed", description="Picks among the takes of final effort", min=0)
    resume: _choice("Resume", "What to do after a stagger", RESUMES)
    use_mass: BoolProperty(name="Set Mass", description="Replace the inferred mass")
    mass_kg: FloatProperty(
        name="Mass (kg)", default=HUMAN_MASS_KG, min=MASS_RANGE_KG[0], max=MASS_RANGE_KG[1]
    )
    use_size: BoolProperty(name="Set Size", description="Replace the inferred size")
    leg_m: FloatProperty(
        name="Leg (m)",
        description="The real length of thigh plus shin; an adult's is about 0.85 m",
        default=HUMAN_LEG_M,
        min=LEG_RANGE_M[0],
        max=LEG_RANGE_M[1],
    )
    use_floor: BoolProperty(name="Set Floor", description="Replace the inferred floor")
    floor_z: FloatProperty(name="Floor", description="World height of the floor", unit="LENGTH")
    contacts: CollectionProperty(type=PoiseContact)
    bones: CollectionProperty(type=PoiseBone)
    result: PointerProperty(type=PoiseResult)


_CLASSES = (PoiseContact, PoiseBone, PoiseResult, PoiseSettings)


def is_registered() -> bool:
    return hasattr(bpy.types.Object, "poise")


def register() -> None:
    if not is_registered():
        for group in _CLASSES:
            bpy.utils.register_class(group)
        bpy.types.Object.poise = PointerProperty(type=PoiseSettings)


def unregister() -> None:
    if PoiseSettings.is_registered:
        del bpy.types.Object.poise
        for group in reversed(_CLASSES):
            bpy.utils.unregister_class(group)


def settings_of(armature: Any) -> Settings:
    """The settings saved on an armature."""
    saved = armature.poise
    if saved.format > PROPERTIES_FORMAT:
        raise InputError(f'"{armature.name}" was set up by a newer Poise; update the add-on.')
    custom = MuscleStyle(saved.stiffness, saved.damping_ratio)
    return Settings(
        action=saved.action.name if saved.action else None,
        frames=(saved.frame_start, saved.frame_end) if saved.use_range else None,
        controller=saved.controller,
        muscles=muscle_styles().get(saved.muscles, custom),
        assist=saved.assist,
        effort=saved.effort,
        seed=saved.seed,
        resume=saved.resume,
        mass_kg=saved.mass_kg if saved.use_mass else None,
        leg_m=saved.leg_m if saved.use_size else None,
        floor_z=saved.floor_z if saved.use_floor else None,
        contacts=tuple(
            ContactSpan(span.foot, span.frame_start, span.frame_end, span.planted)
            for span in saved.contacts
        ),
        bones=tuple((choice.role, choice.bone) for choice in saved.bones if choice.bone),
    )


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
    result.travel_m_s = inferred.travel_m_s
    result.notices = "\n".join(report.notices)
    result.contacts.clear()
    for span in inferred.contacts:
        row = result.contacts.add()
        row.name = f"{span.foot} {span.frame_start}"  # An override saves its rows by name.
        row.foot, row.frame_start, row.frame_end = span.foot, span.frame_start, span.frame_end
    result.bones.clear()
    for role, bone in report.bones.items():
        row = result.bones.add()
        row.name, row.role, row.bone = role, role, bone
