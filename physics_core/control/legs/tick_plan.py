"""Turns targets for the legs, and a pose for the rest, into the plan for a tick."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...dynamics.muscles import Gains
from ...maths import plane
from ...reference.trajectory import Target
from ...shot import Push
from ..behaviours.registry import with_behaviours
from ..common.part import Part
from ..common.plan import TickPlan
from .dimensions import Physique
from .sensing import LegSituation, SensedFoot
from .targets import LegPlan
from .tasks import LegTasks, Priorities

_TEETERING_M, _LOOSENING = 0.09, 0.7
"""How much further beyond the feet the trunk and arms can take the centre of pressure; and the
share of its uprightness that the trunk gives up for that."""


class UpperBodyPlan(NamedTuple):
    """What is wanted of all but the legs."""

    target: Target
    tone: float
    caught: tuple[int, ...]
    pushes: tuple[Push, ...]
    give: float = 0.0
    clip_tick: int | None = None
    """As `TickPlan` has all of these."""


class Legs:
    """One character's, with the priorities that their tasks have."""

    def __init__(self, part: Part, body: Physique, priorities: Priorities) -> None:
        self.body, self._tasks = body, LegTasks(body, priorities)
        self._beyond_m = priorities.beyond_feet_m * body.scale
        inertias_kg_m2 = part.inertias_kg_m2 * np.where(part.model.in_leg, 0, 1)
        self._gains = Gains.of(part.shot.muscles, inertias_kg_m2)
        """The legs answer to their tasks alone."""

    def tick_plan(
        self,
        part: Part,
        time_s: float,
        now: LegSituation,
        work: LegPlan,
        upper: UpperBodyPlan,
        ground: SensedFoot,
    ) -> TickPlan:
        """The centre of pressure lies in the plane that `ground` stands on."""
        maker, dynamics = self._tasks, now.dynamics
        contacts, toe_levers_m = maker.contacts(now.feet, work.legs)
        draft = TickPlan(
            part=part,
            time_s=time_s,
            dynamics=dynamics,
            target=upper.target,
            gains=self._gains,
            tone=upper.tone,
            cue=now.cue,
            contacts=contacts,
            toe_levers_m=toe_levers_m,
            caught=upper.caught,
            pushes=upper.pushes,
            give=upper.give,
            teetering=work.teetering,
            clip_tick=None if work.brace else upper.clip_tick,
        )
        plan, grounded = with_behaviours(draft), len(contacts.bodies) > 0
        if work.brace:
            plan = work.brace.added_to(plan, self.body)
            contacts = plan.contacts
        knees, stops = maker.knees(dynamics, work.legs)
        plan.stops.append(stops)
        plan.tasks += [
            maker.trunk(
                plan.target,
                plan.errors,
                plan.trunk_tone * (1 - _LOOSENING * work.teetering),
                grounded=grounded,
            ),
            maker.soles(dynamics, now.feet, work.legs),
            maker.feet(dynamics, work.legs),
            knees,
        ]
        if (pressure_m := work.pressure_m) is None or not work.rise:
            return plan
        if self._beyond_m < np.inf:
            if not grounded:
                return plan
            outline_m = plane.hull(plane.flat(contacts.points_m).tolist())
            inside_m = plane.nearest_in_hull(pressure_m, outline_m)
            pressure_m = inside_m + plane.clamp(
                pressure_m - inside_m,
                self._beyond_m + work.teetering * _TEETERING_M * self.body.scale,
            )
        height_m = (
            ground.height_at_m(pressure_m)
            if work.pressure_height_m is None
            else work.pressure_height_m
        )
        point_m = pressure_m.real, pressure_m.imag, height_m
        plan.tasks.append(maker.support(dynamics, point_m, work.rise.acceleration_m_s2))
        return plan
