"""The process that simulates.

A line from its parent that is a number of jobs has it simulate the shot in its folder. `GO_LIVE`
has it play that shot in live mode, where a list of `Inputs` is answered with a `Frame`, and an
empty list starts another lap. An empty line only keeps it awake. It ends when its parent does, or
after a time with no line.
"""

from __future__ import annotations

import sys
from contextlib import closing, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from . import storage
from .processes.parent import REFUSAL_FILE, SHOT_FILE, listening, refusing_into
from .shot import Shot

if TYPE_CHECKING:
    from .simulation import Simulator

TAKE_FILE = "take.npz"
RESUMED_FILE = "resumed.txt"
"""`Simulator.resumed_at_s`, written before the take unless it was a full run."""
PROGRESS_FILE = "progress"
"""Grows to `PROGRESS_BYTES`. A file's size is never seen half-written, as its contents can be."""
PROGRESS_BYTES = 1000
FRAME_FILE, GO_LIVE = "frame.msgpack", "live"
RUN_FILES = (SHOT_FILE, TAKE_FILE, REFUSAL_FILE, RESUMED_FILE, PROGRESS_FILE, FRAME_FILE)
"""The parent deletes these before it asks again."""


def serve(idle_s: str, folder: str) -> None:
    # Blender needs only the file names, and not the engine.
    from .live.player import Player
    from .simulation import Simulator

    with (
        listening(Path(folder)) as lines,
        closing(Simulator()) as simulator,
        closing(Player(Path(folder, FRAME_FILE))) as player,
        suppress(Empty),
    ):
        while line := lines.get(timeout=float(idle_s)):
            with refusing_into(Path(folder)):
                if line.strip().isdigit():
                    player.close()
                    _answer(simulator, Path(folder), int(line), lines)
                elif line.strip() == GO_LIVE.encode():
                    player.begin(storage.load(Shot, Path(folder, SHOT_FILE)))
                elif line.strip():
                    player.answer(line)


def _answer(simulator: Simulator, folder: Path, jobs: int, lines: SimpleQueue[bytes]) -> None:
    """Simulates the folder's shot, and leaves a take beside it."""

    def advance(share: float) -> None:
        if not lines.empty():  # A parent that is waiting says nothing.
            sys.exit("Nobody is waiting for this take any more.")
        bar.write(bytes(max(0, round(share * PROGRESS_BYTES) - bar.tell())))

    with (folder / PROGRESS_FILE).open("wb", buffering=0) as bar:
        take = simulator.simulate(storage.load(Shot, folder / SHOT_FILE), advance, jobs)
    if simulator.resumed_at_s is not None:
        (folder / RESUMED_FILE).write_text(str(simulator.resumed_at_s), encoding="utf-8")
    storage.save(take, folder / TAKE_FILE)
