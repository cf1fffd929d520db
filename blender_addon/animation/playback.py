"""What an armature or a prop plays, and switching it between a source and a take.

Blender leaves a channel where the last action put it. So a take remembers its source, and the
values of the channels that it overwrites, and leaving the take puts those back. While a take
shows, its object holds a stand-in with the same record, in case the take is deleted.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

import bpy

from ...physics_core.errors import InputError
from . import nla, ownership
from .fcurves import HAS_SLOTS, active_action, curves_for, curves_of, slot_for

TAKE_FORMAT = 1
AT_REST = {
    "location": (0.0, 0.0, 0.0),
    "rotation_quaternion": (1.0, 0.0, 0.0, 0.0),
    "rotation_euler": (0.0, 0.0, 0.0),
    "rotation_axis_angle": (0.0, 0.0, 1.0, 0.0),
    "scale": (1.0, 1.0, 1.0),
}
POSED_BY = "poise_posed_by"
_RECORD, _SOURCE = "poise_take", nla.SOURCE_KEY
_PLACE, _STAND_IN = "_poise_place", "_poise_stand_in"


@dataclass(frozen=True)
class Playback:
    """An action, or None, in its slot; on top of the NLA strips if `use_nla`."""

    action: Any
    slot: str
    use_nla: bool
    layer: Any = None
    """A take that is laid over all that."""


def live_strips(armature: Any) -> list[Any]:
    """The NLA strips that play when the NLA is on, apart from those of a take's layer."""
    tracks, own = nla.track_states(armature), nla.own_strips(armature)
    playing = [t for t, _, solo in tracks if solo] or [t for t, mute, _ in tracks if not mute]
    return [s for track in playing for s in track.strips if not s.mute and s not in own]


def is_layered(armature: Any) -> bool:
    """Whether turning the NLA on changes what an action does."""
    animation = armature.animation_data
    return bool(live_strips(armature)) or bool(
        animation and (animation.action_influence < 1 or animation.action_blend_type != "REPLACE")
    )


def alone(armature: Any, action: Any) -> Playback:
    """This action with nothing mixed in."""
    keeps_nla = armature.animation_data is None or armature.animation_data.use_nla
    return Playback(action, slot_for(armature, action), keeps_nla and not is_layered(armature))


def playing_now(owner: Any) -> Playback:
    if take := nla.layer_of(owner):
        return replace(source_of(take), layer=take)
    if is_stranded(owner):
        return source_playback(owner, None)
    return _assigned(owner)


def as_output(owner: Any, take: Any) -> Playback:
    """The take as it was asked for: alone, or as a layer over its source."""
    return replace(source_of(take), layer=take) if nla.is_layer(take) else alone(owner, take)


def take_in(owner: Any) -> Any:
    """The take that the object plays, as its action or as a layer; or None."""
    action = active_action(owner)
    if is_take(action):
        return action
    take = nla.layer_of(owner)
    return None if take is None or _hides(owner, action, take) else take


def is_stranded(owner: Any) -> bool:
    """Whether the take that showed, or its strip, was deleted, and nothing has taken its place."""
    animation, posed_by = owner.animation_data, owner.get(POSED_BY)
    if _STAND_IN not in owner or (animation and animation.action):
        return False
    if nla.is_laid(owner):
        return nla.layer_of(owner) is None
    return posed_by is None and not (animation and animation.use_nla and live_strips(owner))


def has_lost_take(owner: Any) -> bool:
    return is_stranded(owner) and owner.get(POSED_BY) is None


def source_playback(armature: Any, action_name: str | None) -> Playback:
    """The named action, or else what plays now; behind a take, that is the take's source."""
    playing = _assigned(armature)
    if take := take_in(armature):
        playing = _behind(armature, take)
    elif is_stranded(armature):
        playing = _behind(armature, armature[_STAND_IN])
    if action_name is not None and action_name not in bpy.data.actions:
        # Before 4.4 the glTF importer adds the object's name to the animation's.
        suffixed = f"{action_name}_{armature.name}"
        action_name = suffixed if suffixed in bpy.data.actions else action_name
    if action_name is None or (playing.action and playing.action.name == action_name):
        return playing
    if action_name not in bpy.data.actions:
        closest = get_close_matches(action_name, list(bpy.data.actions.keys()), n=3, cutoff=0)
        remedy = "try " + " or ".join(f'"{name}"' for name in closest) if closest else "name none"
        raise InputError(f'There is no action "{action_name}"; {remedy}.')
    chosen = alone(armature, bpy.data.actions[action_name])
    bones = bones_by_path(armature)
    paths = (curve.data_path for curve in curves_of(chosen.action, chosen.slot))
    if not any(path.rpartition(".")[0] in bones for path in paths):
        raise InputError(
            f'The action "{action_name}" moves no bone of "{armature.name}"; '
            "choose one made for this rig."
        )
    return chosen


def is_take(action: Any) -> bool:
    return action is not None and _RECORD in action


def mark_take(take: Any, source: Playback, held: dict[str, Any]) -> None:
    """Stores on a take how to get back to its source. `held` maps data paths to values."""
    record = {"format": TAKE_FORMAT, "slot": source.slot, "use_nla": source.use_nla, "held": held}
    take[_RECORD] = json.dumps(record)
    # A pointer follows renames, and as a user it keeps the source in the saved file.
    take[_SOURCE] = source.action


def unmark_take(take: Any) -> None:
    """Makes it an action like any other."""
    del take[_RECORD], take[_SOURCE]


@contextmanager
def cut_from_source(take: Any) -> Iterator[None]:
    """Unlinks a take from its source for a while, or evaluating it would copy the source too."""
    source, take[_SOURCE] = take.get(_SOURCE), None
    try:
        yield
    finally:
        take[_SOURCE] = source


def value_without_take(owner: Any, path: str) -> Any:
    """A property's value, or the one that it had before the take that shows covered it."""
    take = owner.get(POSED_BY)
    held = _record(take)["held"] if is_take(take) else {}
    return held[path] if path in held else owner.path_resolve(path)


def source_of(take: Any) -> Playback:
    record = _record(take)
    return Playback(take.get(_SOURCE), record["slot"], record["use_nla"])


def noted_source(holder: Any) -> Any:
    """The source action of a take, or of an object's stand-in; or None."""
    return holder.get(_STAND_IN, holder).get(_SOURCE)


def note_source(owner: Any, last_source: Any) -> None:
    """Gives a stand-in to an object that lacks one, as in an older file.

    If its take is deleted already, `last_source` is all that is known.
    """
    if _STAND_IN in owner or POSED_BY not in owner:
        return
    nla.note_layer(owner)
    if is_take(take := owner[POSED_BY]):
        _stand_in(owner, take)
        ownership.preserve(take.get(_SOURCE))
    elif last_source:
        owner[_STAND_IN] = {}
        mark_take(owner[_STAND_IN], alone(owner, last_source), {})


def move_held(holder: Any, moved: Callable[[str], str]) -> None:
    """Changes the data paths of the values that a take, or an object's stand-in, puts back."""
    if is_take(take := holder.get(_STAND_IN, holder)):
        held = {moved(path): value for path, value in _record(take)["held"].items()}
        mark_take(take, source_of(take), held)


def require_switchable(armature: Any) -> None:
    """Raises unless another action can be assigned."""
    if armature.library is not None:
        raise InputError(
            f'"{armature.name}" is linked from another file; make a library override of it first.'
        )
    if armature.animation_data and armature.animation_data.use_tweak_mode:
        raise InputError(
            f'"{armature.name}" is tweaking an NLA strip; leave tweak mode (Tab) first.'
        )


def play(armature: Any, playback: Playback) -> None:
    """Assigns a playback, leaving nothing behind of the action before it."""
    animation = armature.animation_data_create()
    layer = nla.layer_of(armature)
    if layer and layer == playback.layer == take_in(armature):
        return
    outgoing, posed_by = animation.action, armature.pop(POSED_BY, None)
    place = json.loads(armature.pop(_PLACE, "{}"))
    if stand_in := armature.get(_STAND_IN):
        if not layer and outgoing in (None, stand_in.get(_SOURCE)):  # The take was taken away.
            _restore(armature, _record(stand_in)["held"] | place)
        del armature[_STAND_IN]
    nla.lift(armature)
    if layer:
        _release(armature, layer, place if layer == posed_by else {})
    if outgoing and is_take(posed_by) and posed_by.get(_SOURCE) == outgoing:
        _release(armature, posed_by, place)  # The user went back to the source by hand.
    if outgoing and (outgoing != playback.action or is_take(outgoing)):
        _release(armature, outgoing, place if outgoing == posed_by else {})
    animation.action = playback.action
    if HAS_SLOTS and playback.action:
        slots = playback.action.slots
        animation.action_slot = slots.get(playback.slot) or slots.get(
            slot_for(armature, playback.action)
        )
    animation.use_nla = playback.use_nla
    if playback.layer:
        nla.lay(armature, playback.layer)
    if is_take(take := playback.layer or playback.action):
        armature[POSED_BY] = take
        _stand_in(armature, take)
        # The object may have been moved since the bake, and must come back to where it is now.
        covered = AT_REST.keys() & _record(take)["held"].keys()
        armature[_PLACE] = json.dumps({name: getattr(armature, name)[:] for name in covered})
    armature.update_tag()


def _assigned(owner: Any) -> Playback:
    animation, action = owner.animation_data, active_action(owner)
    return Playback(action, slot_for(owner, action), animation.use_nla if animation else True)


def _behind(owner: Any, take: Any) -> Playback:
    """The take's source, as the user has left it under a layer."""
    if nla.is_source_edited(owner):
        return Playback(None, "", True)
    source, live = source_of(take), live_strips(owner)
    if live and all(nla.is_part(owner, strip) for strip in live):
        # The user's copies of the layer stay, and must not show through the source.
        shows = any(nla.keyed_only_by(owner, s.action, [source.action]) for s in live)
        return replace(source, use_nla=source.use_nla and not shows)
    return source


def _stand_in(owner: Any, take: Any) -> None:
    bones = bones_by_path(owner)
    paths = (curve.data_path.rpartition(".") for curve in curves_for(owner, take))
    rests = {f"{b}.{name}": AT_REST[name] for b, _, name in paths if b in bones and name in AT_REST}
    owner[_STAND_IN] = {}
    mark_take(owner[_STAND_IN], source_of(take), rests | _record(take)["held"])


def _hides(owner: Any, action: Any, take: Any) -> bool:
    """Whether an action over a layer is another motion, and not a few keys that adjust it."""
    own, laid = ({curve.data_path for curve in curves_for(owner, each)} for each in (action, take))
    return 2 * len(own & laid) > len(laid)


def _record(take: Any) -> dict[str, Any]:
    record: dict[str, Any] = json.loads(take[_RECORD])
    if record["format"] > TAKE_FORMAT:
        raise InputError(f'The take "{take.name}" is from a newer Poise; update the add-on.')
    return record


def bones_by_path(armature: Any) -> dict[str, Any]:
    return {bone.path_from_id(): bone for bone in armature.pose.bones} if armature.pose else {}


def _release(armature: Any, action: Any, place: dict[str, list[float]]) -> None:
    """Puts the channels that an action keys back to rest, or to what a take found there."""
    owners = bones_by_path(armature)
    for curve in curves_for(armature, action):
        owner, _, channel = curve.data_path.rpartition(".")
        if owner in owners and channel in AT_REST:
            getattr(owners[owner], channel)[curve.array_index] = AT_REST[channel][curve.array_index]
    if is_take(action):
        _restore(armature, _record(action)["held"] | place)


def _restore(armature: Any, values: dict[str, Any]) -> None:
    for path, value in values.items():
        with suppress(ValueError):  # The bone or constraint is gone.
            _assign(armature, path, value)


def _assign(armature: Any, path: str, value: Any) -> None:
    if path.endswith('"]'):  # A custom property, such as a control rig's switch.
        owner, _, key = path[:-2].rpartition('["')
        (armature.path_resolve(owner) if owner else armature)[key] = value
    else:
        owner, _, channel = path.rpartition(".")
        setattr(armature.path_resolve(owner) if owner else armature, channel, value)
