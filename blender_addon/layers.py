"""Plays a take as an NLA strip over its source, so that the strip's influence dials it in.

Blender plays the active action above every strip, so the source goes into a strip too. It resets
a channel that no playing strip keys, so a third strip holds those that only the take keys.
"""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

import bpy
import numpy as np

from .curves import HAS_SLOTS, curves_of, new_action, slot_for, write_curves

_POSE, _SOURCE, _PHYSICS = "Poise Pose", "Poise Source", "Poise Physics"
_IS_LAYER, _DIAL, _SILENCED = "_poise_layer", "_poise_dial", "_poise_silenced"
_KEY_WORDS = ("interpolation", "easing", "handle_left_type", "handle_right_type")
_KEY_POINTS = ("co", "handle_left", "handle_right")


def mark_layer(take: Any) -> None:
    take[_IS_LAYER] = True


def is_layer(take: Any) -> bool:
    return take is not None and _IS_LAYER in take


def physics_strip(owner: Any) -> Any:
    """The strip whose influence is the dial; None unless a layer is up."""
    strips = (strip for _, strip in _strips(owner, _PHYSICS) if is_layer(strip.action))
    return next(strips, None)


def layer_of(owner: Any) -> Any:
    """The take that is up as a layer, or None."""
    strip = physics_strip(owner)
    return strip.action if strip else None


def own_strips(owner: Any) -> list[Any]:
    """The strips that `lay` added."""
    return [strip for _, strip in _strips(owner, _POSE, _SOURCE, _PHYSICS)]


def track_states(owner: Any) -> list[tuple[Any, bool, bool]]:
    """Each NLA track, and whether it is muted and solo when no layer is up."""
    tracks = owner.animation_data.nla_tracks if owner.animation_data else ()
    take = layer_of(owner)
    silenced = json.loads(take.get(_SILENCED, "{}")) if take else {}
    return [(t, *silenced.get(t.name, (t.mute, t.is_solo))) for t in tracks]


def lay(owner: Any, take: Any) -> None:
    """Puts the take over whatever the owner plays now."""
    animation = owner.animation_data
    source, slot = animation.action, slot_for(owner, animation.action)
    mixes, tracks = animation.use_nla, list(animation.nla_tracks)
    solo = [track for track in tracks if track.is_solo and mixes]
    playing = solo or [track for track in tracks if mixes and not track.mute]
    take[_SILENCED] = json.dumps(
        {t.name: (t.mute, t.is_solo) for t in tracks if t.is_solo or t not in playing}
    )
    for track in tracks:
        track.is_solo, track.mute = False, track not in playing

    below = [s.action for track in playing for s in track.strips if s.action and not s.mute]
    if pose := _pose_action(owner, take, [*below, *([source] if source else [])]):
        _add_strip(owner, _POSE, pose, slot_for(owner, pose), take.frame_range)
    if source and not solo:
        ends = (*source.frame_range, *take.frame_range)
        strip = _add_strip(owner, _SOURCE, source, slot, (min(ends), max(ends)))
        if mixes:
            strip.blend_type = animation.action_blend_type
            strip.extrapolation = animation.action_extrapolation
            if animation.action_influence < 1:
                _set_dial(strip, {"influence": animation.action_influence, "keys": []})
    strip = _add_strip(owner, _PHYSICS, take, slot_for(owner, take), take.frame_range)
    strip.extrapolation = "NOTHING"
    _set_dial(strip, json.loads(take.get(_DIAL, '{"influence": 1, "keys": []}')))
    animation.action, animation.use_nla = None, True


def lift(owner: Any) -> None:
    """Takes a layer's strips away, and gives the other tracks back their switches."""
    states = track_states(owner)
    for track, strip in _strips(owner, _POSE, _SOURCE, _PHYSICS):
        pose = strip.action if strip.action and _POSE in strip.action else None
        track.strips.remove(strip)
        if pose and not pose.users:
            bpy.data.actions.remove(pose)
        if not track.strips:
            states = [state for state in states if state[0] != track]
            owner.animation_data.nla_tracks.remove(track)
    for track, mute, solo in states:
        track.mute = mute
        if solo:
            track.is_solo = True


def keep_dial(owner: Any, heir: Any = None) -> None:
    """Stores the influence and its keys on the take that is up, and on a new one if given."""
    if strip := physics_strip(owner):
        for take in filter(is_layer, (strip.action, heir)):
            take[_DIAL] = json.dumps(_dial(strip))


def copy_dial(owner: Any, other: Any) -> None:
    """Gives another object's layer the same influence and keys."""
    _set_dial(physics_strip(other), _dial(physics_strip(owner)))
    other.update_tag(refresh={"TIME"})


def _strips(owner: Any, *names: str) -> list[tuple[Any, Any]]:
    """Tracks and strips that have one of these names, or that are alone in a track that has."""
    tracks = owner.animation_data.nla_tracks if owner.animation_data else ()
    return [
        (track, strip)
        for track in tracks
        for strip in track.strips
        if strip.name.startswith(names) or (track.name.startswith(names) and len(track.strips) == 1)
    ]


def _add_strip(owner: Any, name: str, action: Any, slot: str, frames: tuple[float, float]) -> Any:
    track = owner.animation_data.nla_tracks.new()
    strip = track.strips.new(name, int(frames[0]), action)
    track.name = strip.name = name
    if HAS_SLOTS:
        strip.action_slot = action.slots.get(slot)
    strip.use_sync_length = False
    # Each end is clamped by the other, so the end is set on both sides of the start.
    strip.action_frame_end = frames[1]
    strip.action_frame_start, strip.action_frame_end = frames
    strip.frame_start_ui = frames[0]
    return strip


def _pose_action(owner: Any, take: Any, below: list[Any]) -> Any:
    """Holds the channels that the take keys and nothing below it does; None if there are none."""

    def keyed(action: Any) -> set[tuple[str, int]]:
        curves = curves_of(action, slot_for(owner, action))
        return {(c.data_path, c.array_index) for c in curves if not c.mute and not c.is_empty}

    lacking = keyed(take).difference(*map(keyed, below))
    if not lacking:
        return None
    pose = new_action(f"{take.name} Pose", None, "", owner.name)
    pose[_POSE] = True
    for path, index in sorted(lacking):
        with suppress(ValueError):  # The bone or constraint is gone.
            value = np.ravel(owner.path_resolve(path))[index]
            write_curves(pose, path, _POSE, np.zeros(1), np.array([[value]]), first_index=index)
    return pose


def _dial(strip: Any) -> dict[str, Any]:
    curve = strip.fcurves.find("influence") if strip.use_animated_influence else None
    keys = [
        {name: getattr(key, name) for name in _KEY_WORDS}
        | {name: getattr(key, name)[:] for name in _KEY_POINTS}
        for key in (curve.keyframe_points if curve else ())
    ]
    return {"influence": strip.influence if strip.use_animated_influence else 1, "keys": keys}


def _set_dial(strip: Any, dial: dict[str, Any]) -> None:
    strip.use_animated_influence = True
    curve = strip.fcurves.find("influence")
    curve.keyframe_points.clear()  # Blender adds a key, which would undo each drag of the slider.
    curve.keyframe_points.add(len(dial["keys"]))
    for key, fields in zip(curve.keyframe_points, dial["keys"], strict=True):
        for name, value in fields.items():
            setattr(key, name, value)
    strip.influence = dial["influence"]
