"""Reads the motions that are to be retargeted. A file is opened by a Blender of its own."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NoReturn

from ...physics_core import storage
from ...physics_core.errors import InputError, require
from ...physics_core.files.litter import using
from ...physics_core.processes.parent import parents_lines, refusing_into
from ...physics_core.retargeting import Performer
from .. import properties
from ..animation.playback import source_playback
from ..importing.clips import NoSuchClipError, matching_clips, play_clip, settle_clips
from ..importing.loader import load_file, stood_up
from ..importing.size_check import require_openable
from ..pipeline.repairing import with_repairs
from ..processes.children import Child, own_environment, serving_with_blender, tell
from ..properties.to_settings import settings_of
from ..rigs.reader import Source, at_rest, motion_range, read_rig
from ..scene.solids import Solids
from ..settings import Settings

_MOTIONS_FILE = "motions.npz"


@dataclass(frozen=True)
class Motion:
    name: str
    performer: Performer
    """Its clip has the rate at which it plays."""
    first_frame: int
    notices: tuple[str, ...]


@dataclass(frozen=True)
class _Answer:
    motions: tuple[Motion, ...]
    no_such_clip: str = ""


def performer_of(armature: Any, source: Source) -> Performer:
    rest = at_rest(armature, source, range(1)).clip
    return Performer(source.skeleton, source.roles, rest, source.clip, source.skin)


def motion_of(armature: Any, repair: bool) -> Motion:
    """What another armature of this scene plays."""
    saved = settings_of(armature)
    settings = Settings(
        action=saved.action, bones=saved.bones, ragdoll=saved.ragdoll, repair=repair
    )
    playback = source_playback(armature, settings.action)
    require(
        motion_range(armature, playback) is not None,
        f'"{armature.name}" has no motion to retarget; choose an animated armature.',
    )
    captured = replace(read_rig(armature, settings), notices=())  # Only repairs matter here.
    source = with_repairs(captured, settings, Solids((), {}, ()))
    played = replace(source.clip, rate_hz=source.timeline.fps)
    performer = replace(performer_of(armature, source), clip=played)
    name = (playback.action or armature).name
    return Motion(name, performer, source.frames[0], source.notices)


def motions_in(path: Path, pattern: str | None, repair: bool) -> tuple[Motion, ...]:
    """The clips that match, or else the one that the file plays. The open scene is not touched."""
    require_openable(path)
    command = serving_with_blender("blender_addon.retargeting.motions")
    with closing(Child(command, own_environment(with_search_path=True))) as child:
        tell(child.process, json.dumps([str(path.absolute()), pattern, repair]))
        if child.process.wait():
            raise OSError(
                f'Blender could not read "{path.name}" ({child.ending}: {child.last_words}); '
                "check that it opens in Blender."
            )
        child.raise_any_refusal()
        answer = storage.load(_Answer, child.folder / _MOTIONS_FILE)
    if answer.no_such_clip:
        raise NoSuchClipError(answer.no_such_clip)
    return answer.motions


def serve(folder: str) -> NoReturn:
    """The child's side of `motions_in`."""
    status = 1
    try:
        with using(Path(folder)), refusing_into(Path(folder)):
            path, pattern, repair = json.loads(parents_lines().readline())
            try:
                answer = _Answer(tuple(_read(Path(path), pattern, repair)))
            except NoSuchClipError as refusal:
                answer = _Answer((), str(refusal))
            storage.save(answer, Path(folder, _MOTIONS_FILE))
        status = 0
    except Exception as fault:
        print(repr(fault), flush=True)
    finally:
        os._exit(status)  # The bpy module can hang or crash in a normal exit.


def _read(path: Path, pattern: str | None, repair: bool) -> Iterator[Motion]:
    properties.register()
    found = load_file(path)
    armature = next((each for each in found if source_playback(each, None).action), found[0])
    notices = settle_clips(path, [armature], None) if pattern is None else []
    for clip in [None] if pattern is None else matching_clips(path, armature, pattern):
        if clip:
            play_clip(armature, clip)
            armature.poise.action = None
        try:
            motion = stood_up(path, lambda: motion_of(armature, repair), [])
        except InputError as fault:
            raise InputError(f'In "{path.name}": {fault}') from None
        yield replace(motion, notices=(*notices, *motion.notices))
