"""`poise bake`, `batch` and `pack`, from a parsed request to an exit status."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from ...physics_core.controllers import kind_of
from ...physics_core.errors import InputError, require
from ...physics_core.files.ownership import save_as
from ..commands.arguments import BatchRequest, Request, parse_bake
from ..commands.output_names import output_folder, plan
from ..commands.pack_flags import PackRequest
from ..host.console import BAD_INPUT, BAKED, complain, say
from ..host.policy_cache import read_policy
from ..importing.discovery import find_clips, is_reported, is_search
from ..importing.size_check import require_openable
from ..settings import Settings
from . import farm
from .child_handle import bake_here
from .job_file import Batch, load_batch
from .ledger import BatchJob, Ledger
from .summary import adopt_summary, status_name, write_summary
from .tasks import Outcome, Task, failure, overall

_SUMMARY_EVERY_S = 30.0
_SUMMARY_SHARE = 0.02
"""Of the time, at most, goes to keeping a long summary up to date."""


def bake(request: Request, arguments: Sequence[str]) -> int:
    """One named file is baked in this process. Anything more goes to child processes."""
    clips, faults = find_clips(request.inputs, lambda clip: is_reported(clip, request.out))
    statuses = [complain(fault, BAD_INPUT) for fault in faults]
    if faults and not clips:
        return BAD_INPUT
    outputs = plan(replace(request, inputs=tuple(clips)))
    if len(outputs) == 1 and not request.time_limit_s and not any(map(is_search, request.inputs)):
        return _bake_one(*outputs[0], request)

    processes = min(request.jobs, len(outputs))
    given, limit_s, helpers = list(arguments), request.time_limit_s, request.jobs // processes
    tasks = [Task(str(clip), str(stem), given, limit_s, helpers) for clip, stem in outputs]
    ended, unreported = {}, tasks[::-1]
    with closing(bake_here(tasks, processes)) as outcomes:
        for task, outcome in outcomes:
            ended[task.out_stem] = outcome
            while unreported and unreported[-1].out_stem in ended:  # In the order of the inputs.
                task = unreported.pop()
                statuses.append(_tell(Path(task.clip), ended.pop(task.out_stem)))
    return overall(statuses)


def _bake_one(clip: Path, out_stem: Path, request: Request) -> int:
    from ..commands.bake_file import bake_file

    try:
        bake_file(clip, out_stem, request)
    except Exception as fault:
        return _tell(clip, failure(fault))
    return BAKED


def _tell(clip: Path, outcome: Outcome) -> int:
    if outcome.status == BAKED:
        say(outcome.text)
        return BAKED
    named = outcome.status == BAD_INPUT and clip.name in outcome.text
    return complain(outcome.text if named else f"{clip.name}: {outcome.text}", outcome.status)


def batch(request: BatchRequest) -> int:
    whole = load_batch(request.job_file, request.out)
    ledger, (index, count) = Ledger(whole.out), request.shard
    jobs = whole.jobs[index - 1 :: count]
    before = {job.name: None if request.redo else ledger.status(job) for job in jobs}
    # Earlier failures go last, so that a clip that hangs does not hold up every resumed run.
    to_do = [job for job in jobs if before[job.name] != BAKED]
    to_do.sort(key=lambda job: before[job.name] is not None)
    counted = "1 job" if len(jobs) == 1 else f"{len(jobs)} jobs"
    opening = f"{counted}, {len(jobs) - len(to_do)} already baked, in {whole.out}"
    if request.dry_run:
        return _dry_run(jobs, before, opening)

    with ExitStack() as stack:
        to_do = [] if request.summary_only else to_do
        client = None
        if to_do and request.scheduler is not None:
            client = stack.enter_context(farm.connected(request.scheduler))
        stack.enter_context(ledger.writing())
        adopt_summary(whole, ledger)
        say(opening)
        try:
            processes = min(request.jobs, len(to_do))
            tasks = _begin(to_do, ledger, request.time_limit_s or whole.time_limit_s)
            outcomes = farm.bake_on(client, tasks) if client else bake_here(tasks, processes)
            with closing(outcomes):
                status = _follow(outcomes, to_do, whole, ledger)
        finally:
            say(write_summary(whole, ledger))
    if whole.pack:
        from .packing import write_packs

        write_packs(whole, whole.pack, ledger)
    return status


def pack(request: PackRequest) -> int:
    path = output_folder(request.out) / f"{request.clip.stem}_pack.toml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path = save_as(path, lambda partial: partial.write_text(request.job_file(), encoding="utf-8"))
    say(f"wrote {path}")
    return batch(BatchRequest(path, jobs=request.jobs))


def _dry_run(jobs: Sequence[BatchJob], statuses: Mapping[str, int | None], count: str) -> int:
    """Lists the jobs, and refuses those that would be refused whatever their clips hold.

    `statuses` are those of earlier runs, by job. Returns the exit status.
    """
    refusals: dict[str, str] = {}
    for job in jobs:
        state = status_name(statuses[job.name])
        try:
            require_openable(job.clip)
            if job.clip.suffix.lower() != ".blend":
                _require_enough(*job.variation.arguments)
        except InputError as refusal:
            state = status_name(BAD_INPUT) if job.clip.is_file() else "missing"
            refusals.setdefault(str(refusal), job.name)
        say(f"{state:9}  {job.name}  {' '.join((job.shown_clip, *job.variation.arguments))}")
    say(count)
    for sentence, name in refusals.items():
        complain(f"{name}: {sentence}", BAD_INPUT)
    return BAD_INPUT if refusals else BAKED


@cache
def _require_enough(*arguments: str) -> None:
    """Refuses flags that need saved settings, for a clip that has none."""
    request = parse_bake(["--out=.", *arguments])
    settings = request.applied_to(Settings())
    request.require_walker([settings.controller])
    if kind_of(settings.controller).runs_policy:
        read_policy(settings.policy)
    require(
        settings.walk.curve is None,
        "Only a .blend can hold a curve; leave out --curve, or use one.",
    )


def _begin(jobs: Sequence[BatchJob], ledger: Ledger, limit_s: float) -> Iterator[Task]:
    for job in jobs:
        ledger.begin(job)
        arguments = [f"--out={ledger.out}", *job.variation.arguments]
        out_stem = str(ledger.out / job.name)
        yield Task(str(job.clip), out_stem, arguments, limit_s, summarised=True)


def _follow(
    outcomes: Iterator[tuple[Task, Outcome]], jobs: Sequence[BatchJob], whole: Batch, ledger: Ledger
) -> int:
    """Records and prints each outcome, and keeps the summary fresh."""
    by_name, statuses = {job.name: job for job in jobs}, set()
    summary_due_s = time.monotonic() + _SUMMARY_EVERY_S
    for number, (task, outcome) in enumerate(outcomes, 1):
        job = by_name[Path(task.out_stem).name]
        ledger.end(job, outcome)
        line = f"[{number}/{len(jobs)}] {job.name}: {outcome.text}"
        if outcome.status == BAKED:
            say(line)
        else:
            statuses.add(complain(line, outcome.status))
        if (started_s := time.monotonic()) > summary_due_s:
            with suppress(OSError):  # That must not stop the batch.
                write_summary(whole, ledger)
            spent_s = time.monotonic() - started_s
            summary_due_s = started_s + max(_SUMMARY_EVERY_S, spent_s / _SUMMARY_SHARE)
    return overall(statuses)
