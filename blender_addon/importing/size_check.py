"""Counts what a glTF or FBX file declares, because Blender's importers allocate it unchecked."""

import json
import mmap
import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ...physics_core.errors import require
from ..host.limits import require_importable, require_small
from ..host.memory import BLENDER_BYTES, KEY_BYTES, require_memory
from .discovery import SUFFIXES

FBX_MAGIC = b"Kaydara FBX Binary  \x00\x1a\x00"
GLTF_SUFFIXES = (".glb", ".gltf", ".vrm", ".vrma")
_GLB_HEADER = struct.Struct("<4s8xI4x")
_GLTF_WIDTHS = {"VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT2": 4, "MAT3": 9, "MAT4": 16}
_FBX_ARRAY_BYTES = {b"f": 4, b"i": 4, b"d": 8, b"l": 8}
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError, struct.error)


class Census(NamedTuple):
    frames: int = 0
    """The keys of the longest curve."""
    bones: int = 0
    array_bytes: int = 0
    """Once unpacked."""
    keys: int = 0
    """In all its curves."""


class _Record(NamedTuple):
    """An FBX node, as offsets into the file."""

    name: bytes
    properties: int
    children: int
    end: int


def require_openable(path: Path) -> None:
    """Refuses what can be known without reading the file."""
    require(path.is_file(), f'There is no file "{path}"; check the path.')
    require(
        path.suffix.lower() in SUFFIXES,
        f'"{path.name}" is of an unknown kind; use {", ".join(SUFFIXES)}.',
    )
    require(os.access(path, os.R_OK), f'"{path.name}" cannot be opened; check its permissions.')
    require(path.stat().st_size > 0, f'"{path.name}" is empty; export it again.')
    require_small(path.name, path.stat().st_size)


def require_within_limits(path: Path) -> None:
    census, suffix = Census(), path.suffix.lower()
    with suppress(*_MALFORMED):  # The importer says what is wrong with such a file.
        if suffix == ".fbx":
            census = _count_fbx(path)
        elif suffix in GLTF_SUFFIXES:
            census = _count_gltf(path)
    require_importable(path.name, census.frames, census.bones)
    require_small(path.name, census.array_bytes)
    # Only the import: which of the file's actions will be baked is not known yet.
    require_memory(f'"{path.name}"', BLENDER_BYTES + census.keys * KEY_BYTES)


def _count_gltf(path: Path) -> Census:
    with path.open("rb") as file:
        start = file.read(_GLB_HEADER.size)
        magic, json_bytes = _GLB_HEADER.unpack(start)
        gltf = json.loads(file.read(json_bytes) if magic == b"glTF" else start + file.read())
    accessors = gltf.get("accessors", ())
    samplers = [each for animation in gltf.get("animations", ()) for each in animation["samplers"]]
    return Census(
        max((int(accessors[sampler["input"]]["count"]) for sampler in samplers), default=0),
        len({joint for skin in gltf.get("skins", ()) for joint in skin["joints"]}),
        4 * sum(map(_gltf_numbers, accessors)),
        sum(_gltf_numbers(accessors[sampler["output"]]) for sampler in samplers),
    )


def _gltf_numbers(accessor: dict[str, Any]) -> int:
    return int(accessor["count"]) * _GLTF_WIDTHS.get(accessor["type"], 1)


def _count_fbx(path: Path) -> Census:
    frames = bones = array_bytes = keys = 0
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        magic, version = struct.unpack_from(f"<{len(FBX_MAGIC)}sI", data)
        if magic != FBX_MAGIC:
            return Census()
        header = struct.Struct("<IIIB" if version < 7500 else "<QQQB")

        def records(at: int, stop: int) -> Iterator[_Record]:
            while at < stop:
                end, _, properties_bytes, name_bytes = header.unpack_from(data, at)
                if end <= at:  # Zeros close a list.
                    return
                first = at + header.size + name_bytes
                yield _Record(data[at + header.size : first], first, first + properties_bytes, end)
                at = end

        sections = (s for s in records(len(FBX_MAGIC) + 4, len(data)) if s.name == b"Objects")
        for item in (item for s in sections for item in records(s.children, s.end)):
            # A model's last property is its kind.
            bones += (
                item.name == b"Model" and data[item.children - 8 : item.children] == b"LimbNode"
            )
            for field in records(item.children, item.end):
                kind, count = struct.unpack_from("<cI", data, field.properties)
                if field.properties < field.children and kind in _FBX_ARRAY_BYTES:
                    array_bytes += count * _FBX_ARRAY_BYTES[kind]
                    if field.name == b"KeyTime":
                        frames, keys = max(frames, count), keys + count
    return Census(frames, bones, array_bytes, keys)
