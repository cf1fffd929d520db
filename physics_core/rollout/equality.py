"""Whether two shots, or two of their parts, have the same contents, to the last bit."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

_SCALARS = (bool, int, float, complex, str, type(None), np.generic)


def same(one: Any, other: Any) -> bool:
    """It visits every field that there is. What it does not know how to compare, differs."""
    if type(one) is not type(other):
        return False
    if dataclasses.is_dataclass(one):
        names = (field.name for field in dataclasses.fields(one))
        return all(same(getattr(one, name), getattr(other, name)) for name in names)
    if isinstance(one, np.ndarray):
        return (one.dtype, one.shape, one.tobytes()) == (other.dtype, other.shape, other.tobytes())
    if isinstance(one, dict):
        return same(tuple(one.items()), tuple(other.items()))
    if isinstance(one, tuple | list):
        return len(one) == len(other) and all(map(same, one, other))
    return isinstance(one, _SCALARS) and repr(one) == repr(other)
