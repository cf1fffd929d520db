"""An arm gives way to the pin that holds it, or to the obstacle that blocks it."""

from __future__ import annotations

from ..common.plan import TickPlan
from .base import Addition, Behaviour


class Yielding(Behaviour):
    regions = ("arm.L", "arm.R")

    def is_active(self, plan: TickPlan) -> bool:
        return bool(plan.caught)

    def addition(self, plan: TickPlan) -> Addition:
        return Addition(strength=plan.part.muscles.yielding(plan.caught))
