"""Reads an armature's saved properties as plain settings."""

from __future__ import annotations

from typing import Any

from ...physics_core.directing import REGIONS
from ...physics_core.errors import InputError
from ...physics_core.shot import MuscleStyle
from ...physics_core.storage.presets import muscle_styles
from ..scene.cast import cast_of
from ..settings import ContactSpan, Ref, Settings
from .control_rig import saved_controls
from .kinds import PROPERTIES_FORMAT, ref_in, ref_to, region_property, saved_settings
from .policy_path import saved_policy
from .ragdoll import saved_edits
from .references import problems


def muscles_of(saved: Any) -> MuscleStyle:
    custom = MuscleStyle(**saved_settings(saved, MuscleStyle))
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
    limbs, control_bones = saved_controls(armature)
    return Settings(
        **saved_settings(saved, Settings),
        action=saved.action.name if saved.action else None,
        frames=(saved.frame_start, saved.frame_end) if saved.use_range else None,
        muscles=muscles_of(saved),
        contacts=tuple(
            ContactSpan(span.foot, span.frame_start, span.frame_end, span.planted)
            for span in saved.contacts
        ),
        bones=tuple((row.role, row.bone) for row in saved.bones if row.bone),
        arrows=tuple(row.setting() for row in (*saved.pushes, *saved.hits) if row.enabled),
        pins=tuple(row.setting() for row in saved.pins if row.enabled),
        controls=ref_in(saved, "controls"),
        mark=ref_in(saved, "mark"),
        use_assist_keys=True,
        use_intensity_keys=True,
        animated=tuple(r for r in REGIONS if getattr(saved, region_property("animated", r))),
        get_ups=tuple(filter(None, (ref_in(row, "action") for row in saved.get_ups))),
        others=tuple(dict.fromkeys(filter(None, others))),
        span=(saved.span_start, saved.span_end) if saved.use_span else None,
        scenery=ref_in(saved, "scenery"),
        limbs=limbs,
        control_bones=control_bones,
        ragdoll=saved_edits(armature),
        walk=saved.walk.setting(),
        policy=saved_policy(armature),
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
