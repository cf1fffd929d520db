# mypy: disable-error-code="valid-type"
"""`Object.poise`: an armature's settings and its last result, saved in the .blend."""

from typing import Any

import bpy

from ..physics_core.directing import FALLS, REGIONS
from ..physics_core.errors import InputError
from ..physics_core.presets import muscle_styles
from ..physics_core.ragdoll import HUMAN_LEG_M, HUMAN_MASS_KG
from ..physics_core.shot import CONTROLLERS, EFFORTS, RESUMES, MuscleStyle
from ..physics_core.skeleton import ROLES
from . import properties_directing as directing
from .cast import cast_of
from .keying import stamp_assist_keys
from .property_kinds import (
    KEYABLE,
    BoolProperty,
    CollectionProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
    choice,
    ref_in,
    ref_to,
    region_property,
    target,
)
from .report import Report
from .settings import LEG_RANGE_M, MASS_RANGE_KG, TIME_SCALE_RANGE, ContactSpan, Ref, Settings
from .targets import problems

PROPERTIES_FORMAT = 2
"""Format 2 added directing. Its defaults bake a file of format 1 as before."""
CUSTOM_MUSCLES = "custom"
_ANIMATED = "Leave this region as the clip has it"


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
    use_range: BoolProperty(
        name="Range", description="Read and bake only these frames of the motion"
    )
    frame_start: IntProperty(name="Start", default=1)
    frame_end: IntProperty(name="End", default=250)
    muscles: choice("Muscles", "How firmly joints hold", (*muscle_styles(), CUSTOM_MUSCLES))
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
        options=KEYABLE,
    )
    controller: choice("Controller", "What drives the joints", CONTROLLERS)
    effort: choice("Effort", "How hard to try", EFFORTS)
    seed: IntProperty(name="Seed", description="Picks among the takes of final effort", min=0)
    resume: choice("Resume", "What to do after a stagger", RESUMES)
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

    sway: FloatProperty(
        name="Sway",
        description="How much the sense of balance wanders: 0 is sober and 1 is drunk",
        min=0,
        soft_max=1,
    )
    pushes: CollectionProperty(type=directing.PoisePush)
    pins: CollectionProperty(type=directing.PoisePin)
    others: CollectionProperty(type=directing.PoiseCharacter)
    controls: target("controls", "Controls", "Holds the keys of strength, balance and assist")
    controls_name: StringProperty()
    animated_spine: BoolProperty(name="Spine", description=_ANIMATED)
    animated_head: BoolProperty(name="Head", description=_ANIMATED)
    animated_arm_l: BoolProperty(name="Left Arm", description=_ANIMATED)
    animated_arm_r: BoolProperty(name="Right Arm", description=_ANIMATED)
    animated_leg_l: BoolProperty(name="Left Leg", description=_ANIMATED)
    animated_leg_r: BoolProperty(name="Right Leg", description=_ANIMATED)
    fall: choice("Fall", "What it does once its balance is lost", FALLS)
    get_ups: CollectionProperty(type=directing.PoiseGetUp)
    lie_s: FloatProperty(
        name="Lie (s)",
        description="How long it lies still before it gets up",
        default=Settings.lie_s,
        min=0,
        soft_max=5,
    )
    use_span: BoolProperty(
        name="Simulate Only Part",
        description="Bake the whole motion, but keep the source before and after these frames",
    )
    span_start: IntProperty(name="From", description="Physics takes over here", default=1)
    span_end: IntProperty(name="To", description="The source is back by here", default=250)
    blend_s: FloatProperty(
        name="Blend Out (s)",
        description="How long before the part's end the take starts to become the source again",
        default=Settings.blend_s,
        min=0,
        soft_max=2,
    )
    loop: BoolProperty(name="Loop", description="Make the take end as it starts")
    in_place: BoolProperty(
        name="Keep in Place",
        description="Bake a cycle that walks on the spot without the travel it was simulated with",
        default=True,
    )
    time_scale: FloatProperty(
        name="Time Scale",
        description="Physical seconds in each second of the timeline; below 1 is slow motion",
        default=1,
        min=TIME_SCALE_RANGE[0],
        max=TIME_SCALE_RANGE[1],
        soft_max=2,
    )
    scenery: target("scenery", "Scenery", "What the character can touch", bpy.types.Collection)
    scenery_name: StringProperty()
    endless_floor: BoolProperty(
        name="Endless Floor",
        description="A level floor under the clip's feet, or under the scenery it starts on",
        default=True,
    )
    # These two are off, or a wind that was set up for hair would change an existing shot.
    use_scene_gravity: BoolProperty(
        name="Scene Gravity", description="Use the scene's gravity instead of Earth's"
    )
    use_fields: BoolProperty(
        name="Force Fields",
        description="Let the scene's force fields act; their Strength is newtons on an adult",
    )


_CLASSES = (*directing.CLASSES, PoiseContact, PoiseBone, PoiseResult, PoiseSettings)
_ON_OBJECTS = {
    "poise": PoiseSettings,
    "poise_keys": directing.PoiseKeys,
    "poise_solid": directing.PoiseSolid,
}


def is_registered() -> bool:
    return hasattr(bpy.types.Object, "poise")


def register() -> None:
    if not is_registered():
        for group in _CLASSES:
            bpy.utils.register_class(group)
        for name, kind in _ON_OBJECTS.items():
            setattr(bpy.types.Object, name, PointerProperty(type=kind))
        bpy.app.handlers.save_pre.append(_keep_overrides)


def unregister() -> None:
    if PoiseSettings.is_registered:
        bpy.app.handlers.save_pre.remove(_keep_overrides)
        for name in _ON_OBJECTS:
            delattr(bpy.types.Object, name)
        for group in reversed(_CLASSES):
            bpy.utils.unregister_class(group)


@bpy.app.handlers.persistent
def _keep_overrides(*_: Any) -> None:
    """Blender 5.0 loses an override's whole group if the linked object has never had one."""
    for local in bpy.data.objects:
        override = local.override_library
        if local.library or override is None or override.reference is None:
            continue
        for name in filter(local.is_property_set, _ON_OBJECTS):
            getattr(override.reference, name)  # Reading it creates it.
            for whole in [p for p in override.properties if p.rna_path == name]:
                override.properties.remove(whole)


def muscles_of(saved: Any) -> MuscleStyle:
    custom = MuscleStyle(saved.stiffness, saved.damping_ratio, saved.sway)
    return muscle_styles().get(saved.muscles, custom)


def settings_of(armature: Any) -> Settings:
    """The settings saved on an armature."""
    saved = armature.poise
    if saved.format > PROPERTIES_FORMAT:
        raise InputError(f'"{armature.name}" was set up by a newer Poise; update the add-on.')
    # Those that it lists itself are included even if they are gone, so that they get named.
    others: list[Ref | None] = [
        ref_to(member) for member in cast_of(armature) if member != armature
    ]
    others += [ref_in(row, "armature") for row in saved.others if row.enabled]
    return Settings(
        action=saved.action.name if saved.action else None,
        frames=(saved.frame_start, saved.frame_end) if saved.use_range else None,
        controller=saved.controller,
        muscles=muscles_of(saved),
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
        bones=tuple((row.role, row.bone) for row in saved.bones if row.bone),
        arrows=tuple(row.setting() for row in saved.pushes if row.enabled),
        pins=tuple(row.setting() for row in saved.pins if row.enabled),
        controls=ref_in(saved, "controls"),
        use_assist_keys=True,
        animated=tuple(r for r in REGIONS if getattr(saved, region_property("animated", r))),
        fall=saved.fall,
        get_ups=tuple(filter(None, (ref_in(row, "action") for row in saved.get_ups))),
        lie_s=saved.lie_s,
        loop=saved.loop,
        in_place=saved.in_place,
        others=tuple(dict.fromkeys(filter(None, others))),
        span=(saved.span_start, saved.span_end) if saved.use_span else None,
        blend_s=saved.blend_s,
        time_scale=saved.time_scale,
        scenery=ref_in(saved, "scenery"),
        endless_floor=saved.endless_floor,
        use_scene_gravity=saved.use_scene_gravity,
        use_fields=saved.use_fields,
    )


def saved_problems(armature: Any) -> list[str]:
    """What would stop this armature's cast from being simulated, as far as a glance can tell."""
    cast = cast_of(armature)
    sentences: list[str] = []
    for member in cast:
        whose = "" if member == armature else f"{member.name}: "
        try:
            found = list(problems(member, settings_of(member), leads=member == cast[0]))
        except InputError as fault:
            found = [str(fault)]
        sentences += (whose + sentence for sentence in found)
    return sentences


def store_result(armature: Any, report: Report, source_action: Any, take_action: Any) -> None:
    armature.poise.format = PROPERTIES_FORMAT  # A default is not saved until it is set.
    stamp_assist_keys(armature, take_action)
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
