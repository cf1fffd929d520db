"""`poise train`, from a parsed request to an exit status."""

from __future__ import annotations

import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...physics_core.errors import InputError
from ...physics_core.files.ownership import kept_notice
from ...physics_core.roles.assignment import NotHumanoidError
from ..host.console import BAKED, FAILED, complain, say
from ..learning.lesson import Lesson, read_lesson
from ..learning.output import files_of, require_trainable, require_writable
from ..learning.preferences import preferred_python
from ..learning.process import Training, TrainingError, find_python
from ..properties.to_settings import settings_of
from ..settings import Settings
from .arguments import Request, TrainRequest
from .bake_file import read_file
from .output_names import inputs_of

_POLL_S = 0.1
_OWN_FLAGS = ("--out", "--minutes", "--method", "--jobs", "--seed", "--python")
_OWN_SWITCHES = ("--heading", "--resume")


def train(request: TrainRequest, arguments: Sequence[str]) -> int:
    """`arguments` are those that followed `poise train`."""
    (clip,), out = inputs_of(request.reading), request.out
    python = find_python(request.python or preferred_python())
    require_trainable(out, request.plan.resume)
    lesson, notices = read_file(clip, request.reading, _only_lesson)
    require_writable(out)
    plan = replace(request.plan, clip_name=lesson.clip_name)
    say(
        f'{clip.name}: learning "{plan.clip_name}" for {plan.minutes:g} min; Ctrl-C saves and stops'
    )
    for notice in (*notices, *lesson.notices):
        say(f"  {notice}")
    with closing(Training(lesson.shot, out, plan, python)) as training:
        try:
            saved = _follow(training)
        except TrainingError as fault:
            if fault.log:
                say(fault.log.rstrip(), sys.stderr)
            return complain(str(fault), FAILED)
    if not saved:
        return complain("Interrupted before anything was saved.", FAILED)
    if training.out != out:
        say(f"  {kept_notice(out.name, training.out.stem)}")
    for path in filter(Path.exists, files_of(training.out)):
        say(f"  wrote {path}")
    named = [] if request.reading.inputs else [str(clip)]
    bake = ["poise", "bake", *named, *_reading_flags(arguments), "--policy", str(training.out)]
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    say(f"Bake with it: {join([*bake, '--out', 'takes'])}")
    if training.is_stopping:
        return complain("Interrupted; add --resume to go on from the checkpoint.", FAILED)
    return BAKED


def _only_lesson(armatures: list[Any], request: Request, notices: list[str]) -> Lesson:
    """That of the one humanoid. Any other rig, such as a prop's, is passed over."""
    lessons, refusals = {}, []
    for armature in armatures:

        def settings_for(member: Any, chosen: Any = armature) -> Settings:
            return request.applied_to(settings_of(member), member == chosen)

        try:
            lessons[armature.name] = read_lesson(armature, settings_for)
        except NotHumanoidError as refusal:
            refusals.append(refusal)
        if len(lessons) > 1:
            known = ", ".join(f'"{each.name}"' for each in armatures)
            raise InputError(f"A policy is for one character; choose from {known} with --armature.")
    if not lessons:
        raise refusals[0]
    return lessons.popitem()[1]


def _follow(training: Training) -> bool:
    """Prints its progress until it ends, and says whether it saved."""
    with _stopped_by_interrupt(training):
        running, told = True, False
        while running:
            time.sleep(_POLL_S)
            running = training.running
            for status in training.poll():
                say(str(status))
            if running and training.is_stopping and not told:
                say("Saving; Ctrl-C again ends it at once, with its last checkpoint.")
                told = True
    return training.result()


@contextmanager
def _stopped_by_interrupt(training: Training) -> Iterator[None]:
    """Inside Blender, Ctrl-C raises no `KeyboardInterrupt`, so this sets a handler of its own."""
    try:
        before = signal.signal(signal.SIGINT, lambda *_: training.stop())
    except ValueError:  # A script called from another thread, which gets no signals.
        yield
        return
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL if before is None else before)


def _reading_flags(arguments: Sequence[str]) -> Iterator[str]:
    """The input and the flags that a bake needs too, if it is to have the same ragdoll."""
    words = iter(arguments)
    for word in words:
        if word in _OWN_FLAGS:
            next(words, None)
        elif word.partition("=")[0] not in (*_OWN_FLAGS, *_OWN_SWITCHES):
            yield word
