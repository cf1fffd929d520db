"""Reads the scene into a shot."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import Any

from ..physics_core.bone_map import BoneMap
from ..physics_core.fitting import fit_ragdoll
from ..physics_core.shot import ContactOverride, Shot
from .baking import require_unconstrained
from .playback import (
    source_playback,
)
from .reading import Source, read_rig
from .settings import Settings


@dataclass(frozen=True)
class Job:
    """A shot, and the way back into the scene. Undo frees Blender's data, so none is held."""

    shot: Shot
    source: Source
    bone_map: BoneMap
    armature_uid: int
    action_uid: int | None
    slot: str
    use_nla: bool
    read_s: float
    others: tuple[Job, ...] = ()
    """One for each of `shot.others`."""
    prop_uids: tuple[int, ...] = ()
    """The object of each of `shot.scenery.props`."""
    notices: tuple[str, ...] = ()
    """About the scene and the settings. Those about the rig are in `source`."""


def prepare(armature: Any, settings: Settings) -> Job:
    """Reads the armature and builds its shot. Changes nothing."""
    started = time.perf_counter()
    source = read_rig(armature, settings)
    ragdoll, bone_map = fit_ragdoll(
        source.skeleton, source.clip, source.roles, skin=source.skin, mass_kg=settings.mass_kg
    )
    require_unconstrained(armature, (source.skeleton.names[bone] for bone in bone_map.bones))

    def seconds(frame: float) -> float:
        return (frame - source.frames[0]) / source.clip.rate_hz

    shot = Shot(
        ragdoll,
        bone_map.to_bodies(source.clip),
        controller=settings.controller,
        muscles=settings.muscles,
        assist=settings.assist,
        pushes=settings.pushes,
        effort=settings.effort,
        seed=settings.seed,
        resume=settings.resume,
        floor_m=None if settings.floor_z is None else settings.floor_z * source.metres_per_unit,
        contacts=tuple(
            # A frame lasts half a frame either side, so no rounding can drop an end.
            ContactOverride(
                span.foot,
                seconds(span.frame_start - 0.5),
                seconds(span.frame_end + 0.5),
                span.planted,
            )
            for span in settings.contacts
        ),
    )
    playback = source_playback(armature, settings.action)
    return Job(
        shot,
        source,
        bone_map,
        armature_uid=armature.session_uid,
        action_uid=playback.action.session_uid if playback.action else None,
        slot=playback.slot,
        use_nla=playback.use_nla,
        read_s=time.perf_counter() - started,
    )
