"""Runs the trainer in another Python, and follows it by polling."""

import json
import os
import shutil
import sys
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from ...physics_core import storage
from ...physics_core.errors import InputError
from ...physics_core.files.litter import remove_partial_files
from ...physics_core.processes.parent import SHOT_FILE
from ...physics_core.shot import Shot
from ...physics_core.training import worker as protocol
from ...physics_core.training.plan import Plan, Status, training_files
from ..processes import children
from ..processes.children import Child, own_environment, plain_environment, serving, tell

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


class Training(Child):
    """One run. If it is closed, or Blender ends, before it has finished, it saves and ends."""

    may_finish = True

    def __init__(self, shot: Shot, out: Path, plan: Plan, python: Path) -> None:
        self.out = training_files(out).path()
        """Where the policy goes, which is a free name if `out` is the user's."""
        self.statuses: list[Status] = []
        self._python, self._read_bytes = python, 0
        self._stopped_at_s: float | None = None
        self._killed, self._stamp_before = False, _stamp(self.out)
        is_own = python == Path(sys.executable)  # Another could not use this one's libraries.
        environment = own_environment(with_search_path=True) if is_own else plain_environment()
        try:
            super().__init__(serving("physics_core.training.worker", python=python), environment)
        except children.StartError as fault:
            cause = f'"{python}" cannot be run ({fault.strerror})'
            raise InputError(f"{cause}; {_CHOOSE_PYTHON}.") from None
        try:
            storage.save(shot, self.folder / SHOT_FILE)
        except BaseException:
            self.close()
            raise
        tell(self.process, json.dumps({"out": str(out.absolute()), "plan": asdict(plan)}))

    @property
    def is_stopping(self) -> bool:
        return self._stopped_at_s is not None

    def poll(self) -> list[Status]:
        """Those that are new, which it also adds to `statuses`."""
        try:
            with (self.folder / protocol.STATUS_FILE).open("rb") as file:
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
        if self._stopped_at_s is None:
            self._stopped_at_s = time.monotonic()
            tell(self.process)
        elif self.running and time.monotonic() - self._stopped_at_s > _ECHO_S:
            self._killed = True
            children.kill_with_children(self.process.pid)

    def close(self) -> None:
        super().close()
        remove_partial_files(self.out)

    def result(self) -> bool:
        """Once it has ended: whether it saved. Raises its `InputError`, or `TrainingError`."""
        status, folder = self.process.wait(), self.folder
        if (saved := folder / protocol.SAVED_FILE).exists():
            with suppress(ValueError):  # A full disk may have cut it short.
                self.out = self.out.with_name(json.loads(saved.read_bytes()))
            return True
        if self._killed:
            return _stamp(self.out) != self._stamp_before
        self.raise_any_refusal()
        if (failure := folder / protocol.FAILURE_FILE).exists():
            raise TrainingError(failure.read_text(encoding="utf-8").rstrip("."))
        last_words = self.last_words or self.ending
        if status >= 0 and not (folder / protocol.STATUS_FILE).exists():
            raise InputError(f'"{self._python}" cannot run Poise ({last_words}); {_CHOOSE_PYTHON}.')
        if status > 0 and "Traceback" in self.log:
            raise TrainingError(last_words, self.log)
        if status:
            raise TrainingError(self.ending)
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
