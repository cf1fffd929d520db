"""Silences Blender, which prints from C as well as from Python."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

# Never closed: the glTF importer's logger keeps the stream that it first saw.
_NULL = Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115


@contextmanager
def quiet() -> Iterator[None]:
    """Discards everything written to standard output and standard error."""
    _flush()
    saved = {stream: os.dup(stream) for stream in (1, 2)}
    with redirect_stdout(_NULL), redirect_stderr(_NULL):
        try:
            for stream in saved:
                os.dup2(_NULL.fileno(), stream)
            yield
        finally:
            _flush()
            for stream, copy in saved.items():
                os.dup2(copy, stream)
                os.close(copy)


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    if os.name == "posix":
        ctypes.CDLL(None).fflush(None)
