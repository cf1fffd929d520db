"""A walking mannequin that is about to be shoved, for a first result in an empty scene."""

from typing import Any

import bpy

from .. import directing
from ..animation.playback import alone, play
from . import motions
from .mannequin import action_for, add_mannequin

_SECONDS = 6.0
_SHOVED_S = 2.0


def add_demo_character() -> Any:
    """Adds it at the 3D cursor, at the scene's own rate, and returns its armature, selected."""
    context = bpy.context
    scene, is_first = context.scene, not bpy.data.actions
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for other in context.selected_objects:
        other.select_set(False)
    rate_hz = scene.render.fps / scene.render.fps_base
    motion = motions.generated_walk(_SECONDS, rate_hz)
    rig = add_mannequin()
    rig.location = scene.cursor.location
    play(rig, alone(rig, action_for(rig, motion)))
    if is_first:  # Any other animation has a better claim to the timeline.
        scene.frame_start, scene.frame_end = 1, len(motion.hips_m)
        scene.frame_set(1)
    context.view_layer.update()
    directing.add_push(rig, "chest", round(_SHOVED_S * rate_hz) + 1, direction=(1, 0, 0))
    return rig
