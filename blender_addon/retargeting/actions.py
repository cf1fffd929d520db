"""Keys a retargeted motion as an action of the character's own."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...physics_core import retargeting
from ...physics_core.errors import require
from ..animation.playback import AT_REST, Playback, alone, unmark_take
from ..animation.rotation_channels import rotation_channel
from ..animation.timeline import Timeline
from ..baking.action import bake
from ..baking.control_action import bake_controls
from ..baking.posed_rig import OBJECT, Values
from ..baking.posing import pose_as
from ..host.limits import require_readable
from ..host.typed_paths import typed_path
from ..properties.to_settings import settings_of
from ..rigs.reader import Source, at_rest, read_rig, require_rig
from ..settings import Settings
from ..takes import library
from .motions import Motion, motion_of, motions_in, performer_of


def retarget(armature: Any, motion: Any, clip: str | None = None) -> list[Any]:
    """New actions for the armature, from another armature or from a file. It plays the first.

    `clip` is the name of one of the file's clips, or a pattern for several.
    """
    return [action for action, _ in _retarget(armature, motion, clip)]


def adopt_saved_motion(armature: Any) -> list[str]:
    """Retargets what the Motion fields name, and empties them. Returns any notices."""
    saved = armature.poise
    motion = saved.motion_armature or (saved.motion_file and bpy.path.abspath(saved.motion_file))
    if not motion:
        return []
    made = _retarget(armature, motion, saved.motion_clip or None)
    saved.motion_armature, saved.motion_file, saved.motion_clip = None, "", ""
    return [notice for _, each in made for notice in each.notices]


def _retarget(armature: Any, motion: Any, clip: str | None) -> list[tuple[Any, Motion]]:
    require_rig(armature)
    settings = settings_of(armature)
    if isinstance(motion, str | Path):
        motions = motions_in(typed_path(motion), clip, settings.repair)
    else:
        require(motion != armature, "The motion is the character's own; choose another armature.")
        motions = (motion_of(motion, settings.repair),)
    return list(zip(adopt_motion(armature, motions, settings), motions, strict=True))


def adopt_motion(armature: Any, motions: tuple[Motion, ...], settings: Settings) -> list[Any]:
    """An action for each. The armature plays the first, and its old ones are kept."""
    plain = replace(settings, frames=None, controller="pd", time_scale=1.0)
    own = read_rig(armature, plain)
    actions = [_action_of(armature, own, motion) for motion in motions]
    library.choose(armature, None)
    library.switch(armature, alone(armature, actions[0]))
    armature.poise.action = None
    bpy.context.view_layer.update()
    return actions


def _action_of(armature: Any, own: Source, motion: Motion) -> Any:
    clip, bones = retargeting.retarget(motion.performer, performer_of(armature, own))
    rate_hz = Timeline.of_scene().fps
    if abs(rate_hz / clip.rate_hz - 1) > 1e-4:
        clip = clip.resampled(rate_hz, max(int(clip.duration_s * rate_hz + 1e-3) + 1, 2))
    frames = range(motion.first_frame, motion.first_frame + len(clip.times_s))
    require_readable(len(frames), len(armature.data.bones))
    rest, nothing = at_rest(armature, own, frames), Playback(None, "", use_nla=False)
    posing = pose_as(rest, clip, bones)
    posing = replace(posing, values=_resting(armature, own) | posing.values)
    if rest.controls:
        action = bake_controls(armature, nothing, rest, None, posing)
    else:
        action = bake(armature, nothing, rest, posing)
    unmark_take(action)
    action.name = motion.name
    return action


def _resting(armature: Any, own: Source) -> Values:
    """One key for whatever an earlier action or pose would leave out of place."""
    values: Values = {}
    for at, info in (*enumerate(own.rig_poses.bones), (OBJECT, None)):
        owner = armature.pose.bones[info.name] if info else armature
        for name in ("location", rotation_channel(owner.rotation_mode), "scale"):
            played = own.rig_poses.channels[name][:, at]
            wanted = np.array(AT_REST[name]) if info else played[0]
            if (at == OBJECT or not own.controls) and np.abs(played - wanted).max() > 1e-6:
                values[at, name] = wanted[None]
    return values
