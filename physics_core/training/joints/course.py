"""Teaches a joint policy in MuJoCo, and keeps whichever is best in PyBullet."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ...control.joint_policy.servos import PERIOD_STEPS
from ...maths.rotations import Array
from ...policy import Layer, Policy
from ...staging.stage import Stage
from ..plan import Plan, Status
from .audition import audition
from .marks import Weights
from .ppo import Boldness, JointLearner
from .troupe import Troupe

_DOUBLES = 256
_BOLDNESS, _PUSHED = (Boldness(0.42, 0.15, 0.84), Boldness(0.08, 0.012, 0.94)), (0.6, 0.15)
_WEIGHTS, _HINDSIGHT = (Weights(1.5, 0.2, 0.1, 0.02), Weights(0.2, 0.8, 0.8, 0.6)), (0.01, 2.0)
"""A course starts bold and cares for staying up. It ends careful and cares for the pose, with few
pushes, since their luck drowns the small differences that are left to learn from."""
_STAYING_UP, _LEAST_VIGOUR = 0.85, 0.1
"""Pushes grow while a larger share of the episodes than this ends with no fall. There are always
some, or the policy would meet in PyBullet states that it has never been in."""
_COPING = 0.6, 0.8
"""Over these shares of episodes that stay up, the pose goes from mattering as little as at the
start to as much as is due. Care for it would keep a hard move from ever being landed."""
_REPORTS = 150
_AUDITIONING = 0.04, 0.1
"""The share of the time so far that may have gone to auditions: usually, and near the end."""
_COARSE_STEPS, _COARSE_SHARE = 5, 0.6
"""Physics takes so few steps in a period for this much of a course, and then PyBullet's number."""


def stage_for(rehearsal: Stage, policy: Policy) -> Stage:
    """With the reference that a joint policy follows, which is not the tracker's."""
    return Stage.of(replace(rehearsal.shot, controller="learned", policy=policy))


class JointCourse:
    def __init__(self, stage: Stage, plan: Plan) -> None:
        self._stage, self._jobs, self._budget_s = stage, plan.jobs, 60 * plan.minutes
        self._troupe = Troupe(stage.parts[0], _DOUBLES, plan.jobs, plan.seed, steered=plan.heading)
        self._earlier_s = self._auditions_s = self._stayed_up = 0.0
        self._best: tuple[float, tuple[Layer, ...]] = -1.0, ()
        self._ppo = JointLearner(self._troupe, plan.seed)
        self.network = self._ppo.policy

    @property
    def layers(self) -> tuple[Layer, ...]:
        return self._best[1] or self._ppo.layers

    def resume(self, policy: Policy, latest: Status) -> None:
        self._troupe.vigour, self._earlier_s = latest.vigour, latest.seconds
        self._best = audition(self._stage, policy.layers).score, policy.layers

    def advance(self, share: float, samples: int, stopped: Callable[[], bool]) -> Status:
        ppo, troupe = self._ppo, self._troupe
        until_s, before = time.monotonic() + self._budget_s / _REPORTS, ppo.num_timesteps
        along = (self._earlier_s + share * self._budget_s) / (self._earlier_s + self._budget_s)
        care = along * float(np.interp(self._stayed_up, _COPING, (0, 1)))
        boldness = Boldness(*_between(*_BOLDNESS, along).tolist())
        ppo.hindsight = float(_between(*_HINDSIGHT, care))
        troupe.weights = Weights(*_between(*_WEIGHTS, care))
        troupe.pushed = float(_between(*_PUSHED, along))
        troupe.doubles.take_steps(_COARSE_STEPS if along < _COARSE_SHARE else PERIOD_STEPS)
        while ppo.num_timesteps == before or (time.monotonic() < until_s and not stopped()):
            ppo.update(boldness, self._jobs)
        reward, stayed_up = troupe.take_record()
        self._stayed_up += (stayed_up - self._stayed_up) / 4
        vigour, samples = troupe.vigour, samples + ppo.num_timesteps - before
        troupe.vigour = float(np.clip(vigour + (stayed_up - _STAYING_UP) / 3, _LEAST_VIGOUR, 1))
        allowed_s = _AUDITIONING[share > 0.85] * share * self._budget_s
        note = self._audition() if self._auditions_s <= allowed_s else ""
        return Status("reinforcement", share, samples, 0, reward, stayed_up, vigour, note)

    def close(self) -> None:
        self._troupe.close()

    def _audition(self) -> str:
        began_s, layers = time.monotonic(), self._ppo.layers
        verdict = audition(self._stage, layers)
        self._auditions_s += time.monotonic() - began_s
        if verdict.score < self._best[0]:
            return f"{verdict}."
        self._best = verdict.score, layers
        return f"{verdict}; kept as the best so far."


def _between(first: ArrayLike, last: ArrayLike, share: float) -> Array:
    """By equal factors."""
    return np.power(first, 1 - share) * np.power(last, share)
