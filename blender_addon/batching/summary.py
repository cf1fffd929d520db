"""The summary of a batch: one row a job, as CSV and as a page."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

from ...physics_core.files.ownership import Results, was_written
from ..host.console import BAD_INPUT, BAKED
from .html_page import page
from .job_file import Batch
from .ledger import BatchJob, Ledger
from .tasks import Outcome
from .thumbnail import as_svg

_STEM = "summary"
_COLUMNS = (
    "job", "clip", "status", "falls", "fell_at", "error_mm", "assist_mean", "assist_peak",
    "recovery_steps", "frames", "seconds", "aids", "reason", "file", "flags", "armature",
    "notices", "bones",
)  # fmt: skip
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")
"""Where a spreadsheet would begin one. Some languages' spreadsheets split cells at a semicolon."""
_REWRITES = 3


def write_summary(batch: Batch, ledger: Ledger) -> str:
    """Covers every shard's jobs. Returns a tally of their statuses, and where the page is."""
    rows, results = _rows(batch, ledger), Results(batch.out / _STEM, ("html", "csv"))
    for _ in range(_REWRITES):
        for end, contents in _files(batch, rows).items():
            ledger.write(results.path(end), contents, partial(results.put, end=end))
        # Another shard may have ended meanwhile, and its fuller summary just been overwritten.
        written, rows = rows, _rows(batch, ledger)
        if rows == written:
            break
    return f"{results.notice}\n{_tally(written)}: {results.path()}".lstrip()


def adopt_summary(batch: Batch, ledger: Ledger) -> None:
    """One that is not on record is still Poise's if it is just what Poise would write now."""
    paths = {end: batch.out / f"{_STEM}.{end}" for end in ("html", "csv")}
    unknown = {end: path for end, path in paths.items() if path.is_file() and not was_written(path)}
    files = _files(batch, _rows(batch, ledger)) if unknown else {}
    for end, path in unknown.items():
        if not path.is_symlink() and path.read_bytes() == files[end]:
            ledger.write(path, files[end], partial(Results.at(path, overwrite=True).put, end=end))


def status_name(status: int | None) -> str:
    return {None: "pending", BAKED: "baked", BAD_INPUT: "bad input"}.get(status, "failed")


def _files(batch: Batch, rows: Sequence[dict[str, Any]]) -> dict[str, bytes]:
    return {
        "html": page(batch.title, _tally(rows), rows).encode(errors="replace"),
        "csv": _csv(rows).encode("utf-8-sig", "replace"),
    }


def _tally(rows: Sequence[dict[str, Any]]) -> str:
    return ", ".join(f"{n} {name}" for name, n in Counter(row["status"] for row in rows).items())


def _rows(batch: Batch, ledger: Ledger) -> list[dict[str, Any]]:
    return [_row(job, ledger.outcome(job)) for job in batch.jobs]


def _row(job: BatchJob, outcome: Outcome | None) -> dict[str, Any]:
    row: dict[str, Any] = dict.fromkeys(_COLUMNS)
    row |= {f"vary_{axis}": label for axis, label in job.variation.labels.items()}
    row |= {
        "job": job.name,
        "clip": job.shown_clip,
        "status": status_name(None if outcome is None else outcome.status),
        "flags": " ".join(job.variation.arguments),
        "thumbnail": as_svg(outcome.thumbnail if outcome else ()),
    }
    if outcome is None:
        return row
    row["seconds"] = round(outcome.seconds, 2)
    if outcome.status != BAKED:
        return row | {"reason": outcome.text}
    figures = {name: value for name, value in outcome.figures.items() if name in _COLUMNS}
    blend = next((name for name in outcome.files if name.endswith(".blend")), None)
    return row | figures | {"file": blend}


def _csv(rows: Sequence[dict[str, Any]]) -> str:
    columns = [name for name in rows[0] if name != "thumbnail"]
    writer = csv.writer(text := io.StringIO())
    writer.writerow(columns)
    writer.writerows([_inert(row[name]) for name in columns] for row in rows)
    return text.getvalue()


def _inert(cell: Any) -> Any:
    """Text on one line, with an apostrophe before anything that could be taken for a formula."""
    if not isinstance(cell, str):
        return cell
    return _FORMULA.sub(r"\1'", re.sub(r"[\x00-\x1f]+", " ", cell))
