"""Gives an imported scene its file's frame rate."""

from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np

from ...physics_core.maths.rotations import Array
from ..animation.fcurves import all_curves, keys_of
from ..animation.timeline import Timeline, set_rate
from .frame_rates import ROUNDED_S, rate_of_keys


def adopt_rate(actions: Iterable[Any]) -> None:
    """Sets the rate that these were keyed at, and moves all keys so that they keep their times.

    For glTF, which has times and no rate.
    """
    old_hz = Timeline.of_scene().fps
    times_s = _key_times_s(actions, old_hz)
    if len(times_s) < 2:
        return
    rate_hz = rate_of_keys(times_s, (_key_times_s([each], old_hz) for each in bpy.data.actions))
    if rate_hz == old_hz and _are_whole(times_s * rate_hz, 1e-3):
        return
    set_rate(bpy.context.scene, rate_hz)
    slack, first = ROUNDED_S * rate_hz, times_s[0] * rate_hz
    shift = 0 if _are_whole(first, slack) else round(first) - first
    for curve in (curve for action in bpy.data.actions for curve in all_curves(action)):
        keys = keys_of(curve).astype(float)
        frames = keys[:, 0] * rate_hz / old_hz + shift
        keys[:, 0] = frames.round() if _are_whole(frames, slack) else frames
        curve.keyframe_points.foreach_set("co", keys.astype(np.float32).ravel())
        curve.update()
    _refit_strips()


def _key_times_s(actions: Iterable[Any], rate_hz: float) -> Array:
    """The times of the keys, in order, with one of any that differ only by rounding."""
    frames = (keys_of(curve)[:, 0] for action in actions for curve in all_curves(action))
    times_s = np.unique(np.concatenate([np.empty(0), *frames])) / rate_hz
    return times_s[np.diff(times_s, prepend=-np.inf) > ROUNDED_S]


def _are_whole(frames: Array, slack: float) -> bool:
    return bool((abs(frames - frames.round()) < slack).all())


def _refit_strips() -> None:
    """The importer stashes each clip in a strip of its length."""
    for owner in (*bpy.data.objects, *bpy.data.shape_keys):
        for track in owner.animation_data.nla_tracks if owner.animation_data else ():
            for strip in track.strips:
                first, last = strip.action.frame_range
                strip.action_frame_start = min(first, strip.action_frame_start)
                strip.action_frame_end = last
                strip.action_frame_start = strip.frame_start_ui = first
