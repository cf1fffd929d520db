"""Checks and tidies BVH text, because Blender's importer trusts whatever it is given."""

import re
import unicodedata
from typing import NamedTuple

import numpy as np

from ...physics_core.errors import InputError
from ...physics_core.files.decoding import decoded
from ..host.limits import require_importable
from ..host.memory import Workload, require_memory
from .frame_rates import rate_of_frame_time

_START = re.compile(r"^[^\S\n]*HIERARCHY\b", re.I | re.M)
_MOTION = re.compile(r"\bMOTION\s+Frames\s*:\s*(\d{1,30})\s+Frame\s*Time\s*:\s*(\S+)", re.I)
_COMMENT = re.compile(r"^[^\S\n]*(#|//|```).*", re.M)
_OFFSET = r"\{\s*OFFSET\s+(?P<%s>[^\s{}]+\s+[^\s{}]+\s+[^\s{}]+)"
_STATEMENT = re.compile(
    rf"\b(?:ROOT|JOINT)\s+(?P<name>\S.{{0,255}}?)\s*{_OFFSET % 'head'}"
    r"(?:\s+CHANNELS\s+\d+(?P<channels>(?:\s+(?!(?:JOINT|End|EndSite)\b)\w+)*))?"
    rf"|\bEnd\s*Site\b[^{{}}]{{0,255}}{_OFFSET % 'tail'}\s*\}}"
    r"|\}|(?P<stray>\{|\b(?:ROOT|JOINT|OFFSET|CHANNELS)\b)",
    re.I,
)
"""A joint's opening, an end site, a closing brace, or a piece of one; on any number of lines."""
_CHANNEL = re.compile("[xyz](position|rotation|scale)", re.I)
_PADDING = str.maketrans("", "", "\0\x1a")
"""Old exporters pad with zeros, or end a file with DOS's end-of-file mark."""
_RATES_HZ = (1.0, 2000.0)
_LARGEST = 1e30
"""Blender's single-precision numbers overflow not far above this."""


class Bvh(NamedTuple):
    text: str
    """One statement or frame a line. It is ASCII, since the importer reads in the locale's."""
    rate_hz: float
    names: dict[str, str]
    """The joints' names that are not ASCII, by those that stand in for them in the text."""


class _Hierarchy(NamedTuple):
    lines: list[str]
    names: dict[str, str]
    channels: list[list[str]]
    """Of each joint, as the file gives them."""


class _BrokenError(Exception):
    """The message says what is wrong with the file, as a predicate."""


def clean_bvh(content: bytes, name: str) -> Bvh:
    text = "\n".join(decoded(content, name, "cp932").translate(_PADDING).splitlines())
    try:
        return _clean(_COMMENT.sub("", text), name)
    except _BrokenError as fault:
        raise InputError(f'"{name}" {fault}; export it again.') from None


def _clean(text: str, name: str) -> Bvh:
    if not (start := _START.search(text)):
        raise _BrokenError("is not a BVH file")
    if not (motion := _MOTION.search(text)):
        raise _BrokenError("is cut short before its motion")
    hierarchy, frames = _hierarchy(text, start.end(), motion.start()), int(motion[1])
    rows = [line for line in text[motion.end() :].splitlines() if line.strip()]
    joints, width = len(hierarchy.channels), sum(map(len, hierarchy.channels))
    require_importable(name, max(frames, len(rows)), joints)
    frame_time = _numbers(motion[2])
    if not frame_time or not 1 / _RATES_HZ[1] <= float(frame_time[0]) <= 1 / _RATES_HZ[0]:
        raise _BrokenError(f"has an impossible frame time of {motion[2]} s")
    rate_hz = rate_of_frame_time(frame_time[0])
    workload = Workload(len(rows), joints, len(rows) * width, len(rows) / rate_hz)
    require_memory(f'"{name}"', workload.need_bytes)

    gaps = _new_columns(hierarchy.channels)
    for at, row in enumerate(rows):
        count = len(row.split())
        if count < width and at == len(rows) - 1:
            raise _BrokenError(f"is cut short after {at} of its {frames} frames")
        if count != width:
            raise _BrokenError(f"has {count} values for its {width} channels on frame {at + 1}")
        if not (values := _numbers(row)):
            raise _BrokenError(f"has a value that is not a number on frame {at + 1}")
        for column in gaps:
            values.insert(column, "0")
        rows[at] = " ".join(values)
    # Many exporters count one frame too many, but none leaves half a line.
    if len(rows) < max(frames - 1, 1):
        raise _BrokenError(f"is cut short after {len(rows)} of its {frames} frames")
    header = f"MOTION\nFrames: {len(rows)}\nFrame Time: {1 / rate_hz}"
    return Bvh("\n".join([*hierarchy.lines, header, *rows, ""]), rate_hz, hierarchy.names)


def _hierarchy(text: str, start: int, end: int) -> _Hierarchy:
    found, depth = _Hierarchy(["HIERARCHY"], {}, []), 0
    for statement in _STATEMENT.finditer(text, start, end):
        if statement["stray"] or (depth == 0 and not statement["name"]):
            line = text.count("\n", 0, statement.start()) + 1
            raise _BrokenError(f"has an incomplete joint or a stray brace on line {line}")
        if statement["name"]:
            found.lines.append(_joint(statement, found))
            depth += 1
        elif statement["tail"]:
            found.lines.append(f"End Site\n{{\n{_offset(statement['tail'])}\n}}")
        else:
            found.lines.append("}")
            depth -= 1
    if depth or not found.channels:
        raise _BrokenError("has no joints, or braces that do not pair up")
    return found


def _joint(statement: re.Match[str], hierarchy: _Hierarchy) -> str:
    """A joint's opening lines. Its name and channels are added to the hierarchy."""
    name = "_".join(unicodedata.normalize("NFC", statement["name"]).split())
    if not name.isascii():
        stand_in = f"<joint-{len(hierarchy.channels)}>"
        hierarchy.names[stand_in], name = name, stand_in
    channels = (statement["channels"] or "").split()
    if strange := [channel for channel in channels if not _CHANNEL.fullmatch(channel)]:
        raise _BrokenError(f"has an unknown channel, {strange[0][:20]!r}")
    hierarchy.channels.append(channels := [channel.capitalize() for channel in channels])
    if len(set(channels)) < len(channels):
        raise _BrokenError(f'gives the joint "{statement["name"]}" the same channel twice')
    whole = [*channels, *_missing_axes(channels)]
    return (
        f"JOINT {name}\n{{\n{_offset(statement['head'])}\nCHANNELS {len(whole)} {' '.join(whole)}"
    )


def _offset(text: str) -> str:
    if not (values := _numbers(text)):
        raise _BrokenError("has an offset that is not three numbers")
    return f"OFFSET {' '.join(values)}"


def _missing_axes(channels: list[str]) -> list[str]:
    """The rotation channels that a hinge lacks. The importer needs all three or none."""
    missing = [f"{axis}rotation" for axis in "XYZ" if f"{axis}rotation" not in channels]
    return missing if len(missing) < 3 else []


def _new_columns(joints: list[list[str]]) -> list[int]:
    """Where the missing axes go in a row."""
    gaps: list[int] = []
    column = 0
    for channels in joints:
        column += len(channels)
        gaps += range(column, column := column + len(_missing_axes(channels)))
    return gaps


def _numbers(text: str) -> list[str]:
    """A line's words, with points for any decimal commas; or none, unless all are numbers."""
    words = text.replace(",", ".").split()
    try:
        sound = "".join(words).isascii() and (np.abs(np.array(words, float)) < _LARGEST).all()
    except ValueError:
        return []
    return words if sound else []
