"""Paths as people type them."""

import os
import re
from pathlib import Path

from ...physics_core.errors import InputError, require

BACKSLASH_REMEDY = "write the path with / for each backslash, or in 'single quotes'"


def typed_path(text: str | Path) -> Path:
    """The path that a user typed, with "~" as the home folder."""
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path's raises on "~walk.bvh")


def job_path(text: str, key: str, folder: Path) -> Path:
    """A path in the job file in `folder`, which may have been written on another system."""
    require(
        not re.search(r"[\0-\x1f]", text),
        f'"{key}" has a backslash that TOML reads as a tab, a new line or the like; '
        f"{BACKSLASH_REMEDY}.",
    )
    try:
        os.fsencode(text)
    except UnicodeEncodeError:
        raise InputError(
            f'"{key}" has a letter that file names lack in this locale; run Poise in a UTF-8 one.'
        ) from None
    if os.name != "nt" and not os.path.lexists(folder / text):
        require(
            not re.match(r"[A-Za-z]:[\\/]|\\\\", text),
            f'"{key}" is {text}, which only Windows can find; '
            "give a path of this machine, with / for each backslash.",
        )
        text = text.replace("\\", "/")
    return typed_path(text)
