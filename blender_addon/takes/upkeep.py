"""Keeps a rig's sources and takes whole when a take is deleted or a bone renamed outside Poise."""

from typing import Any

import bpy

from .. import properties
from ..animation import ownership, playback, renaming
from ..animation.renaming import Names
from ..properties.control_rig import CONTROL_FIELDS
from ..properties.ragdoll import saved_edits, store_edits
from . import library

_RESULT_ACTIONS = ("source_action", "take_action")


def mend_file() -> None:
    """Brings the takes up to date in a file that has just been opened, or is to be saved."""
    for owner in bpy.data.objects:
        if owner.type == "ARMATURE" and owner.library is None:
            library.migrate(owner)
    catch_up(bpy.data.objects)


def catch_up(owners: Any) -> None:
    """Mends those of these objects that have had a take."""
    for owner in [o for o in owners if library.has_history(o) and o.library is None]:
        if owner.animation_data and owner.animation_data.use_tweak_mode:
            continue
        if owner.type == "ARMATURE" and not owner.data.is_editmode:
            _follow_bones(owner)
        _recover_source(owner)


def _recover_source(owner: Any) -> None:
    last = owner.poise.result.source_action if properties.is_registered() else None
    playback.note_source(owner, last)
    if playback.has_lost_take(owner):
        library.switch(owner, source := playback.source_playback(owner, None))
        ownership.preserve(source.action)
        library.forget_deleted(owner)


def _follow_bones(armature: Any) -> None:
    if names := renaming.renamed_bones(armature):
        # Objects that share their bones were renamed together.
        rigs = [rig for rig in bpy.data.objects if rig.data == armature.data and not rig.library]
        _rename(rigs, names)
        for rig in filter(library.has_history, rigs):
            renaming.note_bones(rig)
    renaming.note_bones(armature)


def _rename(rigs: list[Any], names: Names) -> None:
    assigned = set().union(*map(renaming.assigned_actions, rigs))
    all_takes = {take for rig in rigs for take in library.takes_of(rig)}
    holders = [*rigs, *all_takes]
    sources = {source for holder in holders if (source := playback.noted_source(holder))}
    saved = [rig.poise for rig in rigs if properties.is_registered()]
    sources |= {row.action for each in saved for row in (each, *each.get_ups) if row.action}
    actions = all_takes | sources
    users = bpy.data.user_map(subset=list(actions), value_types={"OBJECT", "ACTION"})
    for action in (*all_takes, *(sources - all_takes)):
        # Another rig needs the old names. Blender has renamed what is assigned regardless.
        shared = action.library or users[action].difference(holders)
        if shared and action not in assigned:
            original, action = action, action.copy()
            ownership.preserve(action)
            holders = [action if holder == original else holder for holder in holders]
            _repoint(holders, original, action)
        if action not in assigned:
            renaming.rename_curves(action, names)
    for holder in holders:
        playback.move_held(holder, lambda path: renaming.renamed_path(path, names))
        library.rename_in_report(holder, names)
    for rig in rigs if properties.is_registered() else ():
        _rename_in_settings(rig, names)


def _rename_in_settings(rig: Any, names: Names) -> None:
    saved, controls = rig.poise, rig.poise_controls
    rows = (*saved.bones, *saved.result.bones, *saved.pushes, *saved.hits, *saved.pins)
    pins = (pin for other in bpy.data.objects if other.pose for pin in other.poise.pins)
    for holder, field in (
        *((row, "bone") for row in rows),
        *((pin, "target_bone") for pin in pins if pin.target == rig),
        *((controls, field) for field in CONTROL_FIELDS.values()),
    ):
        if (old := getattr(holder, field)) in names:
            setattr(holder, field, names[old])
    if rig.poise_ragdoll:
        store_edits(rig, saved_edits(rig).renamed(lambda bone: names.get(bone, bone)))


def _repoint(holders: list[Any], old: Any, new: Any) -> None:
    for holder in holders:
        _replace_in(holder, old, new)
        if hasattr(holder, "poise"):
            saved = holder.poise
            rows = ((row, "action") for row in (saved, *saved.get_ups))
            for group, name in (*rows, *((saved.result, n) for n in _RESULT_ACTIONS)):
                if getattr(group, name) == old:
                    setattr(group, name, new)


def _replace_in(group: Any, old: Any, new: Any) -> None:
    """Among custom properties, at any depth."""
    for key, value in list(group.items()):
        if value == old:
            group[key] = new
        elif hasattr(value, "to_dict"):
            _replace_in(value, old, new)
