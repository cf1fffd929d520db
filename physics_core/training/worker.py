"""The training process. It trains on the shot in a folder, and answers through files there.

Its parent's first line is JSON: the policy's path as "out", and the fields of a `Plan` as "plan".
Another line, or the parent's end, asks it to save and stop. This module loads with the standard
library alone, so that it can say what its Python lacks.
"""

import json
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..errors import require
from ..processes import parent
from .plan import LIBRARIES, Plan, Status, training_files

STATUS_FILE = "status.jsonl"
"""Made as the process starts, and then gains a line for each `Status`."""
FAILURE_FILE = "failure.txt"
"""The text of an `OSError`."""
SAVED_FILE = "saved"
"""Says that the trainer has returned, and so that the policy is this run's."""
HOW_TO_INSTALL = 'pip install ".[learn]"'


def serve(folder: str) -> None:
    with parent.listening(Path(folder)) as lines, parent.refusing_into(Path(folder)):
        signal.signal(signal.SIGTERM, lambda *_: lines.put(b""))
        try:
            Path(folder, STATUS_FILE).touch()
            if order := lines.get():
                _train(Path(folder), json.loads(order), lambda: not lines.empty())
        except OSError as fault:
            Path(folder, FAILURE_FILE).write_text(str(fault), "utf-8", "backslashreplace")
            raise


def _train(folder: Path, order: dict[str, Any], stopped: Callable[[], bool]) -> None:
    missing = [name for name in (*LIBRARIES, *parent.LIBRARIES) if find_spec(name) is None]
    require(
        not missing,
        f'Training needs the learn extra, and "{sys.executable}" has no {", ".join(missing)}; '
        f"run `{HOW_TO_INSTALL}` in a clone of Poise, and name that Python in Poise's "
        "preferences or with --python.",
    )
    # PyTorch's threads would spin as they wait, which halves the speed while Blender is busy.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    from .. import storage
    from ..shot import Shot
    from .trainer import train

    def tell(status: Status) -> None:
        # A full temporary folder must not cost the run. NumPy's numbers have `item`.
        with suppress(OSError), (folder / STATUS_FILE).open("a", encoding="utf-8") as file:
            file.write(json.dumps(asdict(status), default=lambda number: number.item()) + "\n")

    shot = storage.load(Shot, folder / parent.SHOT_FILE)
    if not stopped():  # Or an untrained policy would replace a good one.
        files = training_files(out := Path(order["out"]))
        train(shot, out, Plan(**order["plan"]), tell, stopped, files=files)
        (folder / SAVED_FILE).write_text(json.dumps(files.path().name), encoding="utf-8")
