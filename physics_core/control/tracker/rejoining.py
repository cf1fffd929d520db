"""A clip as the goal of a stagger: its gait on any tick, and the phase at which to rejoin it."""

from __future__ import annotations

import numpy as np

from ...maths import signals
from ...maths.plane import flat
from ...maths.signals import Eased
from ...shot import TICK_HZ, TICK_S, ticks_in
from ..common.part import Part
from ..footsteps.pendulum import SteadyGait
from ..footsteps.stagger import Goal, Stagger
from ..legs.dimensions import Physique
from ..legs.sensing import LegSituation

_HEADING_S = 0.25
"""The pelvis's swivel with each step is smoothed out of the heading, over this long."""
_STANDS_S, _STEPS_S = 0.4, (0.2, 0.9)
"""A clip stands if both feet stay down so long; and walks, if its steps come at such intervals."""
_TIDYING_S, _SLOWEST_STEP_S, _LONGEST_FLIGHT_S = 0.42, 0.62, 0.14
_NARROWEST_M, _LOWEST_HIPS, _RISING_HIPS = 0.1, 0.75, 0.3
_AT_REST_M, _OUT_OF_LINE_RAD = 0.07, 0.9
_LEISURE_S, _WAITING_S = 1.2, 0.3
"""Before the end of a stand: when a stagger hurries, and when the clip waits for it."""
_IN_PHASE_S, _IN_STEP_M, _IN_STRIDE_M, _IN_LINE_RAD, _UP_TO_SPEED = 0.1, 0.13, 0.52, 0.3, 0.7
"""How near the clip a landing must be for that to take over: in time, in its capture point, in the
other foot's place, in heading and in speed."""
_CATCHING_UP_S = 0.5
_SLACKENING, _LOCKED_WITHIN_M, _DRIFTING_PACE, _FASTEST_PACE = 0.25, 0.25, 0.7, 2.0


class ClipGaits:
    def __init__(self, part: Part) -> None:
        model, reference, self._footfalls = part.model, part.reference, part.footfalls
        self.body = Physique(model).staggering()
        origins_m = model.origins_m(reference.rotations, reference.com[:, 0])
        self._hips_m = origins_m[:, model.thighs, 2].mean(axis=1)
        rights = reference.rotations[..., 0]
        self._feet_facing = np.exp(1j * np.angle(1j * flat(rights[:, model.feet])))
        right = signals.smooth(rights[:, 0], _HEADING_S * TICK_HZ, keep_slope=False)
        self._headings_rad = np.unwrap(np.angle(1j * flat(right)))
        self._turning_rad_s = signals.rate_of_change(self._headings_rad, TICK_HZ)
        self._facing: list[complex] = np.exp(1j * self._headings_rad).tolist()
        self._both_down = np.flatnonzero(reference.planted.all(axis=1))

    def heading(self, tick: int, pace: float) -> Eased:
        return self._headings_rad.item(tick), pace * self._turning_rad_s.item(tick), 0.0

    def facing(self, tick: int) -> complex:
        return self._facing[tick]

    def goal(self, tick: int) -> Goal:
        """The clip's walk, if it is walking; and otherwise its next stand."""
        footfalls = self._footfalls
        next_stand = int(np.searchsorted(self._both_down, tick))
        stand = int(self._both_down[next_stand]) if next_stand < len(self._both_down) else tick
        if footfalls.both_down_s(stand) > _STANDS_S and stand - tick < ticks_in(_STANDS_S):
            return self._stand(stand)
        # Near its end, a walk is taken to go on as it did.
        for before in (0, ticks_in(_SLOWEST_STEP_S), ticks_in(2 * _SLOWEST_STEP_S)):
            then = max(tick - before, 0)
            lands = footfalls.land[0][then], footfalls.land[1][then]
            if max(lands) <= footfalls.last:
                walks = _STEPS_S[0] < abs(lands[0] - lands[1]) * TICK_S < _STEPS_S[1]
                return self._walk(then, lands) if walks else self._stand(stand)
            if footfalls.both_down_s(stand) > _STANDS_S:
                break
        return self._stand(stand)

    def halting(self, goal: Goal, tick: int) -> Goal:
        """A stand, which faces as the clip does on this tick."""
        facing, step_s = (
            self._facing[min(tick, self._footfalls.last)],
            _TIDYING_S * self.body.time_scale,
        )
        stance_m = goal.gait.stance_m if goal.stands else -1j * self.body.hips_m
        return goal._replace(gait=SteadyGait(facing, 0j, stance_m, step_s))

    def pace(self, stagger: Stagger, goal: Goal, clock: float, due: float | None) -> float:
        """Of the clip: to be at a landing of the same foot when the stagger's next one comes.

        With a tick that is `due`, it keeps as near to that as it can.
        """
        is_reeling = abs(stagger.reeling_m) > _LOCKED_WITHIN_M * self.body.scale
        if due is not None and (goal.stands or is_reeling or not stagger.landings):
            return min(max(1 + (due - clock) * TICK_S / _CATCHING_UP_S, 0.0), _FASTEST_PACE)
        if goal.stands or not stagger.landings:
            return float(not 0 < self._footfalls.both_down_s(int(clock)) < _WAITING_S)
        if due is None and abs(stagger.facing - goal.gait.facing) > _OUT_OF_LINE_RAD:
            return 0.0  # A clip that turns would lead it round in circles.
        if is_reeling:
            return _DRIFTING_PACE
        step = stagger.landings[0].step
        ticks = max(step.lands_in_s * TICK_HZ, 4)
        land = self._nearest_landing(step.side, (due or clock) + ticks)
        return min(max((land - clock) / ticks, 0.0), _FASTEST_PACE)

    def rejoining_clock(
        self, stagger: Stagger, goal: Goal, now: LegSituation, clock: float
    ) -> float | None:
        """From where the clip can take over, if it can."""
        footfalls, body = self._footfalls, self.body
        if stagger.around.are_in_use:
            return None
        if stagger.is_resting:
            at_rest = abs(stagger.upset_m) < _AT_REST_M * body.scale
            return clock if at_rest and footfalls.both_down_s(int(clock)) > 0 else None
        side = stagger.last_side
        if goal.stands or side is None or not stagger.has_landed or stagger.drive < _UP_TO_SPEED:
            return None
        land = self._nearest_landing(side, clock)
        if abs(land - clock) > _IN_PHASE_S * TICK_HZ or land >= footfalls.last:
            return None
        own_m, other_m = (
            now.feet[each].ahead_m(body.middle_m) - footfalls.sole[each][land]
            for each in (side, 1 - side)
        )
        capture_m = now.com.at_m + now.com.velocity_m_s / footfalls.rate[land]
        slack = body.scale * (1 + _SLACKENING * stagger.calm_steps)
        fits = abs(capture_m - footfalls.capture[land] - own_m) < _IN_STEP_M * slack
        fits &= abs(other_m - own_m) < _IN_STRIDE_M * slack
        return land if fits and abs(stagger.facing - self._facing[land]) < _IN_LINE_RAD else None

    def _stand(self, tick: int) -> Goal:
        soles, facing, body = self._footfalls.sole, self._facing[tick], self.body
        stance_m = (soles[1][tick] - soles[0][tick]) / facing
        gait = SteadyGait(facing, 0j, self._apart(stance_m), _TIDYING_S * body.time_scale)
        left, right = (self._feet_facing[tick] / facing).tolist()
        left_s = min(self._footfalls.both_down_s(tick), (self._footfalls.end - tick) * TICK_S)
        hips_m = self._raised_m(self._hips_m.item(tick))
        return Goal(gait, hips_m, (left, right), is_hurried=left_s < _LEISURE_S)

    def _walk(self, tick: int, lands: tuple[int, int]) -> Goal:
        footfalls, first, last, body = self._footfalls, min(lands), max(lands), self.body
        step_s, facing = (last - first) * TICK_S, self._facing[first]
        left_m, right_m = (self._step_m(side, land) for side, land in enumerate(lands))
        before = max(2 * first - last, 0)
        flight_s = max(first - footfalls.lift[lands.index(last)][tick], 0) * TICK_S
        gait = SteadyGait(
            facing,
            (footfalls.com[last] - footfalls.com[before]) * TICK_HZ / (last - before),
            self._apart((right_m - left_m) / 2),
            min(step_s, _SLOWEST_STEP_S * body.time_scale),
            min(flight_s, _LONGEST_FLIGHT_S),
        )
        left, right = (
            self._feet_facing.item(flat, side) / self._facing[flat]
            for side, flat in enumerate(min(land + ticks_in(0.1), footfalls.last) for land in lands)
        )
        hips_m = self._raised_m(float(self._hips_m[first:last].max()))
        return Goal(gait, hips_m, (left, right))

    def _raised_m(self, hips_m: float) -> float:
        """A squat is too low to step from, so it half rises."""
        leg_m = self.body.leg_m
        return max(hips_m, min(_LOWEST_HIPS * leg_m, hips_m + _RISING_HIPS * leg_m))

    def _step_m(self, side: int, land: int) -> complex:
        """To this landing from where the other foot last stood: ahead, and to the left."""
        footfalls = self._footfalls
        stood = min(land, footfalls.lift[1 - side][max(land - ticks_in(0.25), 0)])
        return (footfalls.sole[side][land] - footfalls.sole[1 - side][stood]) / self._facing[land]

    def _apart(self, stance_m: complex) -> complex:
        """Feet in line, or crossed, are no stance to catch one's balance in."""
        return complex(stance_m.real, min(stance_m.imag, -_NARROWEST_M * self.body.scale))

    def _nearest_landing(self, side: int, clock: float) -> int:
        lands, last = self._footfalls.land[side], self._footfalls.last
        earlier = lands[int(min(max(clock - ticks_in(_SLOWEST_STEP_S), 0), last))]
        return min(earlier, lands[min(earlier, last)], key=lambda land: abs(land - clock))
