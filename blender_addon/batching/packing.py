"""Gathers a batch's takes as the named clips of one file, with a contact sheet."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import bpy

from ...physics_core.files.ownership import Results
from .. import properties
from ..animation.timeline import Timeline
from ..engines import ANY_ENGINE, ENGINES
from ..exporting.film import Reel, key_range_of
from ..exporting.formats import export_into
from ..host.console import BAKED, say
from ..importing.loader import load_file
from ..report import Report
from ..report_loading import load_report
from .job_file import Batch, Pack
from .ledger import BatchJob, Ledger
from .tasks import Outcome
from .thumbnail import contact_sheet


def write_packs(batch: Batch, pack: Pack, ledger: Ledger) -> None:
    """One for each clip whose jobs are all baked, on whichever machines."""
    for clip, grouped in groupby(batch.jobs, lambda job: job.clip):
        jobs = list(grouped)
        ended = (ledger.outcome(job) for job in jobs)
        outcomes = [outcome for outcome in ended if outcome and outcome.status == BAKED]
        if left := len(jobs) - len(outcomes):
            say(f"The pack of {clip.name} is written once its other {left} jobs are baked.")
        else:
            _write_pack(jobs, outcomes, batch, pack)


def _write_pack(jobs: list[BatchJob], outcomes: list[Outcome], batch: Batch, pack: Pack) -> None:
    names = [
        re.sub(r"\W", "_", "_".join(job.variation.labels.values())) or job.name for job in jobs
    ]
    blends, reports = (
        [_result(batch.out, outcome, end) for outcome in outcomes]
        for end in (".blend", ".report.json")
    )
    properties.register()
    load_file(blends[0])
    reels: list[Reel] = []
    for name, blend, report in zip(names, blends, map(load_report, reports), strict=True):
        is_open = blend == blends[0]
        take = bpy.data.actions[report.baked_action] if is_open else _appended(blend, report)
        reels += _reels(name, take, report)
    armature = bpy.data.objects[load_report(reports[0]).armature]
    if bpy.context.mode != "OBJECT":  # The file was saved in that mode.
        bpy.ops.object.mode_set(mode="OBJECT")

    pack.out.mkdir(parents=True, exist_ok=True)
    stem = pack.out / f"{jobs[0].name.partition('__')[0]}_pack"
    results = Results(stem, [pack.format, "svg"], in_use=[jobs[0].clip])
    export_into(results, [armature], reels, pack.format, ENGINES.get(pack.engine or "", ANY_ENGINE))
    sketches = {name: outcome.thumbnail for name, outcome in zip(names, outcomes, strict=True)}
    with results.writing("svg") as partial:
        partial.write_text(contact_sheet(sketches), encoding="utf-8")
    results.tell()
    say(f"wrote {results.path('svg')}")
    say(f"wrote {results.path()}, with {len(reels)} clips")


def _result(out: Path, outcome: Outcome, end: str) -> Path:
    return next(out / name for name in outcome.files if name.endswith(end))


def _appended(blend: Path, report: Report) -> Any:
    with bpy.data.libraries.load(str(blend)) as (_, wanted):
        wanted.actions = [report.baked_action]
    return wanted.actions[0]


def _reels(name: str, take: Any, report: Report) -> Iterator[Reel]:
    """A fall ends lying, and its get-up starts from that very pose."""
    first, last = key_range_of(take)
    cuts: Sequence[int] = [round(Timeline.of_scene().key_frame(f)) for f in report.get_ups[:1]]
    for cut in (cut for cut in cuts if first < cut < last):
        yield Reel(name, (first, cut), take)
        name, first = f"{name}_get_up", cut
    yield Reel(name, (first, last), take)
