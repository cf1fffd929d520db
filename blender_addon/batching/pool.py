"""Bakes tasks on this machine."""

from __future__ import annotations

import time
from collections.abc import Generator, Iterable
from contextlib import ExitStack, closing

from .child_handle import POLL_S, Baker
from .tasks import Outcome, Task


def bake_here(tasks: Iterable[Task], processes: int) -> Generator[tuple[Task, Outcome], None, None]:
    """Yields each task as it ends, and draws the next only when a process is free for it."""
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
