"""Saves a `Shot` or a `Take` as one .npz file: versioned JSON and plain arrays, never pickles."""

from __future__ import annotations

import dataclasses
import json
import math
import zipfile
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from tokenize import TokenError
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np

from ..errors import InputError
from ..files import schema
from ..files.atomic import replacing
from ..files.schema import BadKeyError, expect, inside
from ..maths.rotations import Array
from .record_rules import FIELD_CHECKS, RECORD_CHECKS, check_array

STORAGE_FORMAT = 5
"""Each format has only added fields with defaults, so every earlier one reads as it is."""
MOST_BYTES = 8_000_000_000
"""Of all the arrays in a file, unpacked. An hour of 16 bodies at 120 Hz takes 0.7 GB."""
_DEEPEST = 16
_DESCRIPTION = "description"
_SCALARS = {bool: schema.flag, int: schema.whole(), float: schema.number(), str: schema.text}
_DAMAGE = (
    *(OSError, EOFError, ValueError, KeyError, RuntimeError, SyntaxError, TokenError),
    *(zipfile.BadZipFile, zlib.error),
)
"""What zipfile and NumPy raise on a damaged file."""

Record = TypeVar("Record")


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
        formats = schema.one_of(*range(1, STORAGE_FORMAT + 1))
        schema.record({"format": formats, "record": schema.anything})(description, "")
        record: Record = stored.decoded(description["record"], kind, "")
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


class _Stored:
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
        check_array(values, key)
        return values

    def decoded(self, value: Any, hint: Any, key: str) -> Any:
        expect(key.count(".") < _DEEPEST, key, "is nested too deep")
        origin, arguments = get_origin(hint), get_args(hint)
        if origin in (Union, UnionType):
            return self._either(value, arguments, key)
        if origin is np.ndarray:
            schema.record({"array": schema.text})(value, key)
            return self.array(value["array"], key)
        if origin is dict:
            schema.record({"items": schema.anything})(value, key)
            pairs = tuple[tuple[arguments], ...]  # type: ignore[valid-type]
            return dict(self.decoded(value["items"], pairs, key))
        if origin is tuple:
            return self._tuple(value, arguments, key)
        if dataclasses.is_dataclass(hint):
            return self._record(value, hint, key)
        if hint is bool and value in (0, 1):
            return bool(value)
        _SCALARS[hint](value, key)
        return value

    def _either(self, value: Any, hints: tuple[Any, ...], key: str) -> Any:
        if value is None and NoneType in hints:
            return None
        *others, last = (hint for hint in hints if hint is not NoneType)
        for hint in others:
            with suppress(BadKeyError):
                return self.decoded(value, hint, key)
        return self.decoded(value, last, key)

    def _tuple(self, value: Any, hints: tuple[Any, ...], key: str) -> tuple[Any, ...]:
        if isinstance(value, dict) and "array" in value:  # A script gave an array for a vector.
            value = self.decoded(value, Array, key).tolist()
        if hints[-1] is Ellipsis:
            schema.items(schema.anything)(value, key)
            hints = hints[:1] * len(value)
        schema.items(schema.anything, len(hints), len(hints))(value, key)
        return tuple(self.decoded(value[i], hint, f"{key}[{i}]") for i, hint in enumerate(hints))

    def _record(self, value: Any, kind: Any, key: str) -> Any:
        name = kind.__name__
        schema.record({"class": schema.one_of(name), "fields": schema.anything})(value, key)
        hints, names = _fields_of(kind)
        names(value["fields"], key)
        fields = {n: self.decoded(v, hints[n], inside(key, n)) for n, v in value["fields"].items()}
        for field, check in FIELD_CHECKS.get(name, {}).items():
            if fields.get(field) is not None:
                check(fields[field], inside(key, field))
        if name in RECORD_CHECKS:
            RECORD_CHECKS[name](fields, key)
        try:
            return kind(**fields)
        except InputError as fault:
            raise BadKeyError(key, f"is refused ({str(fault).rstrip('.')})") from fault


@cache
def _fields_of(kind: Any) -> tuple[dict[str, Any], schema.Check]:
    """A dataclass's annotations, and a check that just the right fields are given."""
    fields = [field for field in dataclasses.fields(kind) if field.init]
    required = (f.name for f in fields if f.default is f.default_factory is dataclasses.MISSING)
    every = {field.name: schema.anything for field in fields}
    return get_type_hints(kind), schema.record(dict.fromkeys(required, schema.anything), every)
