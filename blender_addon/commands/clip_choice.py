"""Has an opened file's characters play each clip that the command line asks for."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy

from ...physics_core.errors import require
from ..animation.timeline import set_rate
from ..importing.clips import NoSuchClipError, matching_clips, play_clip, settle_clips
from ..importing.loader import stood_up
from ..properties.to_settings import settings_of
from ..retargeting import adopt_motion
from ..retargeting.motions import Motion, motions_in
from .arguments import Request


def each_clip(
    path: Path, armatures: list[Any], request: Request, notices: list[str]
) -> Iterator[Request]:
    """The request for each, while it plays. What the user should know is added to `notices`."""
    if request.motion is None and request.actions is None:
        notices += settle_clips(path, armatures, request.flags.get("action"))
        yield request
        return
    require(
        len(armatures) == 1,
        f'"{path.name}" has {len(armatures)} characters; choose one with --armature.',
    )
    (armature,) = armatures
    if request.motion:
        clips = _retargeted(path, armature, request, notices)
    else:
        clips = matching_clips(path, armature, request.actions or "")
    for clip in clips:
        if path.suffix.lower() != ".blend":
            play_clip(armature, clip)
        yield request.of_action(clip.name)


def _retargeted(path: Path, armature: Any, request: Request, notices: list[str]) -> list[Any]:
    settings = request.of_action(None).applied_to(settings_of(armature))
    motions = _motions(path, armature, request, settings.repair, notices)
    notices += (notice for motion in motions for notice in motion.notices)
    if path.suffix.lower() != ".blend":
        set_rate(bpy.context.scene, motions[0].performer.clip.rate_hz)
    return stood_up(path, lambda: adopt_motion(armature, motions, settings), notices)


def _motions(
    path: Path, armature: Any, request: Request, repair: bool, notices: list[str]
) -> tuple[Motion, ...]:
    assert request.motion
    named = request.flags.get("action")
    try:
        return motions_in(request.motion, request.actions or named, repair)
    except NoSuchClipError as refusal:
        with suppress(NoSuchClipError):
            if named and matching_clips(path, armature, f"{named}*"):
                notices.append(f'"{named}" is the character\'s own clip, and --motion replaces it.')
                return motions_in(request.motion, None, repair)
        raise refusal from None
