"""Shot in, take out."""

from __future__ import annotations

import time
from contextlib import closing

from .branching import Progress, run_branches
from .cropping import cropped
from .handover import spliced
from .shot import Shot, Take
from .stage import Stage
from .takes import take_of
from .trials import Trials


def simulate(shot: Shot, progress: Progress | None = None, jobs: int = 1) -> Take:
    """Runs the shot. `progress` is told the share done; `jobs` processes serve final effort.

    With `jobs` above 1, a calling script needs the usual `if __name__ == "__main__"` guard.
    """
    began_s = time.process_time()
    stage, tell = Stage.of(cropped(shot)), progress or (lambda share: None)
    if any(each.effort == "final" for each in shot.characters):
        with closing(Trials(stage, jobs)) as trials:
            branches = run_branches(stage, trials, tell)
        helpers_s = trials.helpers_cpu_s
    else:
        branches, helpers_s = run_branches(stage, None, tell), 0.0
    tell(1.0)
    return spliced(shot, take_of(stage, branches, time.process_time() - began_s + helpers_s))
