"""How much Poise takes on. Anything larger is refused before memory or time is spent on it."""

from __future__ import annotations

from ..physics_core.errors import require

MOST_FRAMES = 900_000
"""Over two hours at 120 Hz."""
MOST_BONES = 10_000
MOST_DEPTH = 500
"""Bones in one chain from the root. Blender's importers recurse along it."""
MOST_POSES = 100_000_000
"""Frames times bones: an hour at 120 Hz with 230 bones, or half an hour at 24 Hz with 2,000."""
MOST_FILE_BYTES = 4 * 10**9


def require_readable(frames: int, bones: int) -> None:
    require(
        bones <= MOST_BONES,
        f"The rig has {bones:,} bones, and the limit is {MOST_BONES:,}; "
        "use a copy with only the bones that deform the character.",
    )
    most = min(MOST_FRAMES, MOST_POSES // max(bones, 1))
    require(
        frames <= most,
        f"The clip has {frames:,} frames, and the limit for {bones:,} bones is {most:,}; "
        "use a shorter range.",
    )


def require_shallow(depth: int) -> None:
    require(
        depth <= MOST_DEPTH,
        f"The skeleton nests more than {MOST_DEPTH:,} joints inside one another; "
        "shorten its longest chain.",
    )


def require_small(size_bytes: int) -> None:
    require(
        size_bytes <= MOST_FILE_BYTES,
        f"The file holds {size_bytes / 1e9:,.1f} GB, and the limit is "
        f"{MOST_FILE_BYTES / 1e9:g} GB; export only the character and the frames that you need.",
    )
