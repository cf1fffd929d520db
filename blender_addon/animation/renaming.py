"""Carries the renaming of bones into a rig's sources and takes.

Blender renames the curves only of actions that are assigned, and tells no one. So a rig that has
takes keeps a list of its bones, to compare.
"""

import json
import re
from collections.abc import Iterable
from typing import Any

import bpy

from .fcurves import all_curves

BONES_FORMAT = 1
_BONES = "_poise_bones"
_BONE_PATH = re.compile(r'pose\.bones\["((?:[^"\\]|\\.)*)"\]')

Names = dict[str, str]
"""New names of bones, by old."""


def note_bones(armature: Any) -> None:
    text = json.dumps({"format": BONES_FORMAT, "bones": _bones(armature)})
    if armature.get(_BONES) != text:
        armature[_BONES] = text


def renamed_bones(armature: Any) -> Names:
    """The new name of each bone that was renamed since `note_bones`.

    It is the same bone if two of three things say so: its place in the list, its place in the rest
    pose, and its old name having gone as the new one came.
    """
    record = json.loads(armature.get(_BONES, "{}"))
    before, now = record["bones"] if record.get("format") == BONES_FORMAT else {}, _bones(armature)
    if list(before) == list(now):
        return {}
    gone, fresh = before.keys() - now.keys(), [name for name in now if name not in before]
    in_line = dict(zip(before, now, strict=True)) if len(before) == len(now) else {}
    names: Names = {}
    for old, rest in before.items():
        new = in_line.get(old)
        if new and (now[new] == rest or (old in gone and new in fresh)):
            names[old] = new
        elif old in gone:
            twins = (n for n in fresh if now[n] == rest and n not in names.values())
            names[old] = next(twins, old)
    # An old name that Blender left in what plays is of a bone that was replaced, not renamed.
    keyed = _keyed(assigned_actions(armature))
    replaced = gone & keyed if keyed.isdisjoint(fresh) else set()
    return {old: new for old, new in names.items() if old != new and old not in replaced}


def assigned_actions(owner: Any) -> set[Any]:
    """The actions that the owner plays, in which Blender follows a renaming by itself."""
    if (animation := owner.animation_data) is None:
        return set()
    strips = (strip for track in animation.nla_tracks for strip in track.strips)
    return {animation.action, *(strip.action for strip in strips)} - {None}


def rename_curves(action: Any, names: Names) -> None:
    curves = all_curves(action)
    groups = {curve.group: curve.group.name for curve in curves if curve.group}
    for curve in curves:
        curve.data_path = renamed_path(curve.data_path, names)
    for prefix in ("\t", ""):  # By way of a name that is free, in case two bones swapped theirs.
        for group, old in groups.items():
            if old in names:
                group.name = prefix + names[old]
    action.update_tag()


def renamed_path(path: str, names: Names) -> str:
    def renamed(match: re.Match[str]) -> str:
        old = bpy.utils.unescape_identifier(match[1])
        return f'pose.bones["{bpy.utils.escape_identifier(names.get(old, old))}"]'

    return _BONE_PATH.sub(renamed, path)


def _keyed(actions: Iterable[Any]) -> set[str]:
    paths = {curve.data_path for action in actions for curve in all_curves(action)}
    return {bpy.utils.unescape_identifier(n) for path in paths for n in _BONE_PATH.findall(path)}


def _bones(armature: Any) -> dict[str, list[float]]:
    """Each one's head and tail at rest."""
    return {
        bone.name: [round(value, 4) for value in (*bone.head_local, *bone.tail_local)]
        for bone in armature.data.bones
    }
