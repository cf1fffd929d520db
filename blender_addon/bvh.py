"""Checks and tidies BVH text, because Blender's importer trusts whatever it is given."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np

from ..physics_core.errors import InputError
from .limits import require_importable
from .memory import Workload, require_memory

_MOTION = re.compile(r"\bMOTION\s+Frames\s*:\s*(\d{1,30})\s+Frame\s+Time\s*:\s*(\S+)", re.I)
_CHANNEL = re.compile("[xyz](position|rotation|scale)", re.I)
_PADDING = " \t\r\n\0\x1a"
"""Old exporters end a file with zeros, or with DOS's end-of-file mark."""
_RATES_HZ = (1.0, 2000.0)
_LARGEST = 1e30
"""Blender's single-precision numbers overflow not far above this."""


def clean_bvh(content: bytes, name: str) -> tuple[str, float]:
    """The file as plain text with one frame a line, and its frames per second."""
    text = _decode(content).strip(_PADDING)

    def broken(cause: str) -> InputError:
        return InputError(f'"{name}" {cause}; export it again.')

    if text[:9].upper() != "HIERARCHY":
        raise broken("is not a BVH file")
    motion = _MOTION.search(text)
    if motion is None:
        raise broken("is cut short before its motion")
    hierarchy = list(_statements(text[: motion.start()]))
    joints = sum(words[0].upper() in ("ROOT", "JOINT") for words in hierarchy)
    require_importable(name, int(motion[1]), joints)
    keywords = [words[0] for words in hierarchy]
    if not joints or keywords.count("{") != keywords.count("}"):
        raise broken("has no joints, or braces that do not pair up")
    listings = [words for words in hierarchy if words[0].upper() == "CHANNELS"]
    names = [channel for words in listings for channel in words[2:]]
    if strange := [channel for channel in names if not _CHANNEL.fullmatch(channel)]:
        raise broken(f"has an unknown channel, {strange[0][:20]!r}")
    channels, gaps = len(names), _complete_rotations(listings)
    rows = [line for line in text[motion.end() :].splitlines() if line.strip()]
    require_importable(name, len(rows), joints)
    frame_s = float(motion[2]) if _are_numbers([motion[2]]) else 0.0
    if not 1 / _RATES_HZ[1] <= frame_s <= 1 / _RATES_HZ[0]:
        raise broken(f"has an impossible frame time of {motion[2]} s")
    workload = Workload(len(rows), joints, len(rows) * channels, len(rows) * frame_s)
    require_memory(f'"{name}"', workload.need_bytes)

    for at, row in enumerate(rows):
        values = row.split()
        if len(values) < channels:
            raise broken(f"is cut short after {at} of its {motion[1]} frames")
        if not _are_numbers(values):
            raise broken(f"has a value that is not a number on frame {at + 1}")
        for column in gaps:
            values.insert(column, "0")
        rows[at] = " ".join(values)
    # Many exporters count one frame too many, but none leaves half a line.
    if len(rows) < max(int(motion[1]) - 1, 1):
        raise broken(f"is cut short after {len(rows)} of its {motion[1]} frames")
    for words in hierarchy:
        if words[0].upper() == "OFFSET" and (len(words) < 4 or not _are_numbers(words[1:4])):
            raise broken("has an offset that is not three numbers")
    header = f"MOTION\nFrames: {len(rows)}\nFrame Time: {motion[2]}"
    return "\n".join([*map(" ".join, hierarchy), header, *rows, ""]), 1 / frame_s


def _statements(hierarchy: str) -> Iterator[list[str]]:
    """The words of each line. The importer needs every brace on a line of its own."""
    spread = re.sub(r"(?<!\S)[{}](?!\S)", r"\n\g<0>\n", hierarchy)
    return filter(None, map(str.split, spread.splitlines()))


def _complete_rotations(listings: list[list[str]]) -> list[int]:
    """Gives each hinge all three axes, as the importer needs, and returns the new columns."""
    gaps: list[int] = []
    column = 0
    for words in listings:
        given = [word.capitalize() for word in words[2:]]
        column += len(given)
        missing = [f"{axis}rotation" for axis in "XYZ" if f"{axis}rotation" not in given]
        if len(missing) < 3:
            words[1:] = str(len(given) + len(missing)), *given, *missing
            gaps += range(column, column + len(missing))
            column += len(missing)
    return gaps


def _are_numbers(words: list[str]) -> bool:
    try:
        return bool((np.abs(np.array(words, float)) < _LARGEST).all())
    except ValueError:
        return False


def _decode(content: bytes) -> str:
    utf16 = content.startswith((b"\xff\xfe", b"\xfe\xff"))
    try:
        return content.decode("utf-16" if utf16 else "utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("latin-1")
