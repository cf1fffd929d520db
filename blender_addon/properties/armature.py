# mypy: disable-error-code="valid-type"
"""`Object.poise`: an armature's settings, saved in the .blend."""

from typing import Any

import bpy

from ...physics_core.shot import MuscleStyle
from ...physics_core.storage.presets import muscle_styles
from ..settings import Settings
from . import directing, policy_path, ragdoll
from . import walk as walk_properties
from .control_rig import PoiseControls
from .kinds import (
    KEYABLE,
    PROPERTIES_FORMAT,
    BoolProperty,
    CollectionProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
    choice,
    file_property,
    property_for,
    target,
    with_settings,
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


def _settles(saved: Any) -> bool:
    given = saved.is_property_set("settle")
    return bool(saved.settle if given else not (saved.use_range or saved.use_span))


@with_settings(MuscleStyle)
@with_settings(
    Settings,
    assist={"options": KEYABLE},
    settle={"default": True},
    floor_z={"unit": "LENGTH"},
    use_time_scale={
        "get": lambda saved: saved.is_property_set("time_scale"),
        "set": _use_time_scale,
    },
)
class PoiseSettings(bpy.types.PropertyGroup):
    format: IntProperty(default=PROPERTIES_FORMAT, options={"HIDDEN"})
    action: PointerProperty(
        name="Action",
        description="The motion to simulate; when empty, whatever the armature plays",
        type=bpy.types.Action,
    )
    motion_file: file_property("Motion", "A file whose clip is to be put on this character")
    motion_armature: PointerProperty(
        name="Motion",
        description="Another armature, whose motion is to be put on this character",
        type=bpy.types.Object,
        poll=lambda saved, other: other.type == "ARMATURE" and other != saved.id_data,
    )
    motion_clip: StringProperty(
        name="Clip", description="Which of the file's clips, or a pattern such as Walk*"
    )
    use_range: BoolProperty(
        name="Range", description="Read and bake only these frames of the motion"
    )
    frame_start: IntProperty(name="Start", default=1)
    frame_end: IntProperty(name="End", default=250)
    muscles: choice("Muscles", "How firmly joints hold", (*muscle_styles(), CUSTOM_MUSCLES))
    contacts: CollectionProperty(type=PoiseContact)
    bones: CollectionProperty(type=PoiseBone)
    result: PointerProperty(type=PoiseResult)

    auto_update: BoolProperty(
        name="Auto Update", description="Simulate again whenever a hit or a setting is changed"
    )
    pushes: CollectionProperty(type=directing.PoisePush)
    hits: CollectionProperty(type=directing.PoiseHit)
    mark: target("mark", "Mark", "Where a stagger ends, or a fall comes to rest")
    mark_name: StringProperty()
    pins: CollectionProperty(type=directing.PoisePin)
    others: CollectionProperty(type=directing.PoiseCharacter)
    controls: target("controls", "Controls", "Holds the character's keyed settings")
    controls_name: StringProperty()
    animated_spine: BoolProperty(name="Spine", description=_ANIMATED)
    animated_head: BoolProperty(name="Head", description=_ANIMATED)
    animated_arm_l: BoolProperty(name="Left Arm", description=_ANIMATED)
    animated_arm_r: BoolProperty(name="Right Arm", description=_ANIMATED)
    animated_leg_l: BoolProperty(name="Left Leg", description=_ANIMATED)
    animated_leg_r: BoolProperty(name="Right Leg", description=_ANIMATED)
    get_ups: CollectionProperty(type=directing.PoiseGetUp)
    use_span: BoolProperty(
        name="Simulate Only Part",
        description="Bake the whole motion, but keep the source before and after these frames",
    )
    settles: property_for(
        Settings,
        "settle",
        default=True,
        get=_settles,
        set=lambda saved, value: setattr(saved, "settle", value),
    )
    """What the panel shows: `settle` once that is set, and until then what the range implies."""
    span_start: IntProperty(name="From", description="Physics takes over here", default=1)
    span_end: IntProperty(name="To", description="The source is back by here", default=250)
    scenery: target("scenery", "Scenery", "What the character can touch", bpy.types.Collection)
    scenery_name: StringProperty()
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
