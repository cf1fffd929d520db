"""The training that the Train button starts, and how the last one ended.

A timer watches it. A modal operator would end when another file is opened, and would hold up
Blender's auto-save for as long as it ran.
"""

from __future__ import annotations

import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import bpy

from ....physics_core.errors import InputError, require
from ....physics_core.policy_files import DEMO_POLICY
from ....physics_core.training.plan import Plan
from ...learning.lesson import read_lesson
from ...learning.output import fresh_path, require_trainable, require_writable
from ...learning.preferences import preferred_python
from ...learning.process import Training, TrainingError, find_python
from ...properties.policy_path import saved_policy, store_policy
from .base import redraw_panels

_POLL_S = 0.5


class Watched(NamedTuple):
    """Undo frees Blender's data, so the armature is only described."""

    training: Training
    armature_uid: int
    armature_name: str
    blend: str


class Message(NamedTuple):
    """What the panel says of how a training ended."""

    text: str
    failed: bool = False


@dataclass
class _State:
    run: Watched | None = None
    ending: Message | None = None


state = _State()


def start(armature: Any, out: Path | None = None) -> Watched:
    """Starts training with the armature's saved settings. `out` replaces their file."""
    require(state.run is None, "A training is running; wait for it, or stop it.")
    python, asked = find_python(preferred_python()), armature.poise.training
    lesson = read_lesson(armature)
    out = out or (_resumed(armature) if asked.resume else fresh_path(_folder(), lesson.clip_name))
    require_trainable(out, asked.resume)
    require_writable(out)
    plan = Plan(
        asked.minutes, asked.heading, asked.resume, clip_name=lesson.clip_name, method=asked.method
    )
    training = Training(lesson.shot, out, plan, python)
    state.ending = None
    return Watched(training, armature.session_uid, armature.name, bpy.data.filepath)


def wait(run: Watched) -> Message:
    try:
        while run.training.running:
            time.sleep(_POLL_S)
        return _finish(run)
    finally:
        run.training.close()


def watch(run: Watched) -> None:
    state.run = run
    bpy.app.timers.register(_look, first_interval=_POLL_S, persistent=True)


def leave() -> None:
    """Forgets the training, which then saves and ends by itself."""
    if bpy.app.timers.is_registered(_look):
        bpy.app.timers.unregister(_look)
    if state.run:
        state.run.training.close()
    state.run = state.ending = None


def _look() -> float | None:
    assert state.run
    run = state.run
    if run.training.running:
        if run.training.poll():
            redraw_panels()
        return _POLL_S
    try:
        state.ending = _finish(run)
    finally:
        state.run = None
        run.training.close()
        redraw_panels()
    return None


def _finish(run: Watched) -> Message:
    """Chooses the new policy for its character, if that is still there."""
    training = run.training
    try:
        if not training.result():
            return Message("The training was stopped before it had saved anything.")
    except InputError as fault:
        return Message(str(fault), failed=True)
    except TrainingError as fault:
        print(fault.log, file=sys.stderr)
        return Message(str(fault), failed=True)
    if (armature := _armature_of(run)) is None:
        return Message(f'The policy for "{run.armature_name}" is in "{training.out}".')
    store_policy(armature, training.out)
    verb = "Stopped, and kept" if training.is_stopping else "Trained"
    return Message(f'{verb} "{training.out.name}" for "{armature.name}".')


def _armature_of(run: Watched) -> Any:
    """Opening its file again gives it another uid."""
    objects = bpy.data.objects
    found = next((each for each in objects if each.session_uid == run.armature_uid), None)
    if found is None and run.blend and run.blend == bpy.data.filepath:
        found = objects.get((run.armature_name, None))
    return found if found and found.library is None else None


def _resumed(armature: Any) -> Path:
    path = saved_policy(armature)
    if path is None or path == DEMO_POLICY:
        raise InputError("Resume needs a policy that you trained; choose one, or turn Resume off.")
    return path


def _folder() -> Path:
    """Beside the .blend. One that is not saved yet has only a temporary folder, which is lost."""
    if bpy.data.filepath:
        return Path(bpy.data.filepath).parent
    return Path(bpy.utils.user_resource("DATAFILES"), "poise_policies")
