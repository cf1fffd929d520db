"""A child's view of its parent. This module imports only the standard library.

The parent speaks in lines on the standard input, which ends when the parent does, even if killed.
The child answers in files, which the parent can poll on every system without a thread.
"""

import os
import shutil
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Event, Thread
from typing import IO

from ..errors import InputError
from ..files.atomic import replacing
from ..files.litter import using

LIBRARIES = ("pybullet", "msgspec", "numpy")
"""What Poise imports beyond the standard library, wherever it runs."""
SHOT_FILE = "shot.npz"
REFUSAL_FILE = "refusal.txt"
"""The sentence of an `InputError`."""
_GRACE_S = 120.0
"""An orphan that has not finished in this time ends itself."""


def parents_lines() -> IO[bytes]:
    """The standard input, moved aside: on Windows, a read there blocks the loading of libraries."""
    pipe = os.dup(0)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return os.fdopen(pipe, "rb", buffering=0)


@contextmanager
def listening(folder: Path) -> Iterator[SimpleQueue[bytes]]:
    """The parent's lines as they come, and b"" once it is gone. Then the folder is deleted too."""
    pipe, lines, orphaned = parents_lines(), SimpleQueue[bytes](), Event()

    def listen() -> None:
        with suppress(OSError):
            for line in pipe:
                lines.put(line)
        orphaned.set()
        lines.put(b"")
        time.sleep(_GRACE_S)
        shutil.rmtree(folder, ignore_errors=True)
        if sys.platform != "win32" and os.getpgrp() == os.getpid():
            os.killpg(os.getpid(), signal.SIGKILL)
        os._exit(1)

    Thread(target=listen, daemon=True).start()
    try:
        with using(folder):
            yield lines
    finally:
        if orphaned.is_set():
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def refusing_into(folder: Path) -> Iterator[None]:
    """Leaves an `InputError` there for the parent to raise."""
    try:
        yield
    except InputError as refusal:
        with replacing(folder / REFUSAL_FILE) as partial:
            partial.write_text(str(refusal), "utf-8", "backslashreplace")
