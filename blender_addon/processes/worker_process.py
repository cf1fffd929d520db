"""Starts and ends the process that simulates."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO, NamedTuple

from ...physics_core.errors import require
from ...physics_core.files.litter import temporary_folder
from .children import PACKAGE, own_environment, temporary_files_in

IDLE_S = 1800.0
"""A process that is asked nothing for this long ends by itself."""
_ROOT = Path(__file__).parents[2]
_WATCHED = _ROOT / "physics_core", _ROOT / "presets"


class _Origin(NamedTuple):
    """All that a process takes in when it starts, and would not notice changing."""

    environment: dict[str, str]
    temporary_folder: str
    files: list[tuple[str, int, int]]


class WorkerProcess:
    """One process and its folder. `end` removes both, with the process's children."""

    def __init__(self) -> None:
        require(
            find_spec("pybullet") is not None,
            "This Blender has no pybullet; install the Poise zip that was built for its system.",
        )
        self._origin = _origin()
        with ExitStack() as stack:
            # Not in the folder, which on Windows an orphan could then not delete.
            self._log = stack.enter_context(tempfile.TemporaryFile(prefix="poise-"))
            self.folder = stack.enter_context(temporary_folder())
            self.popen = _start(self.folder, self._origin.environment, self._log)
            stack.callback(_end, self.popen)
            self.end = weakref.finalize(self, stack.pop_all().close)  # Also when Blender quits.

    @property
    def is_sound(self) -> bool:
        """Whether it is alive, and would do just what a new one would."""
        return self.popen.poll() is None and self.folder.exists() and self._origin == _origin()

    @property
    def log(self) -> str:
        """All that it printed. Read it only once it has ended."""
        self._log.seek(0)
        return self._log.read().decode("utf-8", "replace")

    def send(self, line: str) -> None:
        assert self.popen.stdin is not None
        with suppress(OSError):  # If it has died, whoever waits for its answer is told.
            self.popen.stdin.write(f"{line}\n".encode())


def kill_with_children(process: subprocess.Popen[bytes]) -> None:
    """For one that leads a process group, which also holds the children of a crashed one."""
    if sys.platform == "win32":
        if process.poll() is None:
            subprocess.run(
                ["taskkill", "/T", "/F", "/PID", str(process.pid)],
                check=False,  # It may have finished since the poll.
                capture_output=True,
                creationflags=subprocess.CREATE_NO_WINDOW,
            )
    elif process.poll() != 0:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)


def _origin() -> _Origin:
    files = [stamp for folder in _WATCHED for stamp in _stamps(folder)]
    return _Origin(own_environment(), tempfile.gettempdir(), sorted(files))


def _stamps(folder: str | Path) -> Iterator[tuple[str, int, int]]:
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_file():
                yield entry.path, entry.stat().st_mtime_ns, entry.stat().st_size
            elif entry.name != "__pycache__":
                yield from _stamps(entry.path)


def _start(folder: Path, environment: dict[str, str], log: IO[bytes]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", f"{PACKAGE}.physics_core.worker", str(folder), str(IDLE_S)],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=log,
        stderr=log,
        cwd=folder.parent,  # Windows would not let the user's folder be moved meanwhile.
        env=environment | temporary_files_in(folder),
        process_group=0,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def _end(process: subprocess.Popen[bytes]) -> None:
    kill_with_children(process)
    assert process.stdin is not None
    process.stdin.close()
    process.wait()
