"""Compiled twins of the tick's heaviest NumPy functions, used where a library has been built."""

import _ctypes
import ctypes
import math
import os
import struct
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from .building import BUILT, host_target, library_name

Array = np.ndarray[Any, np.dtype[Any]]
Shapes = tuple[tuple[int, ...], ...]
Twin = TypeVar("Twin", bound=Callable[..., Any])
_DOUBLE = np.dtype(float)
_address, _first_double = ctypes.byref, ctypes.c_double.from_buffer


def _free(library: ctypes.CDLL) -> None:
    if sys.platform == "win32":
        _ctypes.FreeLibrary(library._handle)
    else:
        _ctypes.dlclose(library._handle)


def _find() -> Path | None:
    if os.environ.get("POISE_KERNEL") == "0":
        return None
    if target := host_target():
        with suppress(OSError):
            path = BUILT / library_name(target)
            _free(ctypes.CDLL(os.fspath(path)))
            return path
    warnings.warn(
        "Poise's compiled kernel is missing for this platform, so its slower NumPy twin runs; "
        "install Poise again, or run python3 build.py setup in a checkout.",
        stacklevel=1,
    )
    return None


LIBRARY = _find()
"""The file, which is loaded on the first call. None where the NumPy twin runs."""

TWINS: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {}
"""By name: the NumPy function, and the compiled one with the same arguments."""


@cache
def _loaded() -> ctypes.CDLL:
    return ctypes.CDLL(str(LIBRARY))


def unload() -> None:
    """Lets go of the file until the next call. Windows cannot update one that is loaded."""
    if _loaded.cache_info().currsize:
        _free(_loaded())
        _loaded.cache_clear()


def call(name: str, shapes: Shapes, *arguments: Any) -> list[Array]:
    """Runs a function of the library, which gives arrays of these shapes.

    Each argument is an array, a sequence of numbers, the bytes of doubles, or a `Model`.
    """
    size, parts = _layout(shapes)
    out = np.empty(size)
    given = [  # `packed`, with its commonest case in line
        each.tobytes() if type(each) is np.ndarray and each.dtype is _DOUBLE else packed(each)
        for each in arguments
    ]
    getattr(_loaded(), name)(*given, _address(_first_double(out.data)))
    return [np.ndarray(shape, _DOUBLE, out, offset) for shape, offset in parts]


def twinned(shapes_of: Callable[..., Shapes]) -> Callable[[Twin], Twin]:
    """Has the library's function of the same name stand in for one that returns arrays."""

    def choose(twin: Twin) -> Twin:
        name = twin.__name__.lstrip("_")

        def compiled(*arguments: Any) -> list[Array]:
            return call(name, shapes_of(*arguments), *arguments)

        TWINS[name] = twin, compiled
        return cast(Twin, compiled) if LIBRARY else twin

    return choose


@lru_cache(maxsize=1024)
def _layout(shapes: Shapes) -> tuple[int, list[tuple[tuple[int, ...], int]]]:
    """How many doubles the output takes, and the byte at which each of its parts starts."""
    *starts, size = accumulate(map(math.prod, shapes), initial=0)
    return max(size, 1), [(shape, 8 * start) for shape, start in zip(shapes, starts, strict=True)]


def packed(value: Any) -> bytes:
    """As doubles. Copying a small array to bytes is quicker than asking for its address."""
    kind = type(value)
    if kind is np.ndarray:
        return (value if value.dtype is _DOUBLE else value.astype(float)).tobytes()
    if kind is tuple or kind is list:
        return struct.pack(f"{len(value)}d", *value)
    return value if kind is bytes else value.packed
