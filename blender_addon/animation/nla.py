"""Plays a take as an NLA strip over its source, so that the strip's influence dials it in.

Blender plays the active action above every strip, so the source goes into a strip too. It resets
a channel that no playing strip keys, so a third strip holds those that only the take keys.

The object notes what was laid. A strip that no longer matches the note is the user's, and stays.
"""

import json
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from . import ownership
from .fcurves import HAS_SLOTS, curves_for, new_action, slot_for, write_curves

LAID_FORMAT = 1
SOURCE_KEY = "poise_source"
"""Under which a take points at its source."""
_LAID = "_poise_laid"
_POSE, _SOURCE, _PHYSICS = "Poise Pose", "Poise Source", "Poise Physics"
_IS_LAYER, _DIAL, _SILENCED = "_poise_layer", "_poise_dial", "_poise_silenced"
_KEY_WORDS = ("interpolation", "easing", "handle_left_type", "handle_right_type")
_KEY_POINTS = ("co", "handle_left", "handle_right")


class _Layering(NamedTuple):
    actions: dict[str, Any]
    """Of each strip, by its role; None once the action is deleted."""
    states: dict[str, list[Any]]
    """The `strip_state` of each, by its role."""
    silenced: dict[str, Any]
    """Whether a track was muted and solo, by its name, for those whose switches were changed."""


def mark_layer(take: Any) -> None:
    take[_IS_LAYER] = True


def is_layer(take: Any) -> bool:
    return take is not None and _IS_LAYER in take


def physics_strip(owner: Any) -> Any:
    """The strip whose influence is the dial, even if it is edited; None unless a layer is up."""
    laid = _laid(owner)
    if (take := laid.actions.get(_PHYSICS)) is None:
        return None
    strips = [strip for _, strip in _strips(owner) if strip.action == take]
    return max(reversed(strips), key=lambda s: s.name == laid.states[_PHYSICS][1], default=None)


def layer_of(owner: Any) -> Any:
    """The take that is up as a layer, or None."""
    strip = physics_strip(owner)
    return strip.action if strip else None


def is_laid(owner: Any) -> bool:
    """Whether a layer has yet to be lifted, whatever is left of it."""
    return bool(_laid(owner).states)


def own_strips(owner: Any) -> list[Any]:
    """The strips that `lay` added and nobody has changed."""
    return [strip for _, strip in _own(owner)]


def references(owner: Any) -> list[Any]:
    """The layer's take, once for each pointer to it: the note's, and an unedited strip's."""
    take = _laid(owner).actions.get(_PHYSICS)
    return [take] * ((_LAID in owner) + sum(strip.action == take for strip in own_strips(owner)))


def is_source_edited(owner: Any) -> bool:
    """Whether the Source strip plays with another action or timing than it was given."""
    state, own = _laid(owner).states.get(_SOURCE), own_strips(owner)
    playing = (s for track, s in _strips(owner) if not (track.mute or s.mute or s in own))
    return state is not None and any(strip.name == state[1] for strip in playing)


def is_part(owner: Any, strip: Any) -> bool:
    """Whether a strip plays the layer's take or its held pose."""
    actions = _laid(owner).actions
    return bool(strip.action and strip.action in (actions.get(_PHYSICS), actions.get(_POSE)))


def keyed_only_by(owner: Any, take: Any, below: list[Any]) -> set[tuple[str, int]]:
    """The channels that the take keys and none of these actions does."""

    def keyed(action: Any) -> set[tuple[str, int]]:
        curves = curves_for(owner, action)
        return {(c.data_path, c.array_index) for c in curves if not c.mute and not c.is_empty}

    return keyed(take).difference(*map(keyed, below))


def track_states(owner: Any) -> list[tuple[Any, bool, bool]]:
    """Each NLA track, and whether it is muted and solo when no layer is up."""
    tracks = owner.animation_data.nla_tracks if owner.animation_data else ()
    silenced = _laid(owner).silenced
    return [(t, *silenced.get(t.name, (t.mute, t.is_solo))) for t in tracks]


def lay(owner: Any, take: Any) -> None:
    """Puts the take over whatever the owner plays now."""
    animation = owner.animation_data
    source, slot = animation.action, slot_for(owner, animation.action)
    mixes, tracks = animation.use_nla, list(animation.nla_tracks)
    solo = [track for track in tracks if track.is_solo and mixes]
    playing = solo or [track for track in tracks if mixes and not track.mute]
    silenced = {t.name: (t.mute, t.is_solo) for t in tracks if t.is_solo or t not in playing}
    take[_SILENCED] = json.dumps(silenced)
    for track in tracks:
        track.is_solo, track.mute = False, track not in playing

    added = {}
    below = [s.action for track in playing for s in track.strips if not s.mute]
    if pose := _pose_action(owner, take, [*below, source]):
        added[_POSE] = _add_strip(owner, _POSE, pose, slot_for(owner, pose), take.frame_range)
    if source and not solo:
        _, strip = added[_SOURCE] = _add_strip(owner, _SOURCE, source, slot, _span(source, take))
        if mixes:
            strip.blend_type = animation.action_blend_type
            strip.extrapolation = animation.action_extrapolation
            if animation.action_influence < 1:
                _set_dial(strip, {"influence": animation.action_influence, "keys": []})
    added[_PHYSICS] = _add_strip(owner, _PHYSICS, take, slot_for(owner, take), take.frame_range)
    _, strip = added[_PHYSICS]
    strip.extrapolation = "NOTHING"
    _set_dial(strip, json.loads(take.get(_DIAL, '{"influence": 1, "keys": []}')))
    animation.action, animation.use_nla = None, True
    actions = {role: strip.action for role, (_, strip) in added.items()}
    states = {role: ownership.strip_state(*pair) for role, pair in added.items()}
    _note(owner, _Layering(actions, states, silenced))


def lift(owner: Any) -> None:
    """Takes a layer's own strips away, and gives the other tracks back their switches."""
    laid, own, states = _laid(owner), _own(owner), track_states(owner)
    if not laid.states:
        return
    owner.pop(_LAID, None)
    for track, strip in own:
        track.strips.remove(strip)
        if not track.strips:
            states = [state for state in states if state[0] != track]
            owner.animation_data.nla_tracks.remove(track)
    if pose := laid.actions.get(_POSE):
        ownership.discard(pose)
    if is_laid(owner):  # What the user keeps would be taken for a layer again, by its names.
        _note(owner, _Layering({}, {}, {}))
    for track, mute, solo in states:
        track.mute = mute
        if solo:
            track.is_solo = True


def note_layer(owner: Any) -> None:
    """Gives a note to a layer that is known only by its names."""
    if _LAID not in owner and is_laid(owner):
        _note(owner, _laid(owner))


def keep_dial(owner: Any, heir: Any = None) -> None:
    """Stores the influence and its keys on the take that is up, and on a new one if given."""
    if strip := physics_strip(owner):
        for take in filter(is_layer, (strip.action, heir)):
            take[_DIAL] = json.dumps(_dial(strip))


def copy_dial(owner: Any, other: Any) -> None:
    """Gives another object's layer the same influence and keys."""
    _set_dial(physics_strip(other), _dial(physics_strip(owner)))
    other.update_tag(refresh={"TIME"})


def _strips(owner: Any) -> list[tuple[Any, Any]]:
    tracks = owner.animation_data.nla_tracks if owner.animation_data else ()
    return [(track, strip) for track in tracks for strip in track.strips]


def _own(owner: Any) -> list[tuple[Any, Any]]:
    laid = _laid(owner)
    return [
        (track, strip)
        for role, state in laid.states.items()
        for track, strip in _strips(owner)
        if strip.action == laid.actions.get(role)
        and ownership.is_strip_unedited(track, strip, state)
        and (role == _PHYSICS or _is_undialled(owner, strip))
    ]


def _is_undialled(owner: Any, strip: Any) -> bool:
    """The Physics strip's dial is stored with its take. Any other's would be lost."""
    dial = _dial(strip)
    return not dial["keys"] and dial["influence"] in (1, owner.animation_data.action_influence)


def _note(owner: Any, laid: _Layering) -> None:
    record = {"format": LAID_FORMAT, "states": laid.states, "silenced": laid.silenced}
    owner[_LAID] = {"record": json.dumps(record)} | laid.actions


def _laid(owner: Any) -> _Layering:
    if _LAID not in owner:
        return _laid_by_names(owner)
    actions = dict(owner[_LAID])
    record = json.loads(actions.pop("record"))
    if record["format"] > LAID_FORMAT:
        return _Layering({}, {}, {})
    return _Layering(actions, record["states"], record["silenced"])


def _laid_by_names(owner: Any) -> _Layering:
    """What `lay` would have noted. Older files have no note, and a library override loses its."""
    strips = [strip for _, strip in _strips(owner) if strip.action]
    laid = [s.action for s in strips if s.name.startswith(_PHYSICS) and is_layer(s.action)]
    if not laid:
        return _Layering({}, {}, {})
    take, animation = laid[-1], owner.animation_data
    actions = {_PHYSICS: take}
    states = {_PHYSICS: [_PHYSICS, _PHYSICS, *take.frame_range, "REPLACE", "NOTHING"]}
    for pose in (strip.action for strip in strips if _POSE in strip.action):
        actions[_POSE], states[_POSE] = pose, [_POSE, _POSE, *take.frame_range, "REPLACE", "HOLD"]
    if source := take.get(SOURCE_KEY):
        mixing = animation.action_blend_type, animation.action_extrapolation
        actions[_SOURCE] = source
        states[_SOURCE] = [_SOURCE, _SOURCE, *_span(source, take), *mixing]
    return _Layering(actions, states, json.loads(take.get(_SILENCED, "{}")))


def _span(source: Any, take: Any) -> tuple[float, float]:
    ends = (*source.frame_range, *take.frame_range)
    return min(ends), max(ends)


def _add_strip(owner: Any, name: str, action: Any, slot: str, frames: tuple[float, float]) -> Any:
    """The new track and its strip."""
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
    return track, strip


def _pose_action(owner: Any, take: Any, below: list[Any]) -> Any:
    """Holds the channels that the take keys and nothing below it does; None if there are none."""
    lacking = keyed_only_by(owner, take, below)
    if not lacking:
        return None
    pose = new_action(f"{take.name} Pose", None, "", owner.name)
    pose[_POSE] = True
    for path, index in sorted(lacking):
        with suppress(ValueError):  # The bone or constraint is gone.
            value = np.ravel(owner.path_resolve(path))[index]
            write_curves(pose, path, _POSE, np.zeros(1), np.array([[value]]), first_index=index)
    ownership.seal(pose)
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
