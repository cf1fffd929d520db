"""Starts and ends the process that simulates."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO, NamedTuple

from ..physics_core import worker as protocol
from ..physics_core.errors import InputError
from .cli import ONE_THREAD

IDLE_S = 1800.0
"""A process that is asked nothing for this long ends by itself."""
_ROOT = Path(__file__).parents[1]
_WATCHED = _ROOT / "physics_core", _ROOT / "presets"


class _Origin(NamedTuple):
    """All that a process takes in when it starts, and would not notice changing."""

    environment: dict[str, str]
    temporary_folder: str
    files: list[tuple[str, int, int]]


class WorkerProcess:
    """One process and its folder. `end` removes both, with the process's children."""

    def __init__(self) -> None:
        self._origin = _origin()
        # Not in the folder, which on Windows an orphan could then not delete.
        self._log = tempfile.TemporaryFile(prefix="poise-")  # noqa: SIM115 (`end` closes it)
        self.folder = Path(tempfile.mkdtemp(prefix="poise-"))
        try:
            self.popen = _start(self.folder, self._origin.environment, self._log)
        except BaseException:
            shutil.rmtree(self.folder, ignore_errors=True)
            raise
        # Also runs when Blender quits.
        self.end = weakref.finalize(self, _end, self.popen, self.folder, self._log)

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


def wheel_folders() -> list[Path]:
    """Blender's Python does not see the wheels that an extension brought until it is told where."""
    return [_folder_holding("pybullet"), _folder_holding("numpy")]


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
    search = [_ROOT.parent] if _module().startswith(f"{_ROOT.name}.") else []
    search += wheel_folders()
    environment = {
        **os.environ,
        **ONE_THREAD,
        "PYTHONPATH": os.pathsep.join(map(str, dict.fromkeys(search))),
    }
    files = [stamp for folder in _WATCHED for stamp in _stamps(folder)]
    return _Origin(environment, tempfile.gettempdir(), sorted(files))


def _stamps(folder: str | Path) -> Iterator[tuple[str, int, int]]:
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_file():
                yield entry.path, entry.stat().st_mtime_ns, entry.stat().st_size
            elif entry.name != "__pycache__":
                yield from _stamps(entry.path)


def _module() -> str:
    # Blender imports an extension as bl_ext.REPOSITORY.NAME. Elsewhere it is just NAME.
    return ".".join(protocol.__name__.split(".")[-3:])


def _start(folder: Path, environment: dict[str, str], log: IO[bytes]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", _module(), str(folder), str(IDLE_S)],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=log,
        stderr=log,
        cwd=folder.parent,  # Windows would not let the user's folder be moved meanwhile.
        env=environment,
        process_group=0,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def _folder_holding(module: str) -> Path:
    spec = find_spec(module)
    if spec is None or spec.origin is None:
        raise InputError(
            f"This Blender has no {module}; install the Poise zip that was built for its system."
        )
    return Path(spec.origin).parents[1 if spec.submodule_search_locations else 0]


def _end(process: subprocess.Popen[bytes], folder: Path, log: IO[bytes]) -> None:
    kill_with_children(process)
    assert process.stdin is not None
    process.stdin.close()
    process.wait()
    log.close()
    shutil.rmtree(folder, ignore_errors=True)
