"""The kinds of property that Poise saves in a .blend."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import partial
from itertools import count
from typing import Any

import bpy
from bpy import props

from ...physics_core.declaring import Setting, declared
from ...physics_core.storage.presets import hit_kinds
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
    "published": ("As Published", "The SIMBICON paper's walk, with its own numbers"),
    "brisk": ("Brisk Walk", ""),
    "backward": ("Backward Walk", ""),
    "paper": ("As Published", "Fixed target angles, with feedback on the swinging hip"),
    "pendulum": ("Pendulum", "Adds foot placement and gravity compensation"),
    "automatic": ("Automatic", "If it is in the scenery, or is rendered while none is chosen"),
    "always": ("Always", "Even if it is hidden, or the source passes through it"),
    "never": ("Never", "Characters and props pass through it"),
    "as_its_kind": ("Usual", "Where this kind of hit lands"),
    "nudge": ("Nudge", "Sways the character"),
    "shove": ("Shove", "Makes it stumble"),
    "slam": ("Slam", "Sends it reeling, and often over"),
    "tackle": ("Tackle", "Knocks it down"),
    "car": ("Car", "Throws it, as a car at 25 km/h would"),
}


def label_of(option: str) -> str:
    """An option's name as the panel shows it: upper_arm.L is Left Upper Arm."""
    part, _, side = option.partition(".")
    return {"L": "Left ", "R": "Right "}.get(side, "") + part.replace("_", " ").title()


def choice(
    name: str, description: str, options: tuple[str, ...], default: str = "", **more: Any
) -> Any:
    words = {option: _CHOICES.get(option, (label_of(option), "")) for option in options}
    return described(name, description, words, default, **more)


def described(
    name: str,
    description: str,
    options: Mapping[str, tuple[str, str]],
    default: str = "",
    **more: Any,
) -> Any:
    """A choice whose options each have a label and a tooltip. `more` is Blender's own."""
    default = default or next(iter(options))
    return EnumProperty(
        name=name, description=description, items=_items(options), default=default, **more
    )


def hit_choice(**more: Any) -> Any:
    words = {name: (kind["label"], kind["about"]) for name, kind in hit_kinds().items()}
    return described(
        "Kind", "Where it lands, how hard, and how the character answers", words, **more
    )


def property_for(record: type, field: str, **options: Any) -> Any:
    """The property that a field's declaration describes. `options` are Blender's own."""
    setting = declared(record)[field]
    default = setting.tick.start if setting.tick else setting.default
    own = {"name": setting.label, "description": setting.about, "default": default}
    if field.endswith("_rad"):
        own["subtype"] = "ANGLE"
    if setting.options:
        own["items"] = _items(setting.options)
    ends = {"min": setting.least, "max": setting.most, "soft_max": setting.slider_most}
    own |= {key: end for key, end in ends.items() if end is not None and math.isfinite(end)}
    make = {str: EnumProperty, bool: BoolProperty, int: IntProperty, float: FloatProperty}
    return make[setting.kind](**own | options)


def with_settings(record: type, **options: dict[str, Any]) -> Callable[[Any], Any]:
    """Gives a property group a dataclass's settings. `options` are Blender's, by property."""

    def add(group: Any) -> Any:
        for name, setting in declared(record).items():
            if tick := setting.tick:
                group.__annotations__[tick.name] = BoolProperty(
                    name=tick.label, description=tick.about, **options.get(tick.name, {})
                )
            if setting.saved:
                group.__annotations__[name] = property_for(record, name, **options.get(name, {}))
        return group

    return add


def saved_settings(group: Any, record: type) -> dict[str, Any]:
    """The values of the properties that `with_settings` added, by field."""

    def is_given(name: str, each: Setting) -> bool:
        if each.tick:
            return bool(getattr(group, each.tick.name))
        return each.default is not None or group.is_property_set(name)

    saved = ((name, each) for name, each in declared(record).items() if each.saved)
    return {name: getattr(group, name) if is_given(name, each) else None for name, each in saved}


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


def option_number(option: str) -> int:
    """Blender stores the number, so one that is derived from the name survives new options."""
    return int.from_bytes(option.encode(), "big") % 32749


def _items(options: Mapping[str, tuple[str, str]]) -> list[tuple[str, str, str, int]]:
    return [(option, *words, option_number(option)) for option, words in options.items()]
