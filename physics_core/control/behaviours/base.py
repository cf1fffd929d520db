"""What a behaviour is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np

from ...directing import REGIONS
from ...dynamics.rigid_body import Model
from ...maths.rotations import Array
from ..common.plan import TickPlan
from ..whole_body.solver import Tasks


class Addition(NamedTuple):
    """What a behaviour asks for on one tick. Bend and strength count only in its regions."""

    bend: tuple[Array, Array] | None = None
    """Of the target: each body's share, and a rotation vector [rad] over its two rates."""
    strength: Array | float | None = None
    """A factor on each joint's."""
    tasks: tuple[Tasks, ...] = ()
    """These are solved for with the whole body, as the controller's own are."""


class Behaviour(ABC):
    """It is built once for a part and shared by all runs, so it must not change as it acts."""

    regions: ClassVar[tuple[str, ...]] = REGIONS
    humanoids_only: ClassVar[bool] = True
    acts_off_feet: ClassVar[bool] = False
    """Whether it goes on in a fall. Once the body lies, its tasks do not count."""

    def __init__(self, model: Model) -> None:
        self._inside = np.isin(model.regions, self.regions)

    @abstractmethod
    def is_active(self, plan: TickPlan) -> bool:
        """Whether this is its time. It is asked on every tick, so it should be quick."""

    @abstractmethod
    def addition(self, plan: TickPlan) -> Addition: ...

    def added_to(self, plan: TickPlan) -> TickPlan:
        (bend, strength, tasks), target, cue = self.addition(plan), plan.target, plan.cue
        if bend is not None:
            target = target.bent(bend[0] * self._inside, bend[1])
        if strength is not None:
            strength = cue.strength * np.where(self._inside[1:], strength, 1)
            cue = cue._replace(strength=strength, weakened=True, is_usual=False)
        return replace(plan, target=target, cue=cue, tasks=[*plan.tasks, *tasks])
