"""What a control rig's take is keyed on, as saved in a .blend, and its sub-panel."""

from typing import Any

import bpy

from ..physics_core.errors import require
from ..physics_core.skeleton import ROLES
from .property_kinds import EnumProperty, IntProperty, PointerProperty, StringProperty, label_of

CONTROLS_FORMAT = 1
_FIELDS = {role: role.replace(".", "_").lower() for role in ROLES}


def _stamp(group: Any, _: Any) -> None:
    group.format = max(group.format, CONTROLS_FORMAT)


class PoiseControls(bpy.types.PropertyGroup):
    __annotations__ = {
        "format": IntProperty(),
        "limbs": EnumProperty(
            name="Limbs",
            description="Which of a control rig's arm and leg controls get the keys",
            items=(
                ("fk", "FK", "Key each segment's rotation, and switch the limbs to FK", 0),
                ("ik", "IK", "Key feet, hands and poles, and switch the limbs to IK", 1),
            ),
            update=_stamp,
        ),
        **{
            field: StringProperty(
                name=label_of(role),
                description="The bone that moves this part; leave it empty to have it found",
                update=_stamp,
            )
            for role, field in _FIELDS.items()
        },
    }


def saved_controls(armature: Any) -> tuple[str, tuple[tuple[str, str], ...]]:
    """`Settings.limbs` and `Settings.control_bones`."""
    saved = armature.poise_controls
    require(
        saved.format <= CONTROLS_FORMAT,
        f'The controls of "{armature.name}" were set in a newer Poise; update the add-on.',
    )
    chosen = ((role, getattr(saved, field)) for role, field in _FIELDS.items())
    return saved.limbs, tuple((role, bone) for role, bone in chosen if bone)


class POISE_PT_controls(bpy.types.Panel):
    bl_label = "Control Rig"
    bl_space_type, bl_region_type, bl_category = "VIEW_3D", "UI", "Poise"
    bl_parent_id = "POISE_PT_setup"
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012

    def draw(self, context: Any) -> None:
        # These import `saved`, which imports this module.
        from .operators import active_armature
        from .panel import form, paragraph

        layout, armature = form(self.layout), active_armature(context)
        layout.row().prop(armature.poise_controls, "limbs", expand=True)
        paragraph(layout, context, "Simulate finds the controls you leave open.", "INFO")
        column = layout.column(align=True)
        for field in _FIELDS.values():
            column.prop_search(armature.poise_controls, field, armature.data, "bones")


def register() -> None:
    bpy.utils.register_class(PoiseControls)
    bpy.types.Object.poise_controls = PointerProperty(type=PoiseControls)
    bpy.utils.register_class(POISE_PT_controls)


def unregister() -> None:
    bpy.utils.unregister_class(POISE_PT_controls)
    del bpy.types.Object.poise_controls
    bpy.utils.unregister_class(PoiseControls)
