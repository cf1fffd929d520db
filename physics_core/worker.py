"""The worker process: `python -m poise.physics_core.worker FOLDER IDLE_SECONDS`.

Each line on its input is a number of jobs, and has it simulate the shot in FOLDER; an empty line
only keeps it awake. It answers through files, which its parent can poll on every platform without
a thread. It ends when its input does, as when its parent is killed, or after a time with no line.
"""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from . import storage
from .errors import InputError
from .files import litter
from .files.atomic import replacing
from .shot import Shot

if TYPE_CHECKING:
    from .simulation import Simulator

SHOT_FILE = "shot.npz"
TAKE_FILE = "take.npz"
REFUSAL_FILE = "refusal.txt"
"""The sentence of an `InputError`, written in place of a take."""
RESUMED_FILE = "resumed.txt"
"""`Simulator.resumed_at_s`, written before the take unless it was a full run."""
PROGRESS_FILE = "progress"
"""Grows to `PROGRESS_BYTES`. A file's size is never seen half-written, as its contents can be."""
PROGRESS_BYTES = 1000
RUN_FILES = (SHOT_FILE, TAKE_FILE, REFUSAL_FILE, RESUMED_FILE, PROGRESS_FILE)
"""The parent deletes these before it asks again."""


def serve(folder: Path, idle_s: float) -> None:
    # Imported here so that Blender, which needs only the file names, loads neither.
    from threading import Event, Thread

    from .simulation import Simulator

    lines: SimpleQueue[bytes | None] = SimpleQueue()
    orphaned, simulator = Event(), Simulator()
    # On Windows, a read that waits on the standard input blocks the loading of libraries.
    pipe = os.dup(0)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)

    def listen() -> None:
        with suppress(OSError):
            for line in os.fdopen(pipe, "rb", buffering=0):
                lines.put(line)
        orphaned.set()
        lines.put(None)

    Thread(target=listen, daemon=True).start()
    try:
        with litter.using(folder), closing(simulator), suppress(Empty):
            while line := lines.get(timeout=idle_s):
                if line.strip():
                    _answer(simulator, folder, int(line), orphaned.is_set)
    finally:
        if orphaned.is_set():
            shutil.rmtree(folder, ignore_errors=True)


def _answer(simulator: Simulator, folder: Path, jobs: int, orphaned: Callable[[], bool]) -> None:
    """Simulates the folder's shot, and leaves a take or a refusal beside it."""

    def advance(share: float) -> None:
        if orphaned():
            sys.exit("Nobody is waiting for this take any more.")
        bar.write(bytes(max(0, round(share * PROGRESS_BYTES) - bar.tell())))

    try:
        with (folder / PROGRESS_FILE).open("wb", buffering=0) as bar:
            take = simulator.simulate(storage.load(Shot, folder / SHOT_FILE), advance, jobs)
    except InputError as error:
        with replacing(folder / REFUSAL_FILE) as partial:
            partial.write_text(str(error), encoding="utf-8")
        return
    if simulator.resumed_at_s is not None:
        (folder / RESUMED_FILE).write_text(str(simulator.resumed_at_s), encoding="utf-8")
    storage.save(take, folder / TAKE_FILE)


if __name__ == "__main__":
    serve(Path(sys.argv[1]), float(sys.argv[2]))
