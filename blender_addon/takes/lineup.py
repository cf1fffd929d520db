"""The latest variations of a shot, which the viewport shows side by side."""

from itertools import count, islice
from typing import Any

from ..scene.cast import cast_of
from . import library

_IN_LINE = "_poise_in_line"


def begin(armature: Any, from_seed: int, takes: int) -> list[int]:
    """Dismisses the variations before, and gives seeds that none of the takes has."""
    listed = library.takes_of(cast_of(armature)[0])
    for take in listed:
        take.pop(_IN_LINE, None)
    used = {report.seed for report in map(library.report_of, listed) if report}
    return list(islice((seed for seed in count(from_seed) if seed not in used), takes))


def join(take: Any) -> None:
    take[_IN_LINE] = True


def lined_up(armature: Any) -> list[Any]:
    """Oldest first."""
    return [take for take in library.takes_of(armature) if take.get(_IN_LINE)]
