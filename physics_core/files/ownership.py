"""The rule of ownership: Poise replaces or deletes only what it made and nobody has changed or used
since. Otherwise it takes a free name, and says so.

This module applies it to files, and `blender_addon.animation.ownership` to Blender's data. The
proof for a file is the hash of its contents, in .poise/NAME.made beside it, so a folder can be
moved or copied. A file with no proof is the user's.
"""

from __future__ import annotations

import hashlib
import json
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from .atomic import is_in_use, renamed
from .litter import partial_file

RECORD_FORMAT = 1
RECORD_FOLDER = ".poise"


class Results:
    """Files that share a stem: the one asked for, or else the first free of STEM-2, STEM-3...

    An end is what follows the stem and its dot, such as "report.json". `overwrite` is the user's
    consent to replace the file of the first end. Files `in_use` are never replaced.
    """

    def __init__(
        self, stem: Path, ends: Sequence[str], overwrite: bool = False, in_use: Iterable[Path] = ()
    ) -> None:
        self.written: list[Path] = []
        self._asked, self._ends = stem, tuple(ends)
        self._consented = self._ends[0] if overwrite else None
        self._in_use = set(map(os.path.realpath, in_use))
        self._kept: Path | None = None
        self.stem = self._free_stem()

    @classmethod
    def at(cls, path: Path, overwrite: bool = False) -> Results:
        """A single file."""
        return cls(path.with_suffix(""), [path.suffix[1:]], overwrite)

    def path(self, end: str | None = None) -> Path:
        """Where this end goes; by default, the first."""
        return _joined(self.stem, self._ends[0] if end is None else end)

    @property
    def notice(self) -> str:
        """Empty unless a file was in the way."""
        return "" if self._kept is None else kept_notice(self._kept.name, self.stem.name)

    def tell(self) -> None:
        if self.notice:
            print(self.notice, flush=True)

    @contextmanager
    def writing(self, end: str | None = None) -> Iterator[Path]:
        """Gives a path to write to, which becomes the result only if the block succeeds."""
        end = self._ends[0] if end is None else end
        with partial_file(_joined(self._asked, end)) as partial:
            yield partial
            self.put(partial, end)

    def put(self, finished: Path, end: str) -> None:
        """Renames a file into place. Its name is checked again, as it may have been taken."""
        proof = self._proof(finished)
        while not self._try_put(finished, end, proof):
            self._kept = self.path(end)
            self.stem = self._free_stem(end)
        if self.path(end) not in self.written:
            self.written.append(self.path(end))

    def _try_put(self, finished: Path, end: str, proof: bytes) -> bool:
        path = self.path(end)
        (path.parent / RECORD_FOLDER).mkdir(exist_ok=True)
        with _locked(_record_of(path), "a+b") as record:
            if end != self._consented and os.path.lexists(path) and not self._owns(path, record):
                return False
            # Old and new are both on record during the rename, so a kill disowns neither.
            record.write(b"\n" + proof + b"\n")
            record.flush()
            if not renamed(finished, path):
                if not os.path.lexists(path):
                    raise PermissionError(
                        f'Cannot write "{path}"; check its folder\'s permissions.'
                    )
                self._in_use.add(os.path.realpath(path))
                self._consented = None
                return False
            record.truncate(0)
            record.write(proof + b"\n")
        return True

    def _free_stem(self, *more_ends: str) -> Path:
        for number in count(1):
            stem = self._asked if number == 1 else Path(f"{self._asked}-{number}")
            paths = (_joined(stem, e) for e in (*self._ends, *more_ends) if e != self._consented)
            if (taken := next((path for path in paths if not self._is_free(path)), None)) is None:
                break
            # The consent was for one name only.
            self._kept, self._consented = self._kept or taken, None
        return stem

    def _is_free(self, path: Path) -> bool:
        if not os.path.lexists(path):
            return True
        with suppress(OSError), _locked(_record_of(path), "r+b") as record:
            return self._owns(path, record)
        return False

    def _owns(self, path: Path, record: BinaryIO) -> bool:
        """Poise makes no link, folder or read-only file, so any of those is the user's doing."""
        mode = path.lstat().st_mode
        if not (stat.S_ISREG(mode) and mode & stat.S_IWUSR):
            return False
        record.seek(0)
        proofs = record.read().splitlines()
        used = os.path.realpath(path) in self._in_use or is_in_use(path)
        return not used and self._proof(path) in proofs

    def _proof(self, path: Path) -> bytes:
        """The stem that was asked for tells walk-2 the stand-in for walk from another clip's."""
        proof = {"format": RECORD_FORMAT, "asked": self._asked.name, "sha256": hash_of(path)}
        return json.dumps(proof).encode()


def kept_notice(kept: str, stem: str) -> str:
    return f'Kept "{kept}", as it may be yours, edited or in use; the new result is named "{stem}".'


def was_written(path: Path) -> bool:
    """Whether Poise has put a result at this path, whatever has happened to it since."""
    return os.path.lexists(_record_of(path))


def save_as(path: Path, write: Callable[[Path], object], overwrite: bool = False) -> Path:
    """Has `write` make a single file, and returns where it went. A free name is announced."""
    results = Results.at(Path(path), overwrite)
    with results.writing() as partial:
        write(partial)
    results.tell()
    return results.path()


def hash_of(path: Path) -> str:
    """Of a file's contents. Empty if it cannot be read."""
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""


def _joined(stem: Path, end: str) -> Path:
    return Path(f"{stem}.{end}") if end else stem


def _record_of(path: Path) -> Path:
    return path.parent / RECORD_FOLDER / f"{path.name}.made"


@contextmanager
def _locked(path: Path, mode: str) -> Iterator[BinaryIO]:
    """Open, and with other processes kept waiting. The system frees it however this one ends."""
    with path.open(mode) as file:
        file.seek(0)
        with suppress(OSError):  # Some network drives have no locks.
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(file.fileno(), msvcrt.LK_LOCK, 1)
            else:
                import fcntl

                fcntl.flock(file, fcntl.LOCK_EX)
        yield file  # type: ignore[misc]
