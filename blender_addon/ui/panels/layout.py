"""What the panels are built from."""

import math
import textwrap
from typing import Any, ClassVar

import bpy

from ...properties.directing import OTHER_BONE
from ...properties.kinds import ref_in
from ...scene.cast import in_scene
from ..operators.base import active_armature

_LETTER_PIXELS = 6.4
_MARGIN_PIXELS, _ICON_PIXELS = 55, 20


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


def paragraph(layout: Any, context: Any, text: str, icon: str = "NONE") -> None:
    """Blender's labels do not wrap."""
    pixels = context.region.width / context.preferences.system.ui_scale - _MARGIN_PIXELS
    pixels -= _ICON_PIXELS * (icon != "NONE")
    column = layout.column(align=True)
    column.scale_y = 0.8
    for line in textwrap.wrap(text, max(12, math.floor(pixels / _LETTER_PIXELS))):
        column.label(text=line, icon=icon)
        icon = "NONE" if icon == "NONE" else "BLANK1"


def body_fields(layout: Any, row: Any, armature: Any, text: str, prefix: str = "") -> None:
    layout.prop(row, f"{prefix}body", text=text)
    if getattr(row, f"{prefix}body") == OTHER_BONE:
        layout.prop_search(row, f"{prefix}bone", armature.data, "bones")


def target_field(layout: Any, group: Any, field: str, hint: str, **options: str) -> None:
    """A pointer that turns red, and keeps the name, when its target is gone."""
    row, pointed, ref = layout.row(align=True), getattr(group, field), ref_in(group, field)
    unlinked = isinstance(pointed, bpy.types.Object) and not in_scene(pointed)
    row.alert = unlinked or (pointed is None and ref is not None)
    row.prop(group, field, placeholder=f"{ref.name} (deleted)" if ref else hint, **options)


def remove_button(row: Any, owner: Any, setting: str, index: int = 0) -> None:
    button = row.operator("poise.remove", text="", icon="TRASH")
    button.owner, button.setting, button.index = owner.name, setting, index


def card(layout: Any, armature: Any, setting: str, index: int, field: str) -> Any:
    """A row's box with its top line drawn, and the form for the rest."""
    item, box = getattr(armature.poise, setting)[index], layout.box()
    top = box.row(align=True)
    top.prop(item, "enabled", text="")
    object_button(top, item, field)
    remove_button(top, armature, setting, index)
    fields = form(box)
    fields.active = item.enabled
    return fields


def object_button(layout: Any, group: Any, field: str) -> None:
    row, pointed = layout.row(align=True), getattr(group, field)
    if in_scene(pointed):
        options = {"text": pointed.name, "depress": pointed.select_get()}
        row.operator("poise.select", icon="RESTRICT_SELECT_OFF", **options).name = pointed.name
    else:
        ref, row.alert = ref_in(group, field), True
        row.label(text=f"{ref.name if ref else group.name} (deleted)", icon="ERROR")
