"""Saves a `Shot` or a `Take` as one .npz file: versioned JSON and plain arrays, never pickles."""

from __future__ import annotations

import dataclasses
import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, get_args, get_type_hints

import numpy as np

from .errors import InputError
from .rotations import Array

STORAGE_FORMAT = 2
"""Each format has only added fields with defaults, so every earlier one reads as it is."""
_DESCRIPTION = "description"

Record = TypeVar("Record")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a path to write to, which becomes `path` only if the block succeeds."""
    partial = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def save(record: object, path: Path) -> None:
    """Writes a dataclass of dataclasses, tuples, dicts, arrays, numbers and strings."""
    arrays: dict[str, Array] = {}
    text = json.dumps({"format": STORAGE_FORMAT, "record": _encode(record, arrays)})
    arrays[_DESCRIPTION] = np.frombuffer(text.encode(), np.uint8)
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, **arrays)


def load(kind: type[Record], path: Path) -> Record:
    """Reads back exactly what `save` wrote. Only `kind` and the dataclasses in it are built."""
    try:
        with np.load(path, allow_pickle=False) as arrays:
            description = json.loads(arrays[_DESCRIPTION].tobytes())
            if description["format"] in range(1, STORAGE_FORMAT + 1):
                record = _decode(description["record"], arrays, _dataclasses_in(kind))
                if isinstance(record, kind):
                    return record
    except InputError:
        raise
    except (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
        raise _unreadable(kind, path) from error
    raise _unreadable(kind, path)


def _unreadable(kind: type, path: Path) -> InputError:
    return InputError(
        f'"{path.name}" is not a {kind.__name__.lower()} that this version of Poise can read; '
        "save it again."
    )


def _encode(value: Any, arrays: dict[str, Array]) -> Any:
    if dataclasses.is_dataclass(value):
        names = (field.name for field in dataclasses.fields(value) if field.init)
        fields = {name: _encode(getattr(value, name), arrays) for name in names}
        return {"class": type(value).__name__, "fields": fields}
    if isinstance(value, np.ndarray):
        key = f"array_{len(arrays)}"
        arrays[key] = value
        return {"array": key}
    if isinstance(value, dict):
        return {"items": _encode(tuple(value.items()), arrays)}
    if isinstance(value, tuple | list):
        return [_encode(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _decode(value: Any, arrays: Any, classes: dict[str, type]) -> Any:
    if isinstance(value, list):
        return tuple(_decode(item, arrays, classes) for item in value)
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    if "items" in value:
        return dict(_decode(value["items"], arrays, classes))
    fields = {name: _decode(item, arrays, classes) for name, item in value["fields"].items()}
    return classes[value["class"]](**fields)


def _dataclasses_in(annotation: Any) -> dict[str, type]:
    """Every dataclass that an annotation reaches, by name."""
    classes: dict[str, type] = {}
    pending = [annotation]
    while pending:
        kind = pending.pop()
        pending += get_args(kind)
        if (
            isinstance(kind, type)
            and dataclasses.is_dataclass(kind)
            and kind.__name__ not in classes
        ):
            classes[kind.__name__] = kind
            pending += get_type_hints(kind).values()
    return classes
