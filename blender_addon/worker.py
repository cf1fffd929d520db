"""Runs a shot in another process, so that Blender stays responsive and outlives a crash."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import weakref
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from ..physics_core import storage
from ..physics_core import worker as protocol
from ..physics_core.errors import InputError
from ..physics_core.shot import Shot, Take
from .cli import ONE_THREAD

_LOG_FILE = "log.txt"


class WorkerError(RuntimeError):
    """The worker ended without a take. The message is one sentence; `log` has the details."""

    def __init__(self, status: int, log: str) -> None:
        super().__init__(
            f"The simulation stopped unexpectedly (status {status}) and nothing was changed; "
            "try again, and see the system console if it recurs."
        )
        self.log = log


class Worker:
    """One running simulation. `close` ends it, with its children, and deletes its files."""

    def __init__(self, shot: Shot, jobs: int = 1) -> None:
        self._started_s = time.perf_counter()
        self.folder = Path(tempfile.mkdtemp(prefix="poise-"))
        try:
            storage.save(shot, self.folder / protocol.SHOT_FILE)
            self._process = _start(self.folder, jobs)
        except BaseException:
            shutil.rmtree(self.folder, ignore_errors=True)
            raise
        # Also runs when Blender quits in the middle of a simulation.
        self._finalizer = weakref.finalize(self, _end, self._process, self.folder)

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    @property
    def elapsed_s(self) -> float:
        return time.perf_counter() - self._started_s

    @property
    def progress(self) -> float:
        """The share that is done, from 0 to 1."""
        try:
            return (self.folder / protocol.PROGRESS_FILE).stat().st_size / protocol.PROGRESS_BYTES
        except FileNotFoundError:
            return 0.0

    def take(self) -> Take:
        """Waits for the result. Raises the simulation's `InputError`, or `WorkerError`."""
        if status := self._process.wait():
            raise WorkerError(status, (self.folder / _LOG_FILE).read_text("utf-8", "replace"))
        if (refusal := self.folder / protocol.REFUSAL_FILE).exists():
            raise InputError(refusal.read_text(encoding="utf-8"))
        return storage.load(Take, self.folder / protocol.TAKE_FILE)

    def close(self) -> None:
        self._finalizer()


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _start(folder: Path, jobs: int) -> subprocess.Popen[bytes]:
    # Blender imports an extension as bl_ext.REPOSITORY.NAME. Elsewhere it is just NAME.
    module = ".".join(protocol.__name__.split(".")[-3:])
    root = Path(__file__).parents[1]
    search = [root.parent] if module.startswith(f"{root.name}.") else []
    # Blender's Python does not see the wheels that an extension brought until it is told where.
    search += [_folder_holding("pybullet"), _folder_holding("numpy")]
    environment = {
        **os.environ,
        **ONE_THREAD,
        "PYTHONPATH": os.pathsep.join(map(str, dict.fromkeys(search))),
    }
    with (folder / _LOG_FILE).open("wb") as log:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", module, str(folder), str(jobs)],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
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


def _end(process: subprocess.Popen[bytes], folder: Path) -> None:
    if sys.platform == "win32":
        if process.poll() is None:
            subprocess.run(
                ["taskkill", "/T", "/F", "/PID", str(process.pid)],
                check=False,  # It may have finished since the poll.
                capture_output=True,
                creationflags=subprocess.CREATE_NO_WINDOW,
            )
    elif process.poll() != 0:
        # The worker leads a process group, which also holds the children of a crashed one.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    shutil.rmtree(folder, ignore_errors=True)
