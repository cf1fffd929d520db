"""Runs a shot in another process, so that Blender stays responsive and outlives a crash."""

from __future__ import annotations

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import msgspec

from ...physics_core import storage
from ...physics_core import worker as protocol
from ...physics_core.errors import require
from ...physics_core.live.messages import Frame, Inputs
from ...physics_core.processes.parent import REFUSAL_FILE, SHOT_FILE
from ...physics_core.shot import Shot, Take
from .children import Child, own_environment, serving, tell

IDLE_S = 1800.0
"""A process that is asked nothing for this long ends by itself."""
_WATCHED = [Path(__file__).parents[2] / name for name in ("physics_core", "presets")]
_POLL_S = 0.005
_waiting: list[WorkerProcess] = []
"""The warm process, unless there is none or a `Worker` has it."""


class WorkerError(ChildProcessError):
    """The worker ended without a take. The message is one sentence; `log` has the details."""

    def __init__(self, child: Child) -> None:
        # A process that was killed had no say, and one that raised ends with the exception.
        cause = child.last_words if "Traceback" in child.log else child.ending
        super().__init__(
            f"The simulation stopped unexpectedly ({cause}) and nothing was "
            "changed; check that there is enough memory, and try again."
        )
        self.log = child.log


class WorkerProcess(Child):
    """The process that simulates, one shot after another."""

    def __init__(self) -> None:
        require(
            find_spec("pybullet") is not None,
            "This Blender has no pybullet; install the Poise zip that was built for its system.",
        )
        self._origin = _origin()
        super().__init__(serving("physics_core.worker", str(IDLE_S)), own_environment())

    @property
    def is_sound(self) -> bool:
        """Whether it is alive, and would do just what a new one would."""
        return self.running and self.folder.exists() and self._origin == _origin()


class Worker:
    """One running simulation. `close` ends it, with its children, and deletes its files.

    A `warm` one uses the process of the warm one before it, which has loaded the engine and
    remembers its last run. If it has finished when it is closed, that process stays for the next.
    """

    def __init__(self, shot: Shot, jobs: int = 1, warm: bool = False) -> None:
        self._started_s = time.perf_counter()
        self._warm, self._closed = warm, False
        self._child = _warm_process() if warm else WorkerProcess()
        self.folder = self._child.folder
        try:
            storage.save(shot, self.folder / SHOT_FILE)
        except BaseException:
            self._child.close()
            raise
        tell(self._child.process, str(jobs))

    @property
    def pid(self) -> int:
        return self._child.process.pid

    @property
    def running(self) -> bool:
        return not self._closed and self._child.running and not self._answered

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

    @property
    def resumed_at_s(self) -> float | None:
        """After `take`: until when it came from the run before. None if it was a full run."""
        path = self.folder / protocol.RESUMED_FILE
        return float(path.read_text(encoding="utf-8")) if path.exists() else None

    def take(self) -> Take:
        """Waits for the result. Raises the simulation's `InputError`, or `WorkerError`."""
        while self.running:
            time.sleep(_POLL_S)
        if not self._answered:
            raise WorkerError(self._child)
        self._child.raise_any_refusal()
        return storage.load(Take, self.folder / protocol.TAKE_FILE)

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        _give_back(self._child, keep=self._warm and self._answered)

    @property
    def _answered(self) -> bool:
        return any((self.folder / name).exists() for name in (protocol.TAKE_FILE, REFUSAL_FILE))


class LiveWorker:
    """The warm process in live mode. Each request gets one frame, and nothing here waits for it."""

    def __init__(self) -> None:
        self._child = _warm_process()
        self.is_busy = False

    @property
    def pid(self) -> int:
        return self._child.process.pid

    def begin(self, shot: Shot) -> None:
        storage.save(shot, self._child.folder / SHOT_FILE)
        self._ask(protocol.GO_LIVE)

    def play(self, samples: list[Inputs]) -> None:
        """With none, it starts another lap."""
        self._ask(msgspec.json.encode(samples).decode())

    def answer(self) -> Frame | None:
        """None until there is one. Raises the simulation's `InputError`, or `WorkerError`."""
        path = self._child.folder / protocol.FRAME_FILE
        self._child.raise_any_refusal()
        if not self._child.running:
            raise WorkerError(self._child)
        try:
            packed = path.read_bytes()
            path.unlink()
        except (FileNotFoundError, PermissionError):  # Windows may not have let go of it yet.
            return None
        self.is_busy = False
        return msgspec.msgpack.decode(packed, type=Frame)

    def close(self) -> None:
        _give_back(self._child, keep=self._child.running and not self.is_busy)

    def _ask(self, line: str) -> None:
        self.is_busy = True
        tell(self._child.process, line)


def _give_back(child: WorkerProcess, keep: bool) -> None:
    """Deletes the run's files, so that the next cannot take them for its own; or ends it."""
    if keep and not _waiting:
        with suppress(OSError):  # On Windows, a virus scanner may have one open.
            for name in protocol.RUN_FILES:
                (child.folder / name).unlink(missing_ok=True)
            _waiting.append(child)
            return
    child.close()


def warm_up() -> None:
    """Has the warm process ready for the next shot. A new one loads while the scene is read."""
    child = _warm_process()
    tell(child.process)
    _waiting.append(child)


def rest() -> None:
    """Ends the warm process, if it is waiting."""
    while _waiting:
        _waiting.pop().close()


def _warm_process() -> WorkerProcess:
    if _waiting and _waiting[0].is_sound:
        return _waiting.pop()
    rest()
    return WorkerProcess()


def _origin() -> tuple[object, ...]:
    """All that a process takes in when it starts, and would not notice changing."""
    files = [stamp for folder in _WATCHED for stamp in _stamps(folder)]
    return own_environment(), tempfile.gettempdir(), sorted(files)


def _stamps(folder: str | Path) -> Iterator[tuple[str, int, int]]:
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_file():
                yield entry.path, entry.stat().st_mtime_ns, entry.stat().st_size
            elif entry.name != "__pycache__":
                yield from _stamps(entry.path)
