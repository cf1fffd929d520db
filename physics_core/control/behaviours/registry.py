"""The list of behaviours, which every controller that makes a plan goes through."""

from __future__ import annotations

from ...shot import Push
from ..common.blows import Dealt
from ..common.keyed_inputs import Cue
from ..common.part import Part
from ..common.plan import TickPlan
from .base import Behaviour
from .clutch import Clutch
from .collapse import Collapse
from .drooping import Drooping
from .flinch import Flinch
from .flourish import Flourish
from .going_down import GoingDown
from .grip import Grip
from .look import Look
from .windmill import Windmill
from .writhe import Writhe
from .yielding import Yielding

BEHAVIOURS: list[type[Behaviour]] = [
    Collapse,
    GoingDown,
    Drooping,
    Flinch,
    Flourish,
    Look,
    Clutch,
    Windmill,
    Writhe,
    Grip,
    Yielding,
]
"""In order: each sees the plan as those before it have left it."""


def cue_at(part: Part, time_s: float, pushes: tuple[Push, ...]) -> Cue:
    """The keyed inputs, as the behaviours that these pushes have set off leave them."""
    cue = part.cue(time_s)
    begun = [push for push in pushes if isinstance(push, Dealt) and push.start_s <= time_s]
    if begun and begun[-1].licence < 1:
        cue = cue._replace(acting=cue.acting.played_down(begun[-1].licence))
    for behaviour in part.prepared(_behaviours_of) if pushes else ():
        cue = behaviour.cued(cue, time_s, pushes)
    return cue


def with_behaviours(plan: TickPlan) -> TickPlan:
    for behaviour in plan.part.prepared(_behaviours_of):
        if (plan.fall is None or behaviour.acts_off_feet) and behaviour.is_active(plan):
            plan = behaviour.added_to(plan)
    return plan


def _behaviours_of(part: Part) -> list[Behaviour]:
    return [kind(part.model) for kind in BEHAVIOURS if part.model.feet or not kind.humanoids_only]
