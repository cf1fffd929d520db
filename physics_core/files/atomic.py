"""Replaces a file in one step, so that a failed write leaves the old one whole."""

import ctypes
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from .litter import partial_file

_PATIENCE_S = 2.0
"""A virus scanner, or a viewer that is only reloading, lets go of a file within this time."""
_PAUSE_S = 0.05
_SHARING_VIOLATION = 32


class InUseError(OSError):
    """A file could not be replaced, so the new one has another name. The message gives it."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a path to write to, which becomes `path` only if the block succeeds."""
    with partial_file(path) as partial:
        yield partial
        if renamed(partial, path):
            return
        names = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
        kept = partial.rename(next(name for name in names if not name.exists()))
        raise InUseError(
            f'"{path}" is open in another program or is read-only, so the new file is '
            f'"{kept.name}"; use that one, or close the program and try again.'
        )


def renamed(finished: Path, path: Path) -> bool:
    """Moves a file over another, unless the system keeps refusing."""
    for _ in range(round(_PATIENCE_S / _PAUSE_S)):
        with suppress(PermissionError):
            finished.replace(path)
            return True
        time.sleep(_PAUSE_S)
    return False


def is_in_use(path: Path) -> bool:
    """Whether a program has it open, on a system where that keeps it from being replaced."""
    if sys.platform != "win32":
        return False
    windows = ctypes.WinDLL("kernel32", use_last_error=True)
    reading, unshared, existing = 1, 0, 3
    handle = windows.CreateFileW(str(path), reading, unshared, None, existing, 0, None)
    if handle == -1:
        return ctypes.get_last_error() == _SHARING_VIOLATION
    windows.CloseHandle(handle)
    return False
