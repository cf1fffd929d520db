"""Runs a shot in another process, so that Blender stays responsive and outlives a crash."""

from __future__ import annotations

import time

from ...physics_core import storage
from ...physics_core import worker as protocol
from ...physics_core.errors import InputError
from ...physics_core.shot import Shot, Take
from .children import ending
from .worker_process import WorkerProcess

_POLL_S = 0.005
_waiting: list[WorkerProcess] = []
"""The warm process, unless there is none or a `Worker` has it."""


class WorkerError(ChildProcessError):
    """The worker ended without a take. The message is one sentence; `log` has the details."""

    def __init__(self, status: int, log: str) -> None:
        # A process that was killed had no say, and one that raised ends with the exception.
        last_words = log.strip().rpartition("\n")[2].strip(" .")[:200] if "Traceback" in log else ""
        super().__init__(
            f"The simulation stopped unexpectedly ({last_words or ending(status)}) and nothing was "
            "changed; check that there is enough memory, and try again."
        )
        self.log = log


class Worker:
    """One running simulation. `close` ends it, with its children, and deletes its files.

    A `warm` one uses the process of the warm one before it, which has loaded the engine and
    remembers its last run. If it has finished when it is closed, that process stays for the next.
    """

    def __init__(self, shot: Shot, jobs: int = 1, warm: bool = False) -> None:
        self._started_s = time.perf_counter()
        self._warm, self._closed = warm, False
        self._process = _warm_process() if warm else WorkerProcess()
        self.folder = self._process.folder
        try:
            storage.save(shot, self.folder / protocol.SHOT_FILE)
        except BaseException:
            self._process.end()
            raise
        self._process.send(str(jobs))

    @property
    def pid(self) -> int:
        return self._process.popen.pid

    @property
    def running(self) -> bool:
        return not self._closed and self._process.popen.poll() is None and not self._answered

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
            raise WorkerError(self._process.popen.wait(), self._process.log)
        if (refusal := self.folder / protocol.REFUSAL_FILE).exists():
            raise InputError(refusal.read_text(encoding="utf-8"))
        return storage.load(Take, self.folder / protocol.TAKE_FILE)

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        if self._warm and self._answered and not _waiting and self._cleared():
            _waiting.append(self._process)
        else:
            self._process.end()

    @property
    def _answered(self) -> bool:
        names = protocol.TAKE_FILE, protocol.REFUSAL_FILE
        return any((self.folder / name).exists() for name in names)

    def _cleared(self) -> bool:
        """Deletes this run's files, so that the next cannot take them for its own."""
        try:
            for name in protocol.RUN_FILES:
                (self.folder / name).unlink(missing_ok=True)
        except OSError:  # On Windows, a virus scanner may have one open.
            return False
        return True


def warm_up() -> None:
    """Has the warm process ready for the next shot. A new one loads while the scene is read."""
    process = _warm_process()
    process.send("")
    _waiting.append(process)


def rest() -> None:
    """Ends the warm process, if it is waiting."""
    while _waiting:
        _waiting.pop().end()


def _warm_process() -> WorkerProcess:
    if _waiting and _waiting[0].is_sound:
        return _waiting.pop()
    rest()
    return WorkerProcess()
