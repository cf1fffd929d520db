"""The rule of `physics_core.files.ownership`, applied to Blender's actions and NLA strips.

An action's proof is a fingerprint that it carries. A strip can carry nothing, so whoever adds one
keeps its `strip_state`. Whatever has no proof is the user's.
"""

import hashlib
from collections.abc import Mapping
from typing import Any

import bpy
import numpy as np

from .fcurves import all_curves

SEAL_FORMAT = 1
_SEAL = "_poise_seal"
_KEY_FIELDS = (
    *((name, 2, np.float32) for name in ("co", "handle_left", "handle_right")),
    *((name, 1, np.int32) for name in ("interpolation", "easing", "type")),
)
_PLAIN_STRIP = {
    "scale": 1.0, "repeat": 1.0, "blend_in": 0.0, "blend_out": 0.0, "mute": False,
    "use_reverse": False, "use_animated_time": False,
}  # fmt: skip


def seal(action: Any) -> None:
    """Notes that Poise made the action, and has finished with it."""
    action[_SEAL] = _fingerprint(action)


def is_unedited(action: Any) -> bool:
    """False for a copy too, which has another name."""
    return action.library is None and action.get(_SEAL) == _fingerprint(action)


def user_of(action: Any, own_references: Mapping[Any, int]) -> Any:
    """A data-block that uses the action, or None. Poise's own pointers to it are no use of it.

    `own_references` counts those, by the object that holds them.
    """
    users = bpy.data.user_map(subset=[action])[action] - {action}
    holders = [user for user in users if own_references.get(user)]
    if others := users.difference(holders):
        return min(others, key=lambda user: user.name)
    if action.users - action.use_fake_user > sum(own_references.values()):
        return next(iter(holders), action)
    # Blender does not count a driver as a user.
    return next((holder for holder in holders if _drives_from(holder, action)), None)


def preserve(action: Any | None) -> None:
    """Keeps an action in the saved file even when nothing points at it."""
    if action is not None and action.library is None:
        action.use_fake_user = True


def discard(action: Any) -> None:
    """Deletes an action that Poise no longer needs, unless it has become the user's."""
    if not is_unedited(action):
        preserve(action)
    elif user_of(action, {}) is None:
        bpy.data.actions.remove(action)


def strip_state(track: Any, strip: Any) -> list[Any]:
    """The names of the track and of the strip, and what else Poise sets; as JSON values."""
    frames = strip.frame_start, strip.frame_end
    return [track.name, strip.name, *frames, strip.blend_type, strip.extrapolation]


def is_strip_unedited(track: Any, strip: Any, state: list[Any]) -> bool:
    """Whether it has that state and is otherwise plain. Its action and influence are not judged."""
    played = strip.action_frame_start, strip.action_frame_end
    return (
        strip_state(track, strip) == state
        and all(np.isclose(getattr(strip, name), value) for name, value in _PLAIN_STRIP.items())
        and np.allclose((strip.frame_start, strip.frame_end), played)
        and not (strip.modifiers or track.mute or track.lock)
    )


def _fingerprint(action: Any) -> str:
    """A hash of the action. It leaves out bones' names, since renaming one is no edit."""
    markers = [(marker.name, marker.frame) for marker in action.pose_markers]
    notes = sorted(key for key in action.keys() if not key.lstrip("_").startswith("poise"))  # noqa: SIM118
    flags = (action.use_frame_range, action.use_cyclic, action.asset_data is None)
    digest = hashlib.sha256(
        repr((action.name, action.frame_range[:], flags, markers, notes)).encode()
    )
    for curve in all_curves(action):
        modifiers = [modifier.type for modifier in curve.modifiers]
        channel = curve.data_path.rpartition('"]')[2], curve.array_index
        digest.update(repr((channel, curve.mute, curve.extrapolation, modifiers)).encode())
        for name, width, kind in _KEY_FIELDS:
            values = np.empty(width * len(curve.keyframe_points), kind)
            curve.keyframe_points.foreach_get(name, values)
            digest.update(values.tobytes())
    return f"{SEAL_FORMAT}:{digest.hexdigest()}"


def _drives_from(owner: Any, action: Any) -> bool:
    curves = owner.animation_data.drivers if owner.animation_data else ()
    return any(t.id == action for c in curves for v in c.driver.variables for t in v.targets)
