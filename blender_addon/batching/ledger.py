"""Remembers which jobs are done, in OUT/.poise.

Each job has a file of its own, so shards can share a folder with no lock. A job's record is reset
before its results are touched and filled in after the last of them, so a kill at any moment leaves
it either done or to do.
"""

import hashlib
import json
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ...physics_core.files.ownership import RECORD_FOLDER, hash_of
from ..importing.discovery import lies_in, result_stem
from ..processes.janitor import Janitor, litter_at, sweep
from .tasks import Outcome
from .variations import Variation

LEDGER_FORMAT = 1
_ATTEMPTS = 10


@dataclass(frozen=True)
class BatchJob:
    name: str
    """The stem of its results."""
    clip: Path
    shown_clip: str
    """Relative to the job file, if it lies under its folder."""
    variation: Variation


class Ledger:
    def __init__(self, out: Path) -> None:
        self.out = out
        self._partial = out / RECORD_FOLDER / f"{uuid.uuid4().hex}.partial"
        self._hash_of = cache(hash_of)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """The time during which it may be changed."""
        self._partial.parent.mkdir(parents=True, exist_ok=True)
        sweep((str(self._partial.parent), r"\w+\.partial"))
        with closing(Janitor()) as janitor:
            janitor.instruct([litter_at(self._partial)])
            yield

    def outcome(self, job: BatchJob) -> Outcome | None:
        """How the job ended; None if it has changed since, or a result is gone or resized."""
        record = _read(self.out, job.name)
        try:
            outcome = Outcome(**record["outcome"])
            current = (
                record["fingerprint"] == self._fingerprint(job)
                and all((self.out / n).stat().st_size == size for n, size in outcome.files.items())
                and all(self._hash_of(job.clip.parent / n) == h for n, h in outcome.linked.items())
            )
        except (KeyError, TypeError, AttributeError, OSError):
            return None
        return outcome if current else None

    def status(self, job: BatchJob) -> int | None:
        outcome = self.outcome(job)
        return None if outcome is None else outcome.status

    def begin(self, job: BatchJob) -> None:
        self._fingerprint(job)  # Hashed first, so that a clip that is edited meanwhile is redone.
        self._record(job, {})

    def end(self, job: BatchJob, outcome: Outcome) -> None:
        self._record(job, {"fingerprint": self._fingerprint(job), "outcome": asdict(outcome)})

    def write(self, path: Path, contents: bytes, put: Callable[[Path], None] | None = None) -> None:
        """Atomically, even beside another machine's process that has the same id.

        `put` moves the finished file into place, if a plain rename is not to.
        """
        for remaining in reversed(range(_ATTEMPTS)):
            try:
                self._partial.write_bytes(contents)
                put(self._partial) if put else self._partial.replace(path)
                return
            except (FileNotFoundError, PermissionError) as fault:
                # Another shard has swept the folder, or on Windows is reading the file.
                if not remaining:
                    raise OSError(
                        f'Cannot write "{path}" ({fault.strerror}); close any program that has '
                        "it open, and check its permissions."
                    ) from fault
                time.sleep(0.1)

    def _record(self, job: BatchJob, state: dict[str, Any]) -> None:
        kinds = {"blend", *job.variation.exports, *_read(self.out, job.name).get("kinds", ())}
        record = {"format": LEDGER_FORMAT, "kinds": sorted(kinds), **state}
        text = json.dumps(record, separators=(",", ":"))
        self.write(self.out / RECORD_FOLDER / f"{job.name}.json", text.encode())

    def _fingerprint(self, job: BatchJob) -> str:
        """A hash of a job's contents, not its places or dates, so that a library can be moved."""
        flags = [
            (name, self._hash_of(value) if isinstance(value, Path) else value)
            for name, value in job.variation.flags
        ]
        described = json.dumps([job.clip.name, self._hash_of(job.clip), flags])
        return hashlib.sha256(described.encode()).hexdigest()


def is_claimed(path: Path, out: Path) -> bool:
    """Whether a job has ever set out to write this file, which is then no clip."""
    return lies_in(path, out) and path.suffix[1:] in _read(out, result_stem(path)).get("kinds", ())


def _read(out: Path, name: str) -> dict[str, Any]:
    """A job's record; empty if it is missing, damaged or of another format."""
    try:
        record = json.loads((out / RECORD_FOLDER / f"{name}.json").read_bytes())
        sound = record["format"] == LEDGER_FORMAT and isinstance(record["kinds"], list)
    except (OSError, ValueError, TypeError, KeyError):
        return {}
    return record if sound else {}
