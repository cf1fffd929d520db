"""What a stagger knows of the scenery around it: stairs, a wall, an edge, a thing that trips it."""

from __future__ import annotations

from typing import NamedTuple

from ...maths import plane
from ...maths.signals import STILL, Eased, ease
from ...shot import TICK_S
from ..legs.bracing import BRACE, Brace
from ..legs.dimensions import Physique
from ..legs.sensing import LegSituation
from ..legs.targets import outline_m
from .obstacles import Snag, short_of_void_m
from .planner import Footstep
from .stairs import Stairs

# Lengths and times are an adult's.
_TEETERING_PER_S, _ALARMING_M, _TEETERED = 14.0, 0.15, 0.05
_LEANING_M, _MOVING_M_S = 0.06, 0.3
_WORTH_A_STEP_M, _HURRIED_S = 0.06, 0.15
_ON_PURPOSE = 0.5
"""A step that is this nearly along its gait's way, as a cosine, may go over an edge."""


class Surroundings(NamedTuple):
    stairs: Stairs | None = None
    """Those that it is on or coming to, as seen at its last landing."""
    brace: Brace | None = None
    snag: Snag | None = None
    is_cut_short: bool = False
    """Whether its next step stops at an edge, which waiting would not change."""
    is_at_edge: bool = False
    """Whether no step would gain it any ground."""
    teetering: Eased = STILL
    overshoot_m: complex = 0j
    """How far the capture point would go beyond where a brace is to stop it."""

    @property
    def are_in_use(self) -> bool:
        """Whether they still need its own steps or its hands, however calm it is."""
        return bool(self.stairs or self.brace or self.snag or self.teetering[0] > _TEETERED)

    def tripped(self, body: Physique, now: LegSituation, swinging: list[bool]) -> Surroundings:
        """With what a foot in the air has just struck, and without what both have passed."""
        snag = self.snag
        for foot, swings in zip(now.feet, swinging, strict=True):
            if swings and foot.stubbed and not (self.stairs or self.brace):
                snag = Snag.felt(body, foot.stubbed, snag)
        soles_m = [foot.ahead_m(body.middle_m) for foot in now.feet]
        return self._replace(snag=None if snag and snag.is_over(body, soles_m) else snag)

    def braced(
        self, body: Physique, now: LegSituation, to_come_m: complex, facing: complex
    ) -> Surroundings:
        com, brace = now.com, self.brace
        if not (brace or self.stairs):
            brace = Brace.seen(body, now, com.velocity_m_s + com.rate * to_come_m)
        if not brace:
            return self._replace(overshoot_m=0j)
        overshoot_m = brace.overshoot_m(body, com.capture_m + to_come_m, facing)
        outside_m = com.capture_m - plane.nearest_in_hull(com.capture_m, outline_m(now))
        leans = bool(overshoot_m) and plane.dot(outside_m, brace.normal) < -_LEANING_M * body.scale
        nears = plane.dot(com.velocity_m_s, brace.normal) < -_MOVING_M_S * body.speed_scale
        brace = brace.next(body, now.dynamics, is_needed=leans or nears)
        return self._replace(brace=brace, overshoot_m=overshoot_m)

    def teetered(self, body: Physique, upset_m: complex) -> Surroundings:
        alarm = min(abs(upset_m) / (_ALARMING_M * body.scale), 1.0)
        alarm *= self.is_at_edge or self.is_cut_short
        rate = _TEETERING_PER_S / body.time_scale
        return self._replace(teetering=ease(self.teetering, alarm, rate, TICK_S))

    def at_rest(self, body: Physique, now: LegSituation, outside_m: complex) -> Surroundings:
        """On both feet, with the capture point so far outside them."""
        moves = abs(now.com.velocity_m_s) > _MOVING_M_S * body.speed_scale
        is_at_edge = self.is_at_edge and (bool(outside_m) or moves)
        return self._replace(snag=None, is_cut_short=False, is_at_edge=is_at_edge)

    def for_the_feet(self, body: Physique, now: LegSituation) -> LegSituation:
        """With what has tripped it in sight, and less the speed that its hands will take."""
        if self.snag:
            now = now._replace(sight=self.snag.added_to(now.sight, body))
        if not self.overshoot_m:
            return now
        taken_m_s = BRACE.relief * now.com.rate * self.overshoot_m
        return now._replace(com=now.com._replace(velocity_m_s=now.com.velocity_m_s - taken_m_s))

    def short_of_edge(
        self, body: Physique, step: Footstep, safe_m: complex, soles_m: list[complex], stands: bool
    ) -> tuple[Surroundings, Footstep]:
        """A step that an edge cuts short is made at once, or else is not worth making."""
        lacking_m, least_m = step.landing_m - safe_m, _WORTH_A_STEP_M * body.scale
        if abs(lacking_m) < least_m:
            return self._replace(is_cut_short=False), step
        gain_m = min(plane.dot(safe_m - sole_m, lacking_m / abs(lacking_m)) for sole_m in soles_m)
        lands_in_s = min(step.lands_in_s, max(step.lifts_in_s, 0) + _HURRIED_S * body.time_scale)
        hurried = step._replace(lands_in_s=lands_in_s, flight_s=0.0, pressure_m=step.landing_m)
        return self._replace(is_cut_short=True, is_at_edge=stands and gain_m < least_m), hurried

    def safe_m(
        self, body: Physique, now: LegSituation, stance: int, sole_m: complex, way: complex
    ) -> complex:
        """A landing, drawn back from a wall, and from a drop that is not on its gait's `way`."""
        if self.brace:
            sole_m = self.brace.with_room_m(body, sole_m)
        foot = now.feet[stance]
        step_m = sole_m - (stance_m := foot.ahead_m(body.middle_m))
        if not now.sight or self.stairs or plane.dot(way, step_m) > _ON_PURPOSE * abs(way * step_m):
            return sole_m
        return short_of_void_m(now.sight, body, stance_m, sole_m, foot.ground_m)
