"""Chooses among the clips of a file that has several, and names those that were passed over."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...physics_core.controllers import kind_of
from ...physics_core.errors import InputError
from ..animation.fcurves import HAS_SLOTS, curves_for, keys_of
from ..animation.playback import Playback, alone, is_take, live_strips, play, source_playback
from ..properties.references import moves_bones
from .key_times import adopt_rate
from .size_check import GLTF_SUFFIXES

_STILL = 0.01
"""A channel that changes by less than this, about a degree for a rotation, does not move."""
_MOST_NAMED = 20


class NoSuchClipError(InputError):
    """No clip of a file has the name that was asked for."""


def start_on_motion(path: Path, armatures: Sequence[Any]) -> None:
    """An importer assigns the file's first clip, which is often a T-pose; this finds a motion."""
    animated = [each for each in armatures if source_playback(each, None).action]
    for armature in animated or armatures[:1]:
        playing = source_playback(armature, None).action
        clips = filter(None, (playing, *_clips_of(armature)))
        if moving := next((clip for clip in clips if _moves(clip, armature)), None):
            play_clip(armature, moving)
    _adopt_rate(path, armatures)


def settle_clips(path: Path, armatures: Sequence[Any], action_name: str | None) -> list[str]:
    """Has the opened file play the named clip. With no name, notices say what there is.

    A .blend stays as its animator left it.
    """
    if action_name is None:
        return [notice for armature in armatures for notice in _choice_notices(armature)]
    if path.suffix.lower() != ".blend":
        for armature in armatures:
            play_clip(armature, source_playback(armature, action_name).action)
        _adopt_rate(path, armatures)
    return []


def matching_clips(path: Path, armature: Any, pattern: str) -> list[Any]:
    """Those that move, of the clips with this name or this pattern, such as Walk*.

    An imported file takes their rate.
    """
    clips = [clip for clip in _clips_of(armature) if _moves(clip, armature)]
    found = [clip for clip in clips if clip.name == pattern]
    found = found or [clip for clip in clips if fnmatchcase(clip.name.lower(), pattern.lower())]
    if not found:
        known = ", ".join(f'"{clip.name}"' for clip in clips[:_MOST_NAMED])
        remedy = f"it has {known}" if clips else "use a file that has one"
        raise NoSuchClipError(f'No clip of "{path.name}" matches "{pattern}"; {remedy}.')
    if path.suffix.lower() in GLTF_SUFFIXES:
        adopt_rate(found)
    return found


def _choice_notices(armature: Any) -> Iterator[str]:
    saved, playing = armature.poise, source_playback(armature, None).action
    others = [f'"{action.name}"' for action in _clips_of(armature) if action != playing]
    if (
        not others
        or saved.action
        or not kind_of(saved.controller).plays_clip
        or live_strips(armature)
        or (playing is None and any(bone.constraints for bone in armature.pose.bones))
    ):
        return
    source = "no action" if playing is None else f'"{playing.name}"'
    still = "" if playing and _moves(playing, armature) else ", and so holds still"
    yield f'"{armature.name}" plays {source}{still}. For --action it also has {", ".join(others)}.'


def _clips_of(armature: Any) -> list[Any]:
    """The actions for its bones: in the file's order where it has one, and else by name."""
    tracks = armature.animation_data.nla_tracks if armature.animation_data else ()
    stashed = [strip.action for track in reversed(tracks) for strip in track.strips]
    actions = filter(None, dict.fromkeys((*stashed, *bpy.data.actions)))
    return [action for action in actions if not is_take(action) and moves_bones(action, armature)]


def _moves(action: Any, armature: Any) -> bool:
    curves = (c for c in curves_for(armature, action) if not c.is_empty)
    return any(c.modifiers or np.ptp(keys_of(c)[:, 1].astype(float)) > _STILL for c in curves)


def play_clip(armature: Any, action: Any) -> None:
    """Plays a clip on the rig and on whatever else it animates, such as a parent or a prop."""
    if source_playback(armature, None).action == action:
        return
    play(armature, alone(armature, action))
    # Without slots, FBX names an object's share "Cube|Walk", and glTF "Walk_Cube".
    clip = action.name.removeprefix(f"{armature.name}|").removesuffix(f"_{armature.name}")
    for other in bpy.context.scene.objects:
        slot = f"OB{other.name}"
        if other == armature:
            continue
        if HAS_SLOTS and slot in action.slots:
            play(other, Playback(action, slot, use_nla=True))
        for name in (f"{other.name}|{clip}", f"{clip}_{other.name}"):
            if name in bpy.data.actions:
                play(other, alone(other, bpy.data.actions[name]))


def _adopt_rate(path: Path, armatures: Sequence[Any]) -> None:
    if path.suffix.lower() in GLTF_SUFFIXES:
        adopt_rate(filter(None, (source_playback(each, None).action for each in armatures)))
