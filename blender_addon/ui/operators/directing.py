# mypy: disable-error-code="valid-type"
"""The buttons that set up a shot. Each one only calls a function of `directing`."""

from typing import Any, ClassVar

import bpy
from bpy.props import IntProperty, StringProperty

from ....physics_core.skeleton import ROLES
from ... import directing
from ...properties.kinds import choice, hit_choice
from ...samples.demo_character import add_demo_character
from .base import ArmatureEdit, active_armature


class POISE_OT_add_demo(bpy.types.Operator):
    """Add a walking mannequin and an arrow that will shove it, ready to simulate"""

    bl_idname = "poise.add_demo"
    bl_label = "Add Demo Character"
    bl_options: ClassVar[set[str]] = {"UNDO"}

    def execute(self, context: Any) -> set[str]:
        add_demo_character()
        return {"FINISHED"}


class POISE_OT_add_push(ArmatureEdit, bpy.types.Operator):
    """Add an arrow that pushes the character on the current frame. Rotate it to aim"""

    bl_idname = "poise.add_push"
    bl_label = "Add Push"
    bl_options: ClassVar[set[str]] = {"REGISTER", "UNDO"}
    body: choice("Body Part", "Where the push lands", ROLES, "chest")

    def edit(self, context: Any, armature: Any) -> None:
        select_only(context, directing.add_push(armature, self.body).arrow)


class POISE_OT_add_hit(ArmatureEdit, bpy.types.Operator):
    """Add an arrow that hits the character on the current frame. Rotate it to aim"""

    bl_idname = "poise.add_hit"
    bl_label = "Add Hit"
    bl_options: ClassVar[set[str]] = {"REGISTER", "UNDO"}
    kind: hit_choice()

    def edit(self, context: Any, armature: Any) -> None:
        select_only(context, directing.add_hit(armature, self.kind).arrow)


class POISE_OT_add_end_mark(ArmatureEdit, bpy.types.Operator):
    """Add an arrow for where a stagger ends, or a fall comes to rest. Move it there"""

    bl_idname = "poise.add_end_mark"
    bl_label = "Add Mark"

    def edit(self, context: Any, armature: Any) -> None:
        select_only(context, directing.add_end_mark(armature))


class POISE_OT_key_intensity(ArmatureEdit, bpy.types.Operator):
    """Key Intensity on the controls, on the current frame"""

    bl_idname = "poise.key_intensity"
    bl_label = "Key Intensity"

    def edit(self, context: Any, armature: Any) -> None:
        directing.key(armature, "intensity")


class POISE_OT_add_pin(ArmatureEdit, bpy.types.Operator):
    """Hold a body part where it is, from the current frame on"""

    bl_idname = "poise.add_pin"
    bl_label = "Add Pin"
    bl_options: ClassVar[set[str]] = {"REGISTER", "UNDO"}
    body: choice("Body Part", "What is held", ROLES, "hand.R")

    def edit(self, context: Any, armature: Any) -> None:
        pin = directing.add_pin(armature, self.body, start=context.scene.frame_current)
        select_only(context, pin.handle)


class POISE_OT_add_controls(ArmatureEdit, bpy.types.Operator):
    """Add an empty to hold the keys of strength, balance and the like, apart from any take"""

    bl_idname = "poise.add_controls"
    bl_label = "Add Controls"

    def edit(self, context: Any, armature: Any) -> None:
        select_only(context, directing.controls_of(armature))


class POISE_OT_key_assist(ArmatureEdit, bpy.types.Operator):
    """Key Assist on the controls, on the current frame"""

    bl_idname = "poise.key_assist"
    bl_label = "Key Assist"

    def edit(self, context: Any, armature: Any) -> None:
        directing.key(armature, "assist")


class POISE_OT_add_scenery(ArmatureEdit, bpy.types.Operator):
    """Put the objects selected with the armature in the scenery collection, made if need be"""

    bl_idname = "poise.add_scenery"
    bl_label = "Add Selected"

    def edit(self, context: Any, armature: Any) -> None:
        chosen = [o for o in context.selected_objects if o.type != "ARMATURE"]
        directing.add_scenery(armature, chosen)


class POISE_OT_add_character(ArmatureEdit, bpy.types.Operator):
    """Simulate another character with this one: the selected one, or else the nearest"""

    bl_idname = "poise.add_character"
    bl_label = "Add Character"

    def edit(self, context: Any, armature: Any) -> None:
        directing.add_character(armature)


class POISE_OT_add_get_up(ArmatureEdit, bpy.types.Operator):
    """Add a clip to get up with. Of several, the one that starts most as it lies is played"""

    bl_idname = "poise.add_get_up"
    bl_label = "Add Get-Up"

    def edit(self, context: Any, armature: Any) -> None:
        directing.add_get_up(armature)


class POISE_OT_add_furniture(ArmatureEdit, bpy.types.Operator):
    """Turn the seats, steps and ledges that this take inferred into solid objects"""

    bl_idname = "poise.add_furniture"
    bl_label = "Make Furniture Real"

    def edit(self, context: Any, armature: Any) -> None:
        directing.add_furniture(armature)


class POISE_OT_remove(ArmatureEdit, bpy.types.Operator):
    """Remove this from the shot"""

    bl_idname = "poise.remove"
    bl_label = "Remove from Shot"
    owner: StringProperty(description="The armature that holds it; by default, the active one")
    setting: StringProperty(description="The name of a list, or controls, scenery, curve or mark")
    index: IntProperty()

    def edit(self, context: Any, armature: Any) -> None:
        owner = context.scene.objects.get(self.owner, armature)
        directing.remove(owner, self.setting, self.index)
        if active_armature(context) is None:  # Or the panel would empty.
            select_only(context, armature)


class POISE_OT_select(ArmatureEdit, bpy.types.Operator):
    """Select this object, to move it or to see its keys in the timeline"""

    bl_idname = "poise.select"
    bl_label = "Select"
    name: StringProperty()

    def edit(self, context: Any, armature: Any) -> None:
        select_only(context, context.view_layer.objects.get(self.name))


def select_only(context: Any, chosen: Any) -> None:
    context.view_layer.update()
    if chosen is None or context.view_layer.objects.get(chosen.name) != chosen:
        return
    if context.mode == "OBJECT":  # In Pose mode the armature has to stay active.
        for other in context.selected_objects:
            other.select_set(False)
        context.view_layer.objects.active = chosen
    chosen.select_set(True)
