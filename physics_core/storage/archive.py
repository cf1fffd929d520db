"""Saves a `Shot` or a `Take` as one .npz file: versioned JSON and plain arrays, never pickles."""

from __future__ import annotations

import dataclasses
import json
import math
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import Annotated, Any, TypedDict, TypeVar, get_origin

import numpy as np

from ..errors import InputError
from ..files import schema
from ..files.atomic import replacing
from ..files.schema import BadKeyError, expect, inside
from ..maths.rotations import Array
from .record_rules import RECORD_RULES

STORAGE_FORMAT = 5
"""Each format has only added fields with defaults, so every earlier one reads as it is."""
MOST_BYTES = 8_000_000_000
"""Of all the arrays in a file, unpacked. An hour of 16 bodies at 120 Hz takes 0.7 GB."""
_DESCRIPTION = "description"
_DAMAGE = (
    *(OSError, EOFError, ValueError, KeyError, RuntimeError, SyntaxError, TokenError),
    *(zipfile.BadZipFile, zlib.error),
)
"""What zipfile and NumPy raise on a damaged file."""

Record = TypeVar("Record")


class _Description(TypedDict):
    format: Annotated[int, schema.between(1, STORAGE_FORMAT)]
    record: Any


_StoredRecord = TypedDict("_StoredRecord", {"class": str, "fields": Any})


class _StoredArray(TypedDict):
    array: str


class _StoredDict(TypedDict):
    items: list[tuple[str, Any]]


_plain = schema.Converter().convert


def save(record: object, path: Path) -> None:
    """Writes a dataclass of dataclasses, tuples, dicts, arrays, numbers and strings."""
    arrays: dict[str, Array] = {}
    text = json.dumps({"format": STORAGE_FORMAT, "record": _encode(record, arrays)})
    arrays[_DESCRIPTION] = np.frombuffer(text.encode(), np.uint8)
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, **arrays)


def load(kind: type[Record], path: Path, remedy: str = "save it again") -> Record:
    """Reads back exactly what `save` wrote. Only `kind` and the dataclasses in it are built."""
    try:
        archive = zipfile.ZipFile(path)
    except _DAMAGE as error:
        raise _unreadable(kind, path, remedy) from error
    with archive, schema.reading(path.name, remedy):
        stored = _Stored(archive)
        description = schema.parse_json(stored.array(_DESCRIPTION, _DESCRIPTION).tobytes())
        record: Record = stored.convert(_plain(description, _Description)["record"], kind)
        return record


def _unreadable(kind: type, path: Path, remedy: str) -> InputError:
    return InputError(
        f'"{path.name}" is not a {kind.__name__.lower()} that this version of Poise can read; '
        f"{remedy}."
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


class _Stored(schema.Converter):
    """An open file, whose values are checked against their annotations as they are built."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive, self._bytes_left = archive, MOST_BYTES

    def array(self, name: str, key: str) -> Array:
        npy = np.lib.format
        try:
            with self._archive.open(f"{name}.npy") as file:
                # NumPy would set aside whatever the header claims before reading any of it.
                npy.read_magic(file)
                shape, _, dtype = npy.read_array_header_1_0(file)
                self._bytes_left -= math.prod(shape) * dtype.itemsize
                expect(self._bytes_left >= 0, key, f"takes the file over {MOST_BYTES / 1e9:g} GB")
                file.seek(0)
                values: Array = npy.read_array(file, allow_pickle=False)
        except BadKeyError:
            raise
        except _DAMAGE as error:
            raise BadKeyError(key, "has a missing or damaged array") from error
        expect(values.dtype.kind in "biuf", key, f"holds {values.dtype}, not numbers")
        expect(np.isfinite(values).all(), key, "has a value that is not a number")
        return values

    def convert(self, value: Any, annotation: Any, key: str = "") -> Any:
        result = super().convert(value, annotation, key)
        if annotation in RECORD_RULES:
            RECORD_RULES[annotation](result, key)
        return result

    def unpacked(self, value: Any, kind: Any, key: str) -> Any:
        """The inverse of `_encode`, for one level."""
        origin = get_origin(kind)
        if origin is np.ndarray:
            return self.array(_plain(value, _StoredArray, key)["array"], key)
        if origin is tuple and isinstance(value, dict) and "array" in value:
            return self.unpacked(value, Array, key).tolist()  # A script gave an array for a vector.
        if origin is dict:
            return dict(_plain(value, _StoredDict, key)["items"])
        if schema.fields_of(kind):
            stored = _plain(value, _StoredRecord, key)
            schema.one_of(kind.__name__)(stored["class"], inside(key, "class"))
            return stored["fields"]
        return bool(value) if kind is bool and value in (0, 1) else value
