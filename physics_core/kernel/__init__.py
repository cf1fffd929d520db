"""The compiled twin of the tick's heaviest NumPy code, where a library for this platform is built."""

from __future__ import annotations

import ctypes
import os

from .building import BUILT, host_target, library_name


def _load() -> ctypes.CDLL | None:
    target = host_target()
    if target is None or os.environ.get("POISE_KERNEL") == "0":
        return None
    try:
        return ctypes.CDLL(os.fspath(BUILT / library_name(target)))
    except OSError:
        return None


LIBRARY = _load()
"""None where the NumPy twin runs."""
