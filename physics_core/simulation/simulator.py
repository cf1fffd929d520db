"""Shot in, take out."""

from __future__ import annotations

import time
from contextlib import closing
from copy import deepcopy
from dataclasses import replace

from ..rollout.equality import same
from ..rollout.history import History
from ..search.trials import Trials
from ..shot import TICK_HZ, Shot, Take
from ..staging.cropping import cropped, span_samples
from ..staging.live_stage import recorded_stage, with_blows, without_blows
from ..staging.stage import Stage
from .branching import Progress, is_searched, run_branches
from .recorder import take_of
from .settling import against_source, may_settle, must_settle, settled
from .splicing import spliced

MOST_TICKS = 300 * TICK_HZ
"""That a `Simulator` keeps, summed over the characters."""


def simulate(shot: Shot, progress: Progress | None = None, jobs: int = 1) -> Take:
    """Runs the shot. `progress` is told the share done; `jobs` processes serve final effort.

    With `jobs` above 1, a calling script needs the usual `if __name__ == "__main__"` guard.
    """
    with closing(Simulator()) as simulator:
        return simulator.simulate(shot, progress, jobs)


class Simulator:
    """Gives the takes that `simulate` gives, but sooner when only pushes and hits have changed."""

    def __init__(self, most_ticks: int = MOST_TICKS) -> None:
        self.resumed_at_s: float | None = None
        """Until when the latest take came from the run before it. None if it was a full run."""
        self._most_ticks = most_ticks
        self._history = History()
        self._kept: tuple[Shot, Stage] | None = None
        """The latest shot, less its pushes and hits, and the stage of that."""

    def simulate(self, shot: Shot, progress: Progress | None = None, jobs: int = 1) -> Take:
        try:
            take = self._simulate(shot, progress or (lambda share: None), jobs)
        except BaseException:  # The runs may be half done.
            self.close()
            raise
        if self._history.ticks * len(shot.characters) > self._most_ticks:
            self.close()
        return take

    def close(self) -> None:
        """Forgets the latest run, and frees its engines."""
        self._history.forget()
        self._kept = None

    def _simulate(self, shot: Shot, tell: Progress, jobs: int) -> Take:
        began_s = time.process_time()
        shot = deepcopy(shot)  # The caller may change its arrays later.
        shot = replace(shot, settle=may_settle(shot))
        simulated, calm = cropped(shot), without_blows(shot)
        if self._kept is None or not same(self._kept[0], calm):
            self.close()
            # What is kept has never seen a push, so it cannot depend on one.
            staged = Stage.of if shot.live_s is None else recorded_stage
            self._kept = calm, staged(cropped(calm))
        asked = shot
        if shot.live_s is not None:
            shot = simulated = with_blows(self._kept[1].shot, shot)
        stage, helpers_s = replace(self._kept[1], shot=simulated), 0.0
        if any(map(is_searched, shot.characters)):
            with closing(Trials(stage, jobs)) as trials:
                branches = run_branches(stage, trials, tell, self._history)
            helpers_s = trials.helpers_cpu_s
        else:
            branches = run_branches(stage, None, tell, self._history)
        self.resumed_at_s = _resumed_at_s(shot, self._history.first_new_tick)
        if must_settle(stage, branches[-1]):
            take = settled(shot, stage, branches)
        else:
            take = spliced(shot, take_of(stage, branches))
        tell(1.0)
        cpu_s = time.process_time() - began_s + helpers_s
        first, *others = (
            replace(_with_source_times(each, own), cpu_s=cpu_s)
            for each, own in zip(asked.characters, (take, *take.others), strict=True)
        )
        return replace(first, others=tuple(others))


def _with_source_times(shot: Shot, take: Take) -> Take:
    """In a trimmed take the unsimulated bones keep their first pose, and so end in it."""
    if shot.live_s is not None:
        return against_source(shot, take, span_samples(shot))
    return replace(take, source_times_s=0 * take.clip.times_s) if shot.trim else take


def _resumed_at_s(shot: Shot, first_new_tick: int | None) -> float | None:
    if first_new_tick == 0:
        return None
    if first_new_tick is None:
        return shot.clip.duration_s
    return span_samples(shot).start / shot.clip.rate_hz + first_new_tick / TICK_HZ
