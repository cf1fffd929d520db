"""Turns the bytes of a user's file into text."""

from ..errors import InputError

_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]
"""A name or two cannot tell one code page from all the others: "Tête" would become "Tęte"."""
_SAMPLE_BYTES = 8192
"""Judged from the start of the file, where a BVH has its names."""


def decoded(content: bytes, name: str, *also: str) -> str:
    """The text of the file called `name`, which may `also` be in these code pages."""
    try:
        from charset_normalizer import from_bytes
    except ImportError:  # Blender's own builds ship it, but a Linux distribution's may not.
        return _as_utf_8(content, name)

    best = from_bytes(
        content,
        steps=1,
        chunk_size=_SAMPLE_BYTES,
        threshold=1.0,  # Braces and columns of numbers are not the prose that it expects.
        cp_isolation=[*_ENCODINGS, *also],
        preemptive_behaviour=False,
    ).best()
    if best is None:
        raise InputError(f'"{name}" is not text in a known encoding; save it as UTF-8.')
    return str(best)


def _as_utf_8(content: bytes, name: str) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f'"{name}" is not UTF-8 text; save it as UTF-8.') from None
