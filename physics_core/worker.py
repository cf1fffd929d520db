"""The worker process: `python -m poise.physics_core.worker FOLDER JOBS`.

It talks through files in FOLDER, which its parent can poll on every platform without a thread.
"""

from __future__ import annotations

import os
import sys
from pathlib import Path

from . import storage
from .errors import InputError
from .shot import Shot

SHOT_FILE = "shot.npz"
TAKE_FILE = "take.npz"
REFUSAL_FILE = "refusal.txt"
"""The sentence of an `InputError`, written in place of a take."""
PROGRESS_FILE = "progress"
"""Grows to `PROGRESS_BYTES`. A file's size is never seen half-written, as its contents can be."""
PROGRESS_BYTES = 1000


def serve(folder: Path, jobs: int) -> None:
    """Simulates the folder's shot, and leaves a take or a refusal beside it."""
    # Imported here so that Blender, which needs only the file names, never loads PyBullet.
    from .simulation import simulate

    parent = os.getppid()
    with (folder / PROGRESS_FILE).open("wb", buffering=0) as bar:

        def advance(share: float) -> None:
            if os.getppid() != parent:
                sys.exit("Nobody is waiting for this take any more.")
            bar.write(bytes(max(0, round(share * PROGRESS_BYTES) - bar.tell())))

        try:
            take = simulate(storage.load(Shot, folder / SHOT_FILE), advance, jobs)
        except InputError as error:
            (folder / REFUSAL_FILE).write_text(str(error), encoding="utf-8")
        else:
            storage.save(take, folder / TAKE_FILE)


if __name__ == "__main__":
    serve(Path(sys.argv[1]), int(sys.argv[2]))
