"""Which characters are simulated together, and which one an object belongs to."""

from typing import Any

import bpy

from .solids import is_shaped


def in_scene(candidate: Any) -> bool:
    """Blender's Delete only unlinks an object that a pointer holds, so it can outlive it."""
    objects = bpy.context.scene.objects
    return candidate is not None and (
        objects.get(candidate.name) == candidate or candidate in objects[:]
    )


def cast_of(armature: Any) -> list[Any]:
    """All who are joined to this armature by lists and pins, in the same order for each of them.

    The first is the lead, whose frames, scale and scenery the others share.
    """
    partners = {rig: {*_listed(rig), *_pinned(rig)} for rig in {armature, *_armatures()}}
    cast, pending = {armature}, [armature]
    while pending:
        member = pending.pop()
        joined = {rig for rig, theirs in partners.items() if member in theirs} | partners[member]
        pending += joined - cast
        cast |= joined
    listed = {other for member in cast for other in _listed(member)}

    def rank(rig: Any) -> tuple[bool, bool, bool, bool, str]:
        return rig in listed, not _listed(rig), not rig.poise.scenery, not _pinned(rig), rig.name

    return sorted(cast, key=rank)


def character_of(candidate: Any) -> Any:
    """An armature itself; or the character whose arrow, pin, curve or scenery it is; or None."""
    if candidate is None or candidate.type == "ARMATURE":
        return candidate
    armatures = _armatures()
    for armature in armatures:
        saved = armature.poise
        pins = (end for pin in saved.pins for end in (pin.handle, pin.target))
        arrows = (row.arrow for row in (*saved.pushes, *saved.hits))
        guides = (saved.walk.curve, saved.walk.mark, saved.mark, *arrows)
        if candidate in (saved.controls, *guides, *pins):
            return armature
    if (wearer := candidate.find_armature()) is not None:
        return wearer if is_scenery(candidate, wearer) else None
    listing = (rig for rig in armatures if is_scenery(candidate, rig))
    # Any mesh may be solid to a character, so its settings must be within reach after a bake.
    baked = (rig for rig in armatures if rig.poise.result.take_action and is_shaped(candidate))
    return next(listing, None) or next(baked, None)


def is_scenery(candidate: Any, armature: Any) -> bool:
    collection = armature.poise.scenery
    return collection is not None and collection.all_objects.get(candidate.name) == candidate


def _armatures() -> list[Any]:
    return [found for found in bpy.context.scene.objects if found.type == "ARMATURE"]


def _listed(armature: Any) -> list[Any]:
    return _characters([row.armature for row in armature.poise.others if row.enabled], armature)


def _pinned(armature: Any) -> list[Any]:
    return _characters([pin.target for pin in armature.poise.pins if pin.enabled], armature)


def _characters(candidates: list[Any], besides: Any) -> list[Any]:
    return [c for c in candidates if c and c != besides and c.type == "ARMATURE" and in_scene(c)]
