"""Lists a batch's jobs, and refuses those that would be refused whatever their clips hold."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache

from ...physics_core.controllers import kind_of
from ...physics_core.errors import InputError, require
from ..commands.arguments import parse_bake
from ..host.console import BAD_INPUT, BAKED, complain, say
from ..host.policy_cache import read_policy
from ..importing.size_check import require_openable
from ..settings import Settings
from .ledger import BatchJob
from .summary import status_name


def dry_run(jobs: Sequence[BatchJob], statuses: Mapping[str, int | None], count: str) -> int:
    """`statuses` are those of earlier runs, by job. Returns the exit status."""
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
