"""The training process. It trains on the shot in a folder, and answers through files there.

A line on its input asks it to save and stop. So does the end of its input, as when its parent is
killed, and then it also deletes the folder. This module loads with the standard library alone, so
that it can say what its Python lacks.
"""

from __future__ import annotations

import json
import os
import shutil
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

from ..errors import InputError, require
from ..files import litter
from .plan import LIBRARIES, Plan, Status, training_files

SHOT_FILE = "shot.npz"
ORDER_FILE = "order.json"
"""The policy's path as "out", and the fields of a `Plan` as "plan"."""
STATUS_FILE = "status.jsonl"
"""Made as the process starts, and then gains a line for each `Status`."""
REFUSAL_FILE = "refusal.txt"
"""The sentence of an `InputError`."""
FAILURE_FILE = "failure.txt"
"""The text of an `OSError`."""
SAVED_FILE = "saved"
"""Says that the trainer has returned, and so that the policy is this run's."""
HOW_TO_INSTALL = 'pip install ".[learn]"'
_LAST_SAVE_S = 120.0
"""With no parent left to end it, it ends itself if saving takes longer."""


def serve(folder: Path) -> None:
    # Imported here so that Blender, which needs only the file names, does not load it.
    from threading import Event, Thread

    stopped, orphaned = Event(), Event()
    # On Windows, a read that waits on the standard input blocks the loading of libraries.
    pipe = os.dup(0)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)

    def listen() -> None:
        with suppress(OSError):
            while os.read(pipe, 1):
                stopped.set()
        orphaned.set()
        stopped.set()
        time.sleep(_LAST_SAVE_S)
        shutil.rmtree(folder, ignore_errors=True)
        _die()

    Thread(target=listen, daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: stopped.set())
    try:
        with litter.using(folder):
            (folder / STATUS_FILE).touch()
            _train(folder, stopped.is_set)
    except InputError as refusal:
        (folder / REFUSAL_FILE).write_text(str(refusal), "utf-8", "backslashreplace")
    except OSError as fault:
        (folder / FAILURE_FILE).write_text(str(fault), "utf-8", "backslashreplace")
        raise
    finally:
        if orphaned.is_set():
            shutil.rmtree(folder, ignore_errors=True)


def _train(folder: Path, stopped: Callable[[], bool]) -> None:
    missing = [name for name in (*LIBRARIES, "numpy", "pybullet") if find_spec(name) is None]
    require(
        not missing,
        f'Training needs the learn extra, and "{sys.executable}" has no {", ".join(missing)}; '
        f"run `{HOW_TO_INSTALL}` in a clone of Poise, and name that Python in Poise's "
        "preferences or with --python.",
    )
    from .. import storage
    from ..shot import Shot
    from .trainer import train

    def tell(status: Status) -> None:
        # A full temporary folder must not cost the run. NumPy's numbers have `item`.
        with suppress(OSError), (folder / STATUS_FILE).open("a", encoding="utf-8") as file:
            file.write(json.dumps(asdict(status), default=lambda number: number.item()) + "\n")

    order = json.loads((folder / ORDER_FILE).read_bytes())
    shot = storage.load(Shot, folder / SHOT_FILE)
    if not stopped():  # Or an untrained policy would replace a good one.
        files = training_files(out := Path(order["out"]))
        train(shot, out, Plan(**order["plan"]), tell, stopped, files=files)
        (folder / SAVED_FILE).write_text(json.dumps(files.path().name), encoding="utf-8")


def _die() -> None:
    if sys.platform != "win32" and os.getpgrp() == os.getpid():
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(1)
