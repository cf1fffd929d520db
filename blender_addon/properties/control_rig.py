"""What a control rig's take is keyed on, as saved in a .blend."""

from typing import Any

import bpy

from ...physics_core.declaring import declared
from ...physics_core.errors import require
from ...physics_core.skeleton import ROLES
from ..settings import Settings
from .kinds import IntProperty, StringProperty, label_of, property_for

CONTROLS_FORMAT = 1
CONTROL_FIELDS = {role: role.replace(".", "_").lower() for role in ROLES}
_LIMBS = declared(Settings)["limbs"].options


def _stamp(group: Any, _: Any) -> None:
    group.format = max(group.format, CONTROLS_FORMAT)


class PoiseControls(bpy.types.PropertyGroup):
    __annotations__ = {
        "format": IntProperty(),
        "limbs": property_for(
            Settings,
            "limbs",
            # Files hold these by their place in the list.
            items=[(option, *words) for option, words in _LIMBS.items()],
            update=_stamp,
        ),
        **{
            field: StringProperty(
                name=label_of(role),
                description="The bone that moves this part; leave it empty to have it found",
                update=_stamp,
            )
            for role, field in CONTROL_FIELDS.items()
        },
    }


def saved_controls(armature: Any) -> tuple[str, tuple[tuple[str, str], ...]]:
    """`Settings.limbs` and `Settings.control_bones`."""
    saved = armature.poise_controls
    require(
        saved.format <= CONTROLS_FORMAT,
        f'The controls of "{armature.name}" were set in a newer Poise; update the add-on.',
    )
    chosen = ((role, getattr(saved, field)) for role, field in CONTROL_FIELDS.items())
    return saved.limbs, tuple((role, bone) for role, bone in chosen if bone)
