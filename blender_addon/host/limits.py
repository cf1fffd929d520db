"""How much Poise takes on. Anything larger is refused before memory or time is spent on it."""

from ...physics_core.errors import require

MOST_FRAMES = 900_000
"""Over two hours at 120 Hz."""
MOST_BONES = 10_000
MOST_POSES = 50_000_000
"""Frames times bones: an hour at 120 Hz with 115 bones, or 17 minutes at 24 Hz with 2,000."""
MOST_FILE_BYTES = 4 * 10**9


def require_readable(frames: int, bones: int) -> None:
    """Refuses a rig in the scene whose motion is too large to read."""
    _require_few("The rig", frames, bones, "use a shorter range")


def require_importable(name: str, frames: int, bones: int) -> None:
    """Refuses a file that declares more motion than can be imported."""
    _require_few(f'"{name}"', frames, bones, "export it in shorter clips")


def require_small(name: str, size_bytes: int) -> None:
    require(
        size_bytes <= MOST_FILE_BYTES,
        f'"{name}" holds {size_bytes // 10**6:,} MB, and the limit is '
        f"{MOST_FILE_BYTES // 10**6:,} MB; export only the character and the frames that you need.",
    )


def _require_few(subject: str, frames: int, bones: int, fewer_frames: str) -> None:
    require(
        bones <= MOST_BONES,
        f"{subject} has {bones:,} bones, and the limit is {MOST_BONES:,}; "
        "use a copy with only the bones that deform the character.",
    )
    most = min(MOST_FRAMES, MOST_POSES // max(bones, 1))
    reason = "" if most == MOST_FRAMES else f" for {bones:,} bones"
    require(
        frames <= most,
        f"{subject} has {frames:,} frames, and the limit{reason} is {most:,}; {fewer_frames}.",
    )
