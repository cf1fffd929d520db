"""Opens the policy that a setting names. The panel asks on every redraw, so it remembers."""

from functools import lru_cache
from pathlib import Path

from ...physics_core.errors import InputError
from ...physics_core.policy import Policy
from ...physics_core.policy_files import load_policy

DEMO = "demo"
"""Stands for the policy that comes with Poise, whose path differs between installations."""


def read_policy(path: Path | None) -> Policy:
    if path is None:
        raise InputError(
            "The learned controller has no policy; choose or train one under Policy, "
            "or give --policy."
        )
    try:
        stat = path.stat()
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise InputError(f'There is no policy "{path}"; check the path, or train one.') from None
    except OSError as fault:
        raise InputError(f'"{path}" cannot be opened ({fault.strerror}); check its path.') from None
    found = _read(path, (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    if isinstance(found, str):
        raise InputError(found)
    return found


@lru_cache(maxsize=8)
def _read(path: Path, stamp: tuple[int, ...]) -> Policy | str:
    """The policy, or why it is refused."""
    try:
        return load_policy(path)
    except InputError as fault:
        return str(fault)
