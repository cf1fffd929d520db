"""Keeps the runs of a stage, so that a shot with other pushes can start from them."""

from __future__ import annotations

from collections.abc import Callable, Generator
from typing import Any

from ..staging.stage import Moment
from .equality import same
from .substepping import Pushes

_MOST_PAUSED = 4
"""Runs that keep their engine, which takes about 35 MB."""


class Run:
    """One run of a stage. Its engine waits where it stopped: a new one would round differently."""

    def __init__(
        self, so_far: list[Moment], coming: Generator[Moment, None, None], cause: Any
    ) -> None:
        self.cause = cause
        """All that decides it, besides the stage and the runs before it."""
        self.moments = so_far
        self.own_ticks = 0
        self.pushes: Pushes = ()
        """As they were played."""
        self.reading: Any = None
        """How the latest was."""
        self.efforts_left: tuple[int, ...] = ()
        """What each search could still spend after it."""
        self._coming: Generator[Moment, None, None] | None = coming

    def can_reach(self, tick: int) -> bool:
        return tick < len(self.moments) or self._coming is not None

    def go_on(self, until: int, progress: Callable[[float], None]) -> None:
        while len(self.moments) <= until:
            assert self._coming is not None
            self.moments.append(next(self._coming))
            self.own_ticks += 1
            progress(self.moments[-1].tick / until)

    def close(self) -> None:
        """Frees the engine. The moments stay."""
        if self._coming is not None:
            self._coming.close()
            self._coming = None


class History:
    """The undisturbed run of one stage, and then one run for each hit."""

    def __init__(self) -> None:
        self.first_new_tick: int | None = None
        """Where simulating began, for the latest shot. None if it needed no tick."""
        self._runs: list[Run] = []

    @property
    def ticks(self) -> int:
        return sum(run.own_ticks for run in self._runs)

    def recall(self, hits: int, cause: Any, until: int) -> Run | None:
        """The run after so many hits, if it is the one wanted. Ask for each in turn, from 0."""
        if hits < len(self._runs):
            run = self._runs[hits]
            if same(run.cause, cause) and run.can_reach(until):
                return run
        self.forget(hits)
        return None

    def add(self, run: Run) -> Run:
        self._runs.append(run)
        for older in self._runs[:-_MOST_PAUSED]:
            older.close()
        return run

    def note_simulating(self, tick: int) -> None:
        if self.first_new_tick is None:
            self.first_new_tick = tick

    def forget(self, hits: int = 0) -> None:
        """Drops the runs with this many hits or more."""
        while len(self._runs) > hits:
            self._runs.pop().close()
