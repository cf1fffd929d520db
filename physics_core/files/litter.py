"""Temporary folders and partial files, and the removal of those that a killed process left.

Each has a mark: a small file that names the machine, and that its users hold open and locked. The
system lets go however they end, so a mark that nobody holds proves both that Poise made the thing
and that it is abandoned. This module imports only the standard library.
"""

import os
import re
import shutil
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

if sys.platform != "win32":
    import fcntl

_PREFIX = "poise-"
_FOLDER_MARK = ".poise-mark"
_PARTIAL = re.compile(r"(\..+\.(\d{1,9})\.partial(?:\.\w+)?)[@~]?")
"""A partial file's name and its process. Blender saves by way of NAME@, and the mark is NAME~."""


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """A new one, which goes when the block ends. Abandoned ones go as it begins."""
    for earlier in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        if _machine_in(earlier / _FOLDER_MARK) == socket.gethostname():
            remove_unless_used(earlier)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
    try:
        with using(folder):
            yield folder
    finally:
        remove_unless_used(folder)


@contextmanager
def using(folder: Path) -> Iterator[None]:
    """Keeps a temporary folder from being removed, even if the process that made it ends."""
    with _holding(folder / _FOLDER_MARK):
        yield


def remove_unless_used(path: Path) -> None:
    """A partial file, or a temporary folder, inside which a child process may have made its own."""
    with suppress(OSError):
        if not path.is_dir():
            if not _is_held(path.with_name(f"{path.name.rstrip('@~')}~")):
                path.unlink()
        elif not any(map(_is_held, path.rglob(_FOLDER_MARK))):
            shutil.rmtree(path, ignore_errors=True)


@contextmanager
def partial_file(path: Path) -> Iterator[Path]:
    """A hidden name to write under, beside `path`. What has that name when the block ends goes."""
    remove_partial_files(path)
    partial = path.with_name(f".{path.stem}.{os.getpid()}.partial{path.suffix}")
    try:
        with _holding(Path(f"{partial}~")):
            yield partial
    finally:
        _remove_partial(partial)


def remove_partial_files(result: Path) -> None:
    """Those in this result's folder that are abandoned."""
    with suppress(OSError):
        found = filter(None, (_PARTIAL.fullmatch(each.name) for each in result.parent.iterdir()))
        for name, pid in {match.groups() for match in found}:
            if _is_abandoned(result.with_name(name), int(pid), result):
                _remove_partial(result.with_name(name))


def _is_abandoned(partial: Path, pid: int, result: Path) -> bool:
    mark = Path(f"{partial}~")
    # A network drive may not show another machine's locks, but two do not write the same result.
    is_superseded = _stem_of(partial) == _stem_of(result)
    if machine := _machine_in(mark):
        return (is_superseded or machine == socket.gethostname()) and not _is_held(mark)
    return is_superseded and not _is_running(pid)  # A full disk or a power cut can cost the mark.


def _stem_of(path: Path) -> str:
    return path.name.lstrip(".").partition(".")[0]


def _remove_partial(partial: Path) -> None:
    for ending in ("", "@", "~"):
        with suppress(OSError):
            Path(f"{partial}{ending}").unlink()


@contextmanager
def _holding(mark: Path) -> Iterator[None]:
    """A mark that cannot be made is done without, and the write that follows reports the cause."""
    with ExitStack() as stack:
        with suppress(OSError):
            file = stack.enter_context(mark.open("a+b", buffering=0))
            if sys.platform != "win32":
                fcntl.flock(file, fcntl.LOCK_SH)
            if not file.tell():  # Only now, so that a new mark is never taken for an abandoned one.
                file.write(socket.gethostname().encode())
        yield


def _is_held(mark: Path) -> bool:
    try:
        if sys.platform == "win32":
            mark.rename(mark)  # Windows refuses while it is open.
        else:
            with mark.open("r+b") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as fault:
        return isinstance(fault, BlockingIOError | PermissionError)
    return False


def _machine_in(mark: Path) -> str:
    try:
        return mark.read_text("utf-8", "replace") if mark.is_file() else ""
    except OSError:
        return ""


def _is_running(pid: int) -> bool:
    if sys.platform == "win32":  # It has no signal 0, but deletes no file that is being written.
        return False
    try:
        os.kill(pid, 0)
    except OSError as fault:
        return isinstance(fault, PermissionError)
    return True
