"""A small process that cleans up after its parent, however that ends.

It waits for the end of its standard input, which the system closes even after a SIGKILL. It loads
nothing beyond the standard library.
"""

import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ...physics_core.files.litter import remove_unless_used, temporary_folder
from ...physics_core.processes.parent import parents_lines
from .children import kill_with_children, own_environment, serving, start, tell, temporary_files_in

_OUTLIVING_S = 150.0
"""A training outlives its command by less than this, to save."""

Litter = tuple[str, str]
"""A folder, and a regular expression for names in it."""


class Janitor:
    """It keeps trying for `patience_s` to delete what is still in use."""

    def __init__(self, patience_s: float = 5.0) -> None:
        command = serving("blender_addon.processes.janitor", str(patience_s))
        self._process = start(command, own_environment(), subprocess.DEVNULL)

    def instruct(self, litter: Sequence[Litter], pid: int | None = None) -> None:
        """Replaces its orders: end this process, then delete these files."""
        tell(self._process, json.dumps([litter, pid]))  # If it was killed, the next run sweeps up.

    def close(self) -> None:
        """Has the orders carried out now."""
        self._process.communicate()


@contextmanager
def temporary_files_removed() -> Iterator[None]:
    """Gathers this process's temporary files in one folder, and removes it however the block ends.

    Enter it before importing bpy, whose own folder would otherwise outlast an `os._exit`.
    """
    janitor = Janitor(_OUTLIVING_S)  # Not waited for: what it gets to delete is in use until then.
    with temporary_folder() as folder:
        janitor.instruct([litter_at(folder)])
        os.environ.update(temporary_files_in(folder))
        tempfile.tempdir = None
        yield


def litter_at(path: Path) -> Litter:
    return str(path.parent), re.escape(path.name)


def partial_files(out_stem: Path) -> Litter:
    """The names that `storage.replacing` and Blender give to a result's unfinished files."""
    ends = r"(\.report|\.preview|\.sheet)?\.\d+\.partial\.\w+[@~]?|\.\d+\.\d+\.partial\.bvh~?"
    return str(out_stem.parent), rf"\.{re.escape(out_stem.name)}({ends})"


def sweep(*litter: Litter) -> bool:
    """Deletes what no process is using, and says whether all of it went."""
    found: list[Path] = []
    for folder, pattern in litter:
        with suppress(OSError):
            found += (path for path in Path(folder).iterdir() if re.fullmatch(pattern, path.name))
    for path in found:
        remove_unless_used(path)
    return not any(map(os.path.lexists, found))


def serve(patience_s: str) -> None:
    litter, pid = [], None
    for line in parents_lines():
        with suppress(ValueError):  # The parent may die in the middle of a line.
            litter, pid = json.loads(line)
    if pid is not None:
        kill_with_children(pid)
        time.sleep(0.05)  # A call that makes a file may be under way.
    deadline = time.monotonic() + float(patience_s)
    while not sweep(*litter) and time.monotonic() < deadline:
        time.sleep(0.05)  # Windows keeps a file until the process that has it open is gone.
