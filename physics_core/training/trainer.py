"""Trains a policy for a shot's clip, within a budget of time."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from .. import storage
from ..control.learned.clip_match import poses_m
from ..cores import all_cores
from ..files.atomic import is_in_use
from ..files.ownership import Results
from ..policy import FORMATS, Policy
from ..policy_files import save_policy
from ..shot import Shot
from .checkpoints import Checkpoint
from .choosing import choose_method
from .environment import rehearsal_stage
from .joints.course import JointCourse, stage_for
from .learning_curve import plot
from .plan import CHECKPOINT_END, CURVE_END, Plan, Status, checkpoint_path, training_files
from .task_course import Recipe, TaskCourse

_SAVING_S = 60.0
_USUAL = Recipe()


def train(
    shot: Shot,
    out: Path,
    plan: Plan,
    tell: Callable[[Status], None] = lambda status: None,
    stopped: Callable[[], bool] = lambda: False,
    recipe: Recipe = _USUAL,
    files: Results | None = None,
) -> Policy:
    """Writes the policy, with its checkpoint and curve beside it, as it goes and at the end.

    They go to `files`, by default `training_files(out)`, so they replace only an unedited training.
    A calling script needs the usual `if __name__ == "__main__"` guard.
    """
    began_s = saved_s = time.monotonic()
    budget_s, files = 60 * plan.minutes, files or training_files(out)
    own = files.path(CHECKPOINT_END)
    with closing(_Run(shot, plan, recipe, own if own.exists() else checkpoint_path(out))) as run:
        while True:
            started_s = time.monotonic()
            # Loading alone can outlast a tiny budget.
            status = run.advance(min((started_s - began_s) / budget_s, 1.0), stopped)
            now_s = time.monotonic()
            # It starts no rollout that would run over the budget.
            spent = 2 * now_s - started_s - began_s > budget_s
            status = replace(status, share=1.0 if spent else (now_s - began_s) / budget_s)
            run.record(status, now_s - began_s)
            done = spent or stopped()
            if done or status.stage == "imitation" or now_s - saved_s > _SAVING_S:
                run.save(files, is_last=done)
                saved_s = now_s
            tell(run.curve[-1])
            if done:
                files.tell()
                return run.policy


class _Run:
    """A course of either method, with the record of how far it has come."""

    def __init__(self, shot: Shot, plan: Plan, recipe: Recipe, checkpoint: Path) -> None:
        stage = rehearsal_stage(shot, recipe.conditions.seconds)
        resumed = Checkpoint.load(checkpoint) if plan.resume else None
        if before := resumed.policy if resumed else None:
            before.require_fit(shot.ragdoll)
            plan = replace(plan, heading=plan.heading or before.steers)
        method, self._reason = choose_method(stage, plan, before)
        plan = replace(plan, jobs=plan.jobs or all_cores())
        self.policy = Policy(
            FORMATS[method], (), shot.ragdoll, poses_m(shot.clip), plan.heading, plan.clip_name
        )
        self.curve: list[Status] = []
        self._course = (
            JointCourse(stage_for(stage, self.policy), plan)
            if method == "joints"
            else TaskCourse(shot, plan, recipe)
        )
        if resumed:
            try:
                self._resume(resumed)
            except BaseException:
                self.close()
                raise
        self._earlier_s = self.policy.seconds

    def advance(self, share: float, stopped: Callable[[], bool]) -> Status:
        """A little further, from this far through the budget."""
        status = self._course.advance(share, self.policy.samples, stopped)
        note, self._reason = f"{self._reason} {status.note}".strip(), ""
        return replace(status, note=note)

    def record(self, status: Status, spent_s: float) -> None:
        seconds, layers = self._earlier_s + spent_s, self._course.layers
        self.curve.append(replace(status, seconds=seconds))
        self.policy = replace(self.policy, layers=layers, samples=status.samples, seconds=seconds)

    def save(self, files: Results, is_last: bool) -> None:
        """A file that a viewer holds waits for the next save. In the last, all get another name."""
        checkpoint = Checkpoint.of(self._course.network, self.policy, self.curve)
        writers: dict[str | None, Callable[[Path], None]] = {
            CHECKPOINT_END: partial(storage.save, checkpoint),
            None: partial(save_policy, self.policy),
            CURVE_END: partial(plot, self.curve),
        }
        stem = None
        while stem != files.stem:  # If the name is taken on the way, the three move together.
            stem = files.stem
            for end, write in writers.items():
                if is_last or not is_in_use(files.path(end)):
                    with files.writing(end) as unfinished:
                        write(unfinished)

    def close(self) -> None:
        self._course.close()

    def _resume(self, checkpoint: Checkpoint) -> None:
        before, self.curve = checkpoint.policy, list(checkpoint.curve)
        checkpoint.restore(self._course.network)
        if self.curve:
            self._course.resume(before, self.curve[-1])
        self.policy = replace(self.policy, samples=before.samples, seconds=before.seconds)
