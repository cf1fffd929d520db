"""The list of behaviours, which every controller that makes a plan goes through."""

from __future__ import annotations

from ..common.part import Part
from ..common.plan import TickPlan
from .base import Behaviour
from .drooping import Drooping
from .yielding import Yielding

BEHAVIOURS: list[type[Behaviour]] = [Drooping, Yielding]
"""In order: each sees the plan as those before it have left it."""


def with_behaviours(plan: TickPlan) -> TickPlan:
    for behaviour in plan.part.prepared(_behaviours_of):
        if (plan.fall is None or behaviour.acts_off_feet) and behaviour.is_active(plan):
            plan = behaviour.added_to(plan)
    return plan


def _behaviours_of(part: Part) -> list[Behaviour]:
    return [kind(part.model) for kind in BEHAVIOURS if part.model.feet or not kind.humanoids_only]
