"""A child process that bakes one task after another, and whose crash costs only the current one.

It is driven by polling, so it needs no thread and works the same on every system.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict, replace
from pathlib import Path

from ...physics_core.files.litter import temporary_folder
from ..host.console import FAILED
from ..processes.children import PACKAGE, ending, own_environment, temporary_files_in
from ..processes.janitor import APART, Janitor, kill, litter_at, partial_files, sweep
from .tasks import FOLDER_VARIABLE, OUTCOME_FILE, TASK_FILE, Outcome, Task

POLL_S = 0.02
_START_LIMIT_S = 300.0
_MOST_TASKS = 100
"""A process is replaced after this many, which bounds whatever Blender's importers leak."""
_LOG_FILE = "log.txt"


class Baker:
    """Starts a process when it needs one. `close` ends it and deletes its unfinished files."""

    def __init__(self) -> None:
        self.task: Task | None = None
        self._child: _Child | None = None
        self._since_s = 0.0
        self._begun = False

    def start(self, task: Task) -> None:
        if self._child and (self._child.served >= _MOST_TASKS or self._child.status is not None):
            self.close()
        self._child = self._child or _Child()
        self._child.send(task)
        self.task, self._since_s, self._begun = task, time.monotonic(), False

    def poll(self) -> Outcome | None:
        """The current task's outcome, once there is one."""
        assert self.task and self._child
        child, status = self._child, self._child.status
        if not self._begun and child.has_begun():  # Blender's start does not count against a clip.
            self._since_s, self._begun = time.monotonic(), True
        seconds = time.monotonic() - self._since_s
        outcome = child.receive()
        if outcome is None:
            if (reason := self._trouble(status, seconds)) is None:
                return None
            outcome = Outcome(FAILED, reason)
        self.task = None
        if outcome.status == FAILED:  # Whatever went wrong may have damaged the process.
            self.close()
        return replace(outcome, seconds=seconds)

    def close(self) -> None:
        if self._child:
            self._child.close()
        self._child = self.task = None

    def _trouble(self, status: int | None, seconds: float) -> str | None:
        assert self.task and self._child
        if status is not None and not self._begun:
            return (
                f"Blender ended as it started ({ending(status)}: {self._child.last_words()}); "
                "check that Poise bakes a single clip on this machine."
            )
        if status is not None:
            return (
                f"Blender crashed or was killed ({ending(status)}); "
                "check that the clip opens in Blender, and that there is enough memory."
            )
        if not self._begun and seconds > _START_LIMIT_S:
            return f"Blender did not start in {_START_LIMIT_S:g} s; check this machine's load."
        limit_s = self.task.time_limit_s
        if self._begun and limit_s is not None and seconds > limit_s:
            return (
                f"It was stopped at the time limit of {limit_s:g} s; "
                "raise --time-limit, or bake fewer frames."
            )
        return None


class _Child:
    """The process, with a folder for its messages and temporary files, and a janitor."""

    def __init__(self) -> None:
        self.served = 0
        with ExitStack() as stack:
            self._janitor = stack.enter_context(closing(Janitor()))
            self._folder = stack.enter_context(temporary_folder())
            self._litter = [litter_at(self._folder)]
            self._janitor.instruct(self._litter)
            places = temporary_files_in(self._folder) | {FOLDER_VARIABLE: str(self._folder)}
            with (self._folder / _LOG_FILE).open("wb") as log:
                self._process = subprocess.Popen(
                    _command(),
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    env=own_environment(with_search_path=True) | places,
                    bufsize=0,
                    **APART,
                )
            self._tidy = stack.pop_all().close

    @property
    def status(self) -> int | None:
        return self._process.poll()

    def send(self, task: Task) -> None:
        assert self._process.stdin
        self.served += 1
        self._litter[1:] = [partial_files(Path(task.out_stem))]
        self._janitor.instruct(self._litter, self._process.pid)
        (self._folder / TASK_FILE).write_text(json.dumps(asdict(task)), encoding="utf-8")
        with suppress(OSError):  # If it has died, `status` says so.
            self._process.stdin.write(b"\n")

    def has_begun(self) -> bool:
        return not os.path.lexists(self._folder / TASK_FILE)

    def receive(self) -> Outcome | None:
        path = self._folder / OUTCOME_FILE
        try:
            outcome = Outcome(**json.loads(path.read_bytes()))
            path.unlink()
        except (FileNotFoundError, PermissionError):  # Windows refuses during the rename.
            return None
        del self._litter[1:]
        self._janitor.instruct(self._litter, self._process.pid)
        return outcome

    def last_words(self) -> str:
        lines = (self._folder / _LOG_FILE).read_text("utf-8", "replace").strip().splitlines()
        return lines[-1][:200] if lines else "no message"

    def close(self) -> None:
        if self.status is None:
            kill(self._process.pid)
        self._process.communicate()
        self._janitor.instruct(self._litter)
        self._tidy()
        sweep(*self._litter)


def blender_program() -> str:
    """Empty unless this runs inside the Blender application."""
    return str(sys.modules["bpy"].app.binary_path) if "bpy" in sys.modules else ""


def _command() -> list[str]:
    """A process like this one: Blender, or Python with the bpy module."""
    package = __name__.rsplit(".", 3)[0]  # In Blender it is bl_ext.REPOSITORY.poise.
    if program := blender_program():
        command = [program, "--background", "--python-exit-code", "1"]
        if sys.modules["bpy"].app.factory_startup:
            command.append("--factory-startup")
        command += ["--addons", package] if "--addons" in sys.argv else []
        command.append("--python-expr")
    else:
        package, command = PACKAGE, [sys.executable, "-P", "-c"]
    module = f"{package}.blender_addon.batching.child_main"
    return [*command, f"import importlib; importlib.import_module({module!r}).serve()"]
