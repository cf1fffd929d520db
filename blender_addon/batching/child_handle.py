"""A child process that bakes one task after another, and whose crash costs only the current one.

It is driven by polling, so it needs no thread and works the same on every system.
"""

import json
import os
import time
from collections.abc import Generator, Iterable
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from pathlib import Path

from ..host.console import FAILED
from ..processes.children import Child, own_environment, serving_with_blender, tell
from ..processes.janitor import Janitor, litter_at, partial_files, sweep
from .tasks import OUTCOME_FILE, TASK_FILE, Outcome, Task

POLL_S = 0.02
_START_LIMIT_S = 300.0
_MOST_TASKS = 100
"""A process is replaced after this many, which bounds whatever Blender's importers leak."""


class Baker:
    """Starts a process when it needs one. `close` ends it and deletes its unfinished files."""

    def __init__(self) -> None:
        self.task: Task | None = None
        self._child: _Child | None = None
        self._since_s = 0.0
        self._begun = False

    def start(self, task: Task) -> None:
        if self._child and (self._child.served >= _MOST_TASKS or not self._child.running):
            self.close()
        self._child = self._child or _Child()
        self._child.send(task)
        self.task, self._since_s, self._begun = task, time.monotonic(), False

    def poll(self) -> Outcome | None:
        """The current task's outcome, once there is one."""
        assert self.task and self._child
        child, running = self._child, self._child.running
        if not self._begun and child.has_begun():  # Blender's start does not count against a clip.
            self._since_s, self._begun = time.monotonic(), True
        seconds = time.monotonic() - self._since_s
        outcome = child.receive()
        if outcome is None:
            if (reason := self._trouble(running, seconds)) is None:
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

    def _trouble(self, running: bool, seconds: float) -> str | None:
        assert self.task and self._child
        if not running and not self._begun:
            last_words = self._child.last_words or "no message"
            return (
                f"Blender ended as it started ({self._child.ending}: {last_words}); "
                "check that Poise bakes a single clip on this machine."
            )
        if not running:
            return (
                f"Blender crashed or was killed ({self._child.ending}); "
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


def bake_here(tasks: Iterable[Task], processes: int) -> Generator[tuple[Task, Outcome], None, None]:
    """Bakes on this machine. Yields each task as it ends; draws the next when a process is free."""
    waiting = iter(tasks)
    with ExitStack() as stack:
        bakers = [stack.enter_context(closing(Baker())) for _ in range(processes)]
        while bakers:
            for baker in tuple(bakers):
                if (task := baker.task) and (outcome := baker.poll()):
                    yield task, outcome
                if baker.task is None:
                    if task := next(waiting, None):
                        baker.start(task)
                    else:
                        baker.close()
                        bakers.remove(baker)
            time.sleep(POLL_S)


class _Child(Child):
    """It may start no thread to notice its parent's end as it bakes, so a janitor ends it then."""

    def __init__(self) -> None:
        command = serving_with_blender("blender_addon.batching.child_main")
        # The paths in a task may be relative.
        super().__init__(command, own_environment(with_search_path=True), cwd=os.curdir)
        self.served, self._janitor, self._litter = 0, Janitor(), [litter_at(self.folder)]

    def send(self, task: Task) -> None:
        self.served += 1
        self._litter[1:] = [partial_files(Path(task.out_stem))]
        self._janitor.instruct(self._litter, self.process.pid)
        (self.folder / TASK_FILE).write_text(json.dumps(asdict(task)), encoding="utf-8")
        tell(self.process)

    def has_begun(self) -> bool:
        return not os.path.lexists(self.folder / TASK_FILE)

    def receive(self) -> Outcome | None:
        path = self.folder / OUTCOME_FILE
        try:
            outcome = Outcome(**json.loads(path.read_bytes()))
            path.unlink()
        except (FileNotFoundError, PermissionError):  # Windows refuses during the rename.
            return None
        del self._litter[1:]
        self._janitor.instruct(self._litter, self.process.pid)
        return outcome

    def close(self) -> None:
        super().close()
        self._janitor.instruct(self._litter)
        self._janitor.close()
        sweep(*self._litter)
