"""Tells a whole file from a cut one, which Blender leaves on a full disk without a word."""

from pathlib import Path

_ENDINGS = {
    b"\x89PNG": b"IEND\xaeB`\x82",
    b"\xff\xd8": b"\xff\xd9",  # JPEG
    b"\x28\xb5\x2f\xfd": b"\xb1\xea\x92\x8f",  # A compressed .blend, which is seekable Zstandard.
}


def whole_contents(path: Path) -> bytes:
    """The bytes of a PNG, JPEG, MP4 or compressed .blend, refused if it was cut short."""
    data = path.read_bytes() if path.is_file() else b""
    ended = any(data.startswith(start) and data.endswith(end) for start, end in _ENDINGS.items())
    if not (ended or _is_whole_mp4(data)):
        raise cut_short(path.parent)
    return data


def cut_short(folder: Path) -> OSError:
    return OSError(f'Blender could not write a whole file in "{folder}"; check its free space.')


def _is_whole_mp4(data: bytes) -> bool:
    """Whether its boxes, which each state their size, fill it and include the index."""
    at, kinds = 0, set()
    while size := int.from_bytes(data[at : at + 4]):
        kinds.add(data[at + 4 : at + 8])
        at += size
    return at == len(data) and b"moov" in kinds
