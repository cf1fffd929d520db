"""Keeps a character's keys on objects of their own, out of its source and its takes.

A key on the armature lands in whichever action is showing. In a take the next bake would leave it
behind, and in the source it would alter the clip. So the keys live on an empty: the controls.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import bpy

from ..animation.fcurves import curves_of, remove_curve, slot_for
from ..animation.playback import Playback, live_strips, source_of
from ..scene.cast import in_scene

ASSIST = "poise.assist"
SPEED, HEADING = "poise_keys.speed_m_s", "poise_keys.heading_rad"
INTENSITY = "poise_keys.intensity"
_INHERITED = "_poise_assist_keys"
_KEY_FIELDS = (
    "interpolation", "easing", "handle_left_type", "handle_right_type", "handle_left",
    "handle_right",
)  # fmt: skip


def add_empty(armature: Any, name: str, shape: str, size: float) -> Any:
    empty = bpy.data.objects.new(name, None)
    empty.empty_display_type, empty.empty_display_size = shape, size
    return add_beside(armature, empty)


def add_beside(armature: Any, new: Any) -> Any:
    """Puts an object beside the armature, so that it is appended and linked along with it."""
    scene = bpy.context.scene.collection
    homes = (c for c in scene.children_recursive if c in armature.users_collection)
    next((c for c in homes if not c.library and not c.override_library), scene).objects.link(new)
    return new


def controls_of(armature: Any) -> Any:
    """The empty that holds the character's `poise_keys` and keyed `poise.assist`; made if new."""
    saved = armature.poise
    if not in_scene(saved.controls):
        size = 0.2 * max(armature.dimensions) or 0.3
        saved.controls = add_empty(armature, f"{armature.name} Controls", "CIRCLE", size)
        saved.controls.location = armature.matrix_world.translation
        saved.controls.rotation_euler.x = math.pi / 2
        saved.controls.poise.assist = saved.assist
    return saved.controls


def assist_holder(armature: Any) -> Any:
    """The object whose `poise.assist` counts: the controls once it is keyed there."""
    controls = armature.poise.controls
    return controls if controls and is_keyed(controls, ASSIST) else armature


def intensity_holder(armature: Any) -> Any:
    """The group whose `intensity` counts: the controls' once it is keyed there."""
    controls = armature.poise.controls
    return controls.poise_keys if controls and is_keyed(controls, INTENSITY) else armature.poise


def walk_holder(armature: Any, name: str) -> Any:
    """The group whose "speed_m_s" or "heading_rad" counts: the controls' once it is keyed there."""
    controls = armature.poise.controls
    keyed = controls and is_keyed(controls, f"poise_keys.{name}")
    return controls.poise_keys if keyed else armature.poise.walk


def is_keyed(owner: Any, path: str, playback: Playback | None = None) -> bool:
    """Whether keys or a driver set a property, in this playback or else in what plays now."""
    animation = owner.animation_data
    if animation is None:
        return playback is not None and _curve(owner, playback.action, path) is not None
    playback = playback or Playback(animation.action, "", animation.use_nla)
    strips = live_strips(owner) if playback.use_nla else []
    curves = [animation.drivers.find(path), _curve(owner, playback.action, path)]
    curves += [_curve(owner, strip.action, path) for strip in strips]
    return any(curve is not None and not curve.mute for curve in curves)


def stamp_assist_keys(armature: Any, take: Any) -> None:
    """Notes the assist keys that a new take has from its source, to tell the user's from them."""
    take[_INHERITED] = _assist_keys(armature, take)


def adopt_assist_keys(armature: Any, takes: Iterable[Any]) -> None:
    """Moves to the controls any assist keys that the user has put into these takes."""
    for take in takes:
        inherited = take.get(_INHERITED)
        if inherited is None:
            inherited = _assist_keys(armature, source_of(take).action)
        if _assist_keys(armature, take) in ("", inherited) or take.library:
            continue
        controls, stray = controls_of(armature), _curve(armature, take, ASSIST)
        for key in stray.keyframe_points:
            controls.keyframe_insert(ASSIST, frame=key.co.x)
            curve = _curve(controls, controls.animation_data.action, ASSIST)
            moved = curve.keyframe_points.insert(*key.co)
            for field in _KEY_FIELDS:
                setattr(moved, field, getattr(key, field))
            curve.update()
        remove_curve(take, stray)


def _curve(owner: Any, action: Any, path: str) -> Any:
    curves = curves_of(action, slot_for(owner, action)) if action else []
    return next((curve for curve in curves if curve.data_path == path), None)


def _assist_keys(armature: Any, action: Any) -> str:
    """A fingerprint, which is empty when there are no keys."""
    curve = _curve(armature, action, ASSIST)
    return " ".join(str(key.co[:]) for key in curve.keyframe_points) if curve else ""
