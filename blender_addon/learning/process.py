"""Runs the trainer in another Python, and follows it by polling."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import weakref
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from typing import IO

from ...physics_core import storage
from ...physics_core.errors import InputError
from ...physics_core.files.litter import remove_partial_files, temporary_folder
from ...physics_core.shot import Shot
from ...physics_core.training import worker as protocol
from ...physics_core.training.plan import Plan, Status, training_files
from ..processes.children import ending, own_environment, plain_environment, temporary_files_in
from ..processes.janitor import APART
from ..processes.worker_process import kill_with_children

_LAUNCHER = Path(__file__).absolute().with_name("launcher.py")
_IN_ENVIRONMENT = ("bin/python", "Scripts/python.exe", "python.exe")
_ECHO_S = 1.0
"""A double click, or a Ctrl-C that a wrapper also passes on, comes again within this time."""
_CHOOSE_PYTHON = "name a Python 3.11 or later in Poise's preferences or with --python"


class TrainingError(RuntimeError):
    """The process failed. The message is one sentence; `log` has any traceback."""

    def __init__(self, cause: str, log: str = "") -> None:
        super().__init__(
            f"The training stopped unexpectedly ({cause}); what it had saved is kept, so resume "
            "it, with fewer jobs if memory is short."
        )
        self.log = log


class Training:
    """One run. If it is closed, or Blender ends, before it has finished, it saves and ends."""

    def __init__(self, shot: Shot, out: Path, plan: Plan, python: Path) -> None:
        self.out = training_files(out).path()
        """Where the policy goes, which is a free name if `out` is the user's."""
        self.statuses: list[Status] = []
        self._python, self._read_bytes = python, 0
        self._stopped_at_s: float | None = None
        self._killed, self._stamp_before = False, _stamp(self.out)
        with ExitStack() as stack:
            # Not in the folder, which on Windows an orphan could then not delete.
            self._log = stack.enter_context(tempfile.TemporaryFile(prefix="poise-"))
            self._folder = stack.enter_context(temporary_folder())
            storage.save(shot, self._folder / protocol.SHOT_FILE)
            order = json.dumps({"out": str(out.absolute()), "plan": asdict(plan)})
            (self._folder / protocol.ORDER_FILE).write_text(order, encoding="utf-8")
            self._process = _start(python, self._folder, self._log)
            stack.callback(_let_go, self._process, out)
            self.close = weakref.finalize(self, stack.pop_all().close)

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    @property
    def is_stopping(self) -> bool:
        return self._stopped_at_s is not None

    def poll(self) -> list[Status]:
        """Those that are new, which it also adds to `statuses`."""
        try:
            with (self._folder / protocol.STATUS_FILE).open("rb") as file:
                file.seek(self._read_bytes)
                *lines, _unfinished = file.read().split(b"\n")
        except OSError:
            return []
        known = len(self.statuses)
        for line in lines:
            self._read_bytes += len(line) + 1
            with suppress(ValueError):  # A full disk may have cut it short.
                self.statuses.append(Status(**json.loads(line)))
        return self.statuses[known:]

    def stop(self) -> None:
        """Asks it to save and end. Asked again, it is ended at once, with its last checkpoint."""
        assert self._process.stdin is not None
        if self._stopped_at_s is None:
            self._stopped_at_s = time.monotonic()
            with suppress(OSError):  # It may have ended meanwhile.
                self._process.stdin.write(b"\n")
        elif time.monotonic() - self._stopped_at_s > _ECHO_S:
            self._killed = True
            kill_with_children(self._process)

    def result(self) -> bool:
        """Once it has ended: whether it saved. Raises its `InputError`, or `TrainingError`."""
        status, folder = self._process.wait(), self._folder
        if (saved := folder / protocol.SAVED_FILE).exists():
            with suppress(ValueError):  # A full disk may have cut it short.
                self.out = self.out.with_name(json.loads(saved.read_bytes()))
            return True
        if self._killed:
            return _stamp(self.out) != self._stamp_before
        if (refusal := folder / protocol.REFUSAL_FILE).exists():
            raise InputError(refusal.read_text(encoding="utf-8"))
        if (failure := folder / protocol.FAILURE_FILE).exists():
            raise TrainingError(failure.read_text(encoding="utf-8").rstrip("."))
        self._log.seek(0)
        log = self._log.read().decode("utf-8", "replace")
        last_words = log.strip().rpartition("\n")[2].strip(" .")[:200] or ending(status)
        if status >= 0 and not (folder / protocol.STATUS_FILE).exists():
            raise InputError(f'"{self._python}" cannot run Poise ({last_words}); {_CHOOSE_PYTHON}.')
        if status > 0 and "Traceback" in log:
            raise TrainingError(last_words, log)
        if status:
            raise TrainingError(ending(status))
        return False


def find_python(named: str | None) -> Path:
    """From a program's path or name, or an environment's folder; by default, this Python."""
    if not named:
        return Path(sys.executable)
    path = os.path.expanduser(named)  # noqa: PTH111 (Path would drop the ./ of ./python)
    for candidate in (path, *(str(Path(path, inside)) for inside in _IN_ENVIRONMENT)):
        if found := shutil.which(candidate):
            return Path(found).absolute()  # Following its link would leave a virtual environment.
    raise InputError(f'There is no Python at "{named}"; {_CHOOSE_PYTHON}.')


def _stamp(path: Path) -> int | None:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return None


def _start(python: Path, folder: Path, log: IO[bytes]) -> subprocess.Popen[bytes]:
    is_own = python == Path(sys.executable)  # Another could not use this one's libraries.
    environment = own_environment(with_search_path=True) if is_own else plain_environment()
    # The safe path keeps the launcher's neighbours from hiding modules of the same names.
    environment |= temporary_files_in(folder) | {"PYTHONSAFEPATH": "1"}
    try:
        return subprocess.Popen(
            [python, _LAUNCHER, folder],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            cwd=folder.parent,  # Windows would not let the user's folder be moved meanwhile.
            env=environment,
            **APART,  # Ctrl-C must not reach it, or it could not save.
        )
    except OSError as fault:
        raise InputError(
            f'"{python}" cannot be run ({fault.strerror}); {_CHOOSE_PYTHON}.'
        ) from None


def _let_go(process: subprocess.Popen[bytes], out: Path) -> None:
    assert process.stdin is not None
    if process.poll() is not None:
        kill_with_children(process)
        remove_partial_files(out)
    process.stdin.close()
