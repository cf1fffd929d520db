# mypy: disable-error-code="valid-type"
"""`Object.poise`: an armature's settings, saved in the .blend."""

from typing import Any

import bpy

from ...physics_core.controllers import CONTROLLERS
from ...physics_core.directing import FALLS
from ...physics_core.ragdoll import HUMAN_LEG_M, HUMAN_MASS_KG
from ...physics_core.shot import EFFORTS, RESUMES, MuscleStyle
from ...physics_core.storage.presets import muscle_styles
from ..settings import (
    LEG_RANGE_M,
    MASS_RANGE_KG,
    OUTPUTS,
    REDUCE_RANGE_MM,
    TIME_SCALE_RANGE,
    Settings,
)
from . import directing, policy_path, ragdoll
from . import walk as walk_properties
from .control_rig import PoiseControls
from .kinds import (
    KEYABLE,
    PROPERTIES_FORMAT,
    BoolProperty,
    CollectionProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
    choice,
    file_property,
    target,
)
from .result import PoiseBone, PoiseContact, PoiseResult
from .training import PoiseTraining

CUSTOM_MUSCLES = "custom"
_ANIMATED = "Leave this region as the clip has it"


def _use_time_scale(saved: Any, used: bool) -> None:
    if not used:
        saved.property_unset("time_scale")
    elif not saved.use_time_scale:
        saved.time_scale = saved.result.time_scale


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
    controller: choice("Controller", "What drives the joints", tuple(CONTROLLERS))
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
    keep_closed: BoolProperty(
        name="Keep Cycles Closed",
        description="A cycle that nothing disturbs ends as it starts, as its source does",
        default=True,
    )
    use_time_scale: BoolProperty(
        name="Set Time Scale",
        description="Replace the inferred time scale",
        get=lambda saved: saved.is_property_set("time_scale"),
        set=_use_time_scale,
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
    auto_scenery: BoolProperty(
        name="Automatic",
        description="Colliders are solid, and so are rendered meshes while no scenery is chosen",
        default=True,
    )
    endless_floor: BoolProperty(
        name="Endless Floor",
        description="A level floor under the clip's feet, or under the scenery it starts on",
        default=True,
    )
    use_scene_gravity: BoolProperty(
        name="Scene Gravity", description="Use the scene's gravity, and not Earth's", default=True
    )
    # Off, since a wind that was made for cloth would fell a character.
    use_fields: BoolProperty(
        name="Force Fields",
        description="Let the scene's force fields act; their Strength is newtons on an adult",
    )
    output: choice("Output", "What the next bake makes", OUTPUTS)
    use_reduce: BoolProperty(
        name="Reduce Keys", description="Let the next bake keep only the keys that it needs"
    )
    reduce_mm: FloatProperty(
        name="Within (mm)",
        description="How far removing keys may move any joint or bone tip",
        default=2,
        min=REDUCE_RANGE_MM[0],
        max=REDUCE_RANGE_MM[1],
        soft_max=20,
    )
    walk: PointerProperty(type=walk_properties.PoiseWalk)
    policy: file_property("Policy", "A trained policy's file, or \"demo\" for the demo character's")
    training: PointerProperty(type=PoiseTraining)


_CLASSES = (
    PoiseControls, *directing.CLASSES, *walk_properties.CLASSES, PoiseContact, PoiseBone,
    PoiseResult, PoiseTraining, PoiseSettings,
)  # fmt: skip
_ON_OBJECTS = {
    "poise": PoiseSettings,
    "poise_keys": directing.PoiseKeys,
    "poise_solid": directing.PoiseSolid,
    "poise_controls": PoiseControls,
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
        ragdoll.register()
        policy_path.register()


def unregister() -> None:
    if PoiseSettings.is_registered:
        policy_path.unregister()
        ragdoll.unregister()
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
