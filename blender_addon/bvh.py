"""Checks and tidies BVH text, because Blender's importer trusts whatever it is given."""

from __future__ import annotations

import re

import numpy as np

from ..physics_core.errors import InputError

_MOTION = re.compile(r"^\s*MOTION\s+Frames:\s*(\d+)\s+Frame\s+Time:\s*(\S+)", re.I | re.M)
_RATES_HZ = (1.0, 2000.0)


def clean_bvh(content: bytes, name: str) -> tuple[str, float]:
    """The file as plain text with one frame a line, and its frames per second."""
    text = "\n".join(_decode(content).splitlines()).strip()

    def broken(cause: str) -> InputError:
        return InputError(f'"{name}" {cause}; export it again.')

    if not text.upper().startswith("HIERARCHY"):
        raise broken("is not a BVH file")
    motion = _MOTION.search(text)
    if motion is None:
        raise broken("is cut short before its motion")
    hierarchy = text[: motion.start()]
    channels = sum(map(int, re.findall(r"CHANNELS\s+(\d+)", hierarchy, re.I)))
    rows = [line.split() for line in text[motion.end() :].splitlines() if line.strip()]
    whole = next((at for at, row in enumerate(rows) if len(row) < channels), len(rows))
    # Many exporters count one frame too many, but none leaves half a line.
    if whole < max(len(rows), int(motion[1]) - 1, 1):
        raise broken(f"is cut short after {whole} of its {motion[1]} frames")
    try:
        frame_s = float(motion[2])
        finite = [np.isfinite(np.array(row, float)).all() for row in rows]
    except ValueError:
        raise broken("has a value that is not a number") from None
    if not all(finite):
        raise broken(f"has a value that is not a number on frame {finite.index(False) + 1}")
    if not 1 / _RATES_HZ[1] <= frame_s <= 1 / _RATES_HZ[0]:
        raise broken(f"has an impossible frame time of {motion[2]} s")
    header = f"{hierarchy}\nMOTION\nFrames: {len(rows)}\nFrame Time: {motion[2]}\n"
    return header + "".join(" ".join(row) + "\n" for row in rows), 1 / frame_s


def _decode(content: bytes) -> str:
    utf16 = content.startswith((b"\xff\xfe", b"\xfe\xff"))
    try:
        return content.decode("utf-16" if utf16 else "utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("latin-1")
