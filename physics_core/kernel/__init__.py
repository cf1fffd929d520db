"""Compiled twins of the tick's heaviest NumPy functions, used where a library has been built."""

from __future__ import annotations

import ctypes
import math
import os
from array import array
from collections.abc import Callable
from functools import cache
from itertools import accumulate
from typing import Any, TypeVar, cast

import numpy as np

from ..rotations import Array
from .building import BUILT, host_target, library_name

Shapes = tuple[tuple[int, ...], ...]
Twin = TypeVar("Twin", bound=Callable[..., Any])
_DOUBLE = np.dtype(float)
_address, _first_double = ctypes.byref, ctypes.c_double.from_buffer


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

TWINS: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {}
"""By name: the NumPy function, and the compiled one with the same arguments."""


def call(name: str, shapes: Shapes, *arguments: Any) -> list[Array]:
    """Runs a function of the library, which gives arrays of these shapes.

    Each argument is an array, a sequence of numbers, the bytes of doubles, or a `Model`.
    """
    size, parts = _layout(shapes)
    out = np.empty(size)
    # Copying a small array to bytes is quicker than asking for its address.
    packed = [
        each.tobytes() if type(each) is np.ndarray and each.dtype is _DOUBLE else _packed(each)
        for each in arguments
    ]
    getattr(LIBRARY, name)(*packed, _address(_first_double(out)))
    return [out[start:end].reshape(shape) for start, end, shape in parts]


def twinned(shapes_of: Callable[..., Shapes]) -> Callable[[Twin], Twin]:
    """Has the library's function of the same name stand in for one that returns arrays."""

    def choose(twin: Twin) -> Twin:
        name = twin.__name__.lstrip("_")

        def compiled(*arguments: Any) -> list[Array]:
            return call(name, shapes_of(*arguments), *arguments)

        TWINS[name] = twin, compiled
        return cast(Twin, compiled) if LIBRARY else twin

    return choose


@cache
def _layout(shapes: Shapes) -> tuple[int, list[tuple[int, int, tuple[int, ...]]]]:
    ends = list(accumulate(map(math.prod, shapes)))
    return max(ends[-1], 1), list(zip([0, *ends], ends, shapes, strict=False))


def _packed(value: Any) -> bytes:
    if type(value) is tuple or type(value) is list:
        return array("d", value).tobytes()
    if isinstance(value, np.ndarray):
        return value.astype(float).tobytes()
    return value if type(value) is bytes else value.packed
