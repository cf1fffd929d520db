"""What goes to a child process and what comes back. Both travel as JSON."""

import traceback
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ...physics_core.errors import InputError
from ..host.console import BAD_INPUT, BAKED, FAILED

TASK_FILE = "task.json"
"""The child deletes it as it begins."""
OUTCOME_FILE = "outcome.json"


@dataclass(frozen=True)
class Task:
    clip: str
    out_stem: str
    arguments: list[str]
    """Those of `poise bake`. The fields here replace its inputs, its folder and its --jobs."""
    time_limit_s: float | None
    jobs: int = 1
    summarised: bool = False
    """Whether the outcome needs the fields that only a batch uses."""


@dataclass(frozen=True)
class Outcome:
    status: int
    """The exit status that this job alone would give."""
    text: str
    """What the bake printed, or why it failed."""
    seconds: float = 0.0
    files: dict[str, int] = field(default_factory=dict)
    """The name and size of each result."""
    linked: dict[str, str] = field(default_factory=dict)
    """The hash of each file that the clip brought in, by its path from the clip's folder."""
    figures: dict[str, Any] = field(default_factory=dict)
    """Cells of the summary."""
    thumbnail: list[Any] = field(default_factory=list)


def failure(fault: Exception) -> Outcome:
    if isinstance(fault, InputError):
        return Outcome(BAD_INPUT, str(fault))
    if isinstance(fault, OSError):
        return Outcome(FAILED, str(fault))
    return Outcome(FAILED, "".join(traceback.format_exception(fault)).strip())


def overall(statuses: Iterable[int]) -> int:
    """Any other failure outranks bad input."""
    return min(set(statuses) - {BAKED}, default=BAKED)
