"""The kinds of property that Poise saves in a .blend."""

from __future__ import annotations

from functools import partial
from itertools import count
from typing import Any

import bpy
from bpy import props

from ...physics_core.controllers import CONTROLLERS
from ..settings import Ref

PROPERTIES_FORMAT = 5
"""Each format has only added properties, so every earlier one opens as it is."""
KEYABLE = {"ANIMATABLE"}
"""Only for what is read on every frame; a key on anything else would do nothing but mislead."""

# Characters are usually linked and overridden, where only properties marked so can be edited.
_OVERRIDE = {"LIBRARY_OVERRIDABLE"}
BoolProperty = partial(props.BoolProperty, override=_OVERRIDE, options=set())
EnumProperty = partial(props.EnumProperty, override=_OVERRIDE, options=set())
FloatProperty = partial(props.FloatProperty, override=_OVERRIDE, options=set())
FloatVectorProperty = partial(props.FloatVectorProperty, override=_OVERRIDE, options=set())
IntProperty = partial(props.IntProperty, override=_OVERRIDE, options=set())
PointerProperty = partial(props.PointerProperty, override=_OVERRIDE)
StringProperty = partial(props.StringProperty, override=_OVERRIDE)
CollectionProperty = partial(props.CollectionProperty, override=_OVERRIDE | {"USE_INSERTION"})

_CHOICES = {
    **{name: (kind.label, kind.description) for name, kind in CONTROLLERS.items()},
    "published": ("As Published", "The SIMBICON paper's walk, with its own numbers"),
    "brisk": ("Brisk Walk", ""),
    "backward": ("Backward Walk", ""),
    "paper": ("As Published", "Fixed target angles, with feedback on the swinging hip"),
    "pendulum": ("Pendulum", "Adds foot placement and gravity compensation"),
    "draft": ("Draft", "One pass"),
    "final": ("Final", "Search where the draft fails"),
    "here": ("From Here", "Go on from where a stagger ends"),
    "path": ("On Path", "Walk back to the clip's path"),
    "protect": ("Protect", "Reach out and guard the head"),
    "limp": ("Go Limp", "Drop with no muscles"),
    "action": ("New Action", "An action that plays instead of the source"),
    "layer": ("NLA Layer", "A strip over the source, whose influence dials the physics in"),
    "automatic": ("Automatic", "If it is in the scenery, or is rendered while none is chosen"),
    "always": ("Always", "Even if it is hidden, or the source passes through it"),
    "never": ("Never", "Characters and props pass through it"),
    "nudge": ("Nudge", "Sways the character"),
    "shove": ("Shove", "Makes it stumble"),
    "tackle": ("Tackle", "Knocks it down"),
}


def label_of(option: str) -> str:
    """As the panel shows it: upper_arm.L is Left Upper Arm."""
    part, _, side = option.partition(".")
    return {"L": "Left ", "R": "Right "}.get(side, "") + part.replace("_", " ").title()


def choice(name: str, description: str, options: tuple[str, ...], default: str = "") -> Any:
    # Blender stores the number, so one derived from the name survives new options.
    items = [(o, *_CHOICES.get(o, (label_of(o), "")), _number(o)) for o in options]
    return EnumProperty(
        name=name, description=description, items=items, default=default or options[0]
    )


def file_property(name: str, description: str) -> Any:
    """A path that may start with //, which from Blender 4.5 has to be declared."""
    relative = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()
    return StringProperty(name=name, description=description, subtype="FILE_PATH", options=relative)


def region_property(prefix: str, region: str) -> str:
    return f"{prefix}_{region.lower().replace('.', '_')}"


def target(
    field: str, name: str, description: str, kind: Any = bpy.types.Object, **options: Any
) -> Any:
    """A pointer that notes its target's name in `FIELD_name`, which the group must also have.

    Removing the target empties the pointer with no update, so the name left behind tells.
    """

    def note_name(group: Any, context: Any) -> None:
        pointed = getattr(group, field)
        setattr(group, f"{field}_name", pointed.name if pointed else "")

    return PointerProperty(
        name=name, description=description, type=kind, update=note_name, **options
    )


def ref_to(block: Any) -> Ref:
    return Ref(block.name, block.session_uid)


def ref_in(group: Any, field: str) -> Ref | None:
    """What a `target` points to, or pointed to until that was removed."""
    if (pointed := getattr(group, field)) is not None:
        return ref_to(pointed)
    name = getattr(group, f"{field}_name")
    return Ref(name, None) if name else None


def add_row(rows: Any, stem: str) -> Any:
    """A new row with a name of its own, by which a library override saves it."""
    names = (stem if n == 1 else f"{stem} {n}" for n in count(1))
    name = next(name for name in names if name not in rows)
    row = rows.add()
    row.name = name
    return row


def _number(option: str) -> int:
    return int.from_bytes(option.encode(), "big") % 32749
