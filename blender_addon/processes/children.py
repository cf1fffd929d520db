"""What every child process is started with."""

from __future__ import annotations

import os
import signal
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from ..host.console import ONE_THREAD

_ROOT = Path(__file__).parents[2]
PACKAGE = __name__.split(".")[-4]
"""Poise's name in a child. Blender itself imports it as bl_ext.REPOSITORY.NAME."""
_PASSED_ON = ("PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX", "PYTHONUSERBASE", "PYTHONUTF8")
"""Python's variables that a child takes if this process took them."""


def plain_environment() -> dict[str, str]:
    """For any Python. Blender ignores Python's variables, so stray ones may be set for years."""
    passed_on = () if sys.flags.ignore_environment else _PASSED_ON
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("PYTHON") or name in passed_on
    }
    return kept | ONE_THREAD


def own_environment(with_search_path: bool = False) -> dict[str, str]:
    """For this same Python, which then finds this Poise and the wheels that it brought.

    `with_search_path` passes on PYTHONPATH, if this process took it, for libraries beyond those.
    """
    environment = plain_environment()
    search = [str(_ROOT.parent)] if _ROOT.name == PACKAGE else []
    if with_search_path and not sys.flags.ignore_environment:
        search.append(os.environ.get("PYTHONPATH", ""))
    search += map(_folder_holding, ("pybullet", "numpy"))
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, dict.fromkeys(search)))
    home = os.environ.get("PYTHONHOME", "")
    if Path(home.split(os.pathsep)[0]) == Path(sys.base_prefix):  # It does live there.
        environment["PYTHONHOME"] = home
    if sys.flags.no_user_site:
        environment["PYTHONNOUSERSITE"] = "1"
    return environment


def temporary_files_in(folder: Path) -> dict[str, str]:
    """The variables that send a process's temporary files, and Blender's, to this folder."""
    return dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(folder))


def ending(status: int) -> str:
    """A process's exit status, as a message gives it."""
    with suppress(ValueError):
        if status < 0:
            return signal.Signals(-status).name
    return f"status {status:#x}" if status > 255 else f"status {status}"


def _folder_holding(module: str) -> str:
    spec = find_spec(module)
    if spec is None or spec.origin is None:
        return ""
    return str(Path(spec.origin).parents[1 if spec.submodule_search_locations else 0])
