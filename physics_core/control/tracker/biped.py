"""The tracker for a humanoid: ankles, hips, arms and steps, on any ground."""

from __future__ import annotations

import math
from typing import Self

import numpy as np

from ...dynamics.rigid_body import Dynamics, State
from ...maths.rotations import UP, Array
from ...scene.sensors import Senses
from ...shot import GRAVITY_M_S2, TICK_S
from ..behaviours.registry import cue_at, with_behaviours
from ..common import goal_offsets
from ..common.base import Command, Errand
from ..common.hit_reaction import Startle, startle
from ..common.impacts import caught_bodies
from ..common.keyed_inputs import Cue
from ..common.plan import TickPlan, solve_plan
from ..common.standing import LEAST_TO_STEP
from ..terrain.foothold_search import Finder
from ..terrain.ground_frame import Carriage
from ..whole_body.assist import Allowance
from .base import Memory, Tracker, com_errors
from .clip_steps import (
    advance_clock,
    has_lost_its_feet,
    keep_time,
    lift_and_land,
    may_step,
    plan_steps,
)
from .gait import Feeling, Gait
from .homing import is_off_its_spot, may_set_out, with_clip_through_mark
from .leg_reach import LegReach
from .setup import BipedSetup
from .situation import Intent, Situation
from .staggering import has_tripped, meets_stairs, setting_off, staggered, with_stagger
from .support_contacts import Bearing, Footing
from .supported import Supported
from .terrain_adaptation import terrain_under

_STRUCK_M, _STUMBLING_M = 0.15, 0.2
"""The errors of the capture point that turn a step into a stagger: under a hit, and otherwise."""
_BRISK_M_S, _BRISK_S = 1.45, 0.6
"""A faster clip's own quick steps catch more: so much time's travel at its excess speed."""
_FIRM, _AT_EASE_M = 0.95, 0.06
_SETTLING_S, _ASSISTED_S = 0.2, 2.0
_AWKWARD_M, _TIDYING_S = 0.22, 1.0
"""A stance this far from the clip's, or from its path, is worth steps if there is time for them."""


class BipedTracker(Tracker):
    def risen(self, time_s: float, state: State, senses: Senses) -> Self | None:
        """Its clip goes on from where it fell, or from where it next stands."""
        part, before = self.part, self.memory
        later = range(before.gait.tick, part.reference.ticks)
        if (tick := next((tick for tick in later if part.footfalls.on_feet[tick]), None)) is None:
            return None
        carriage = before.terrain.carriage
        here_m = carriage.origin_m * (1 - UP)
        if not before.gait.back_to_path:
            clip_m = carriage.world_from_local @ part.reference.com[tick, 0]
            here_m = (state.com_m - clip_m) * (1 - UP)
        carriage = Carriage(carriage.world_from_local, here_m)
        terrain = terrain_under(part.model, state, carriage, senses.ground)
        twin, gait = self.fork(), Gait(before.gait.back_to_path, tick, pace=0.0, shaken=True)
        twin.memory = Memory(gait, terrain, time_s - tick * TICK_S, hits=before.hits)
        twin.memory = setting_off(part, twin.memory, time_s, *twin._localised(state, senses))
        return twin

    def sent(self, errand: Errand) -> Self:
        twin = self.fork()
        twin.memory = self.memory._replace(errand=errand)
        return twin

    def act(self, time_s: float, state: State, senses: Senses) -> Command:
        self.is_at_ease = False
        if may_set_out(self.part, self.memory, time_s):
            self.memory = memory = with_clip_through_mark(self.part, self.memory, time_s, state)
            if not memory.stagger:
                local = self._localised(state, senses)
                self.memory = with_stagger(self.part, memory, time_s, *local, memory.manner)
        command = super().act(time_s, state, senses)
        return command._replace(coarse=True) if self.is_at_ease else command

    def _act(self, time_s: float, state: State, senses: Senses) -> Command:
        if self.memory.stagger:
            return self._stagger(time_s, state, senses)
        now = self._sense(time_s, state, senses)
        if self._must_stagger(now) or self._meets_scenery(time_s, now, senses):
            memory = self.memory._replace(gait=now.gait)
            self.memory = with_stagger(self.part, memory, time_s, state, senses, memory.manner)
            return self._stagger(time_s, state, senses)
        if not self.part.footfalls.on_feet[now.gait.tick]:
            return self._rest(time_s, now, senses)
        swinging = [foot.swinging for foot in now.gait.feet]
        intent = self._decide(time_s, now)
        if swinging != [foot.swinging for foot in now.gait.feet]:
            bearing = self.part.prepared(BipedSetup).soles.bearing(
                now.dynamics, now.footing, now.gait
            )
            feeling = now.feeling._replace(support_m=bearing.outline_m)
            now = now._replace(bearing=bearing, feeling=feeling)
        command, strain = solve_plan(self._plan(time_s, now, intent, senses), self.memory.strain)
        self._remember(now, intent, senses, strain)
        is_firm = now.felt.tone > _FIRM and not now.cue.weakened
        self.is_at_ease = is_firm and abs(now.off_balance_m) < _AT_EASE_M * self.part.model.size
        self.is_at_ease &= not self.part.reference.is_demanding[now.gait.tick]
        return command

    def _stagger(self, time_s: float, state: State, senses: Senses) -> Command:
        plan, memory = staggered(self.part, self.memory, time_s, state, senses, self._nudge(time_s))
        command, strain = solve_plan(plan, memory.strain)
        self.memory = memory._replace(strain=strain)
        return command

    def _rest(self, time_s: float, now: Situation, senses: Senses) -> Command:
        """On more than its feet."""
        part, memory, gait = self.part, self.memory, now.gait
        keep_time(gait, part.footfalls, time_s - memory.began_s)
        lift_and_land(gait, part.footfalls, now.feeling, time_s - memory.began_s)
        gait.wanted_pace *= math.exp(now.feeling.haste)
        gait.stood_s = 0.0  # Rising from a seat, it has a moment to find its feet.
        balancing = memory.balancing.next(0j, 1j * part.footfalls.right[gait.tick], None)
        lean = now.nudge[:, goal_offsets.LEAN_RAD]
        now = now._replace(target=balancing.posed(part, now.target, lean, 0.0, gait.twist))
        cast = senses.ground and memory.terrain.frame.casting(senses.cast)
        plan, base_m = part.prepared(Supported).plan(part, time_s, now, senses.pushes, cast)
        command, strain = solve_plan(plan, memory.strain)
        for side, foot in enumerate(gait.feet):
            if foot.swinging:
                offset_m = now.feeling.sole_errors_m[side]
                gait.feet[side] = foot._replace(offset_m=offset_m, landing_m=base_m)
        now = now._replace(off_balance_m=now.capture_error_m - base_m)
        self._remember(
            now, Intent(now.target, 0j, np.zeros(3), LegReach(), balancing), senses, strain
        )
        return command._replace(toes_nm=(0.0, 0.0))

    def _meets_scenery(self, time_s: float, now: Situation, senses: Senses) -> bool:
        """Whether it has tripped, or stairs are ahead."""
        part = self.part
        if now.under is None or not part.footfalls.on_feet[now.gait.tick]:
            return False
        if has_tripped(part.model, now, self._unmeant(senses.touches)):
            return now.cue.balance > LEAST_TO_STEP
        return meets_stairs(part, self.memory, time_s, now.dynamics.state, senses)

    def _must_stagger(self, now: Situation) -> bool:
        """Whether it needs steps that the clip does not have."""
        footfalls, gait, tick = self.part.footfalls, now.gait, now.gait.tick
        support_m = now.bearing.outline_m
        able = now.felt.alertness == 1 and now.cue.balance > LEAST_TO_STEP and not gait.absorbing
        if not (able and support_m) or self.memory.terrain.missing:
            return False
        if not footfalls.on_feet[tick]:
            return gait.shaken and self.part.prepared(Supported).must_step(now)
        if tick in self.part.reference.halting:
            return True
        off_m = abs(now.feeling.capture_error_m - gait.base_m(footfalls)) / footfalls.size
        if not may_step(gait, footfalls):
            speed_m_s = math.hypot(*now.target.com[1, :2].tolist()) / math.sqrt(footfalls.size)
            most_m = _BRISK_S * max(speed_m_s - _BRISK_M_S, 0)
            most_m += _STRUCK_M if now.felt.to_come_m else _STUMBLING_M
            return (gait.shaken and off_m > most_m) or now.cue.is_hobbled
        if has_lost_its_feet(gait, footfalls, now.feeling):
            # After the clip's own landing the capture point takes a moment to settle.
            return gait.shaken or gait.stood_s > _SETTLING_S + _ASSISTED_S * now.feeling.helped
        left_m, right_m = (foot.offset_m for foot in gait.feet)
        if is_off_its_spot(gait, footfalls):
            return True
        astray_m = max(abs(left_m - right_m), abs(left_m + right_m) / 2 * gait.back_to_path)
        has_time = min(footfalls.both_down_s(tick), (footfalls.end - tick) * TICK_S) > _TIDYING_S
        return bool(gait.landings_s) and has_time and astray_m > _AWKWARD_M * footfalls.size

    def _sense(self, time_s: float, state: State, senses: Senses) -> Situation:
        part, memory, ground = self.part, self.memory, senses.ground
        setup = part.prepared(BipedSetup)
        footfalls, soles, terrain = part.footfalls, setup.soles, memory.terrain
        gait, nudge = memory.gait.copy(), self._nudge(time_s)
        cue = cue_at(part, time_s, senses.pushes)
        target, dynamics = part.reference.at(gait.clock, gait.pace), Dynamics(part.model, state)
        under, find = None, None
        if ground is not None:
            prints = setup.underfoot.prints
            find = prints.finder(ground, terrain.carriage, terrain.level[0], senses.surveyed)
            under = setup.underfoot.under_balls(dynamics, terrain, ground)
            target = setup.underfoot.fitted(target, terrain)
        if memory.carried_over:
            target = memory.carried_over.added_to(target, time_s)
        felt = self._startle(time_s, senses, dynamics, cue)
        gait.shaken |= felt.hit or self._is_unsettled(cue, senses)
        gait.absorbing &= state.com_m_s.item(2) < 0 and memory.is_landing(time_s)
        if brace := nudge.item(0, goal_offsets.BRACE):
            felt = felt._replace(tone=min(felt.tone * math.exp(brace), 1.3))

        astray = com_errors(state, target)
        capture_error_m = self._capture_error_m(dynamics, target, astray, felt, senses.steady_n)
        off_balance_m = capture_error_m - gait.base_m(footfalls)
        heeded_m = capture_error_m - (1 - cue.balance) * off_balance_m + cue.astray_m
        allowance = self._allowance(gait, felt, cue, abs(off_balance_m) if gait.shaken else 0.0)
        footing = soles.feel(dynamics, target, gait.tick, memory.reach, under)
        bearing = soles.bearing(dynamics, footing, gait)
        feeling = self._feeling(
            astray, heeded_m, footing, bearing, allowance, nudge[0].tolist(), find
        )
        return Situation(
            *(gait, cue, nudge, target, dynamics, under, felt, capture_error_m, off_balance_m),
            *(allowance, footing, bearing, feeling),
        )

    def _startle(self, time_s: float, senses: Senses, dynamics: Dynamics, cue: Cue) -> Startle:
        rate = self.part.footfalls.rate[self.memory.gait.tick]
        return startle(time_s, senses.pushes, dynamics, rate, cue)

    def _decide(self, time_s: float, now: Situation) -> Intent:
        part, memory, gait, nudge = self.part, self.memory, now.gait, now.nudge
        pressure_m = plan_steps(gait, part.footfalls, now.feeling, time_s - memory.began_s)
        unsteadiness_m = now.cue.balance * abs(now.off_balance_m) if gait.shaken else 0.0
        reach = self._reach(now, unsteadiness_m)
        facing, size = 1j * part.footfalls.right[gait.tick], part.model.size
        upset_m = now.cue.balance * now.off_balance_m / size if gait.shaken else 0j
        balancing = memory.balancing.next(now.cue.acting.emphasis * upset_m, facing, None)
        lean = nudge[:, goal_offsets.LEAN_RAD]
        target = balancing.posed(part, now.target, lean, 0.0, gait.twist)
        return Intent(
            target, pressure_m, nudge[:, goal_offsets.RISE_M] + reach.rise, reach, balancing
        )

    def _reach(self, now: Situation, unsteadiness_m: float) -> LegReach:
        part, reach, feeling = self.part, self.memory.reach, now.feeling
        astray = feeling.com_error_m, feeling.com_error_m_s
        return reach.next(part.model, now.target, astray, now.gait.feet, unsteadiness_m)

    def _plan(self, time_s: float, now: Situation, intent: Intent, senses: Senses) -> TickPlan:
        part, terrain, setup = self.part, self.memory.terrain, self.part.prepared(BipedSetup)
        gait, dynamics, footing, rise = now.gait, now.dynamics, now.footing, intent.rise
        rise[2] += terrain.level[2] + terrain.carriage.acceleration_m_s2[2]
        rise[0] -= now.cue.sagging_m * part.model.size
        draft = TickPlan(
            part=part,
            time_s=time_s,
            dynamics=dynamics,
            target=intent.target,
            gains=self._gains,
            tone=now.felt.tone,
            cue=now.cue,
            contacts=now.bearing.contacts,
            toe_levers_m=now.bearing.toe_levers_m,
            allowance=now.allowance,
            caught=caught_bodies(senses, self.memory.brushed),
            pushes=senses.pushes,
            give=1.0,
            clip_tick=gait.tick,
        )
        plan, maker, state = with_behaviours(draft), setup.tasks, dynamics.state
        target, errors, grounded = plan.target, plan.errors, bool(now.bearing.outline_m)
        hinges, knee_stops = maker.knees(state, target, errors)
        plan.stops.append(knee_stops)
        plan.tasks += [
            maker.centre_of_mass(state, target, gait, now.feeling, intent.pressure_m, rise),
            maker.soles(dynamics, footing, gait),
            maker.orientations(target, errors, intent.reach, plan.trunk_tone, grounded),
            hinges,
        ]
        return plan

    def _remember(self, now: Situation, intent: Intent, senses: Senses, strain: Array) -> None:
        terrain, ground, find = self.memory.terrain, senses.ground, now.feeling.footprint
        advance_clock(now.gait, self.part.footfalls)
        if ground and now.under and find:
            underfoot = self.part.prepared(BipedSetup).underfoot
            terrain = underfoot.next(terrain, now.dynamics, now.under, now.gait, ground, find)
        self.memory = self.memory._replace(
            gait=now.gait,
            terrain=terrain,
            reach=intent.reach,
            balancing=intent.balancing,
            capture_error_m=now.capture_error_m,
            strain=strain,
            off_balance_m=now.off_balance_m,
        )

    def _feeling(
        self,
        astray: tuple[complex, complex],
        capture_error_m: complex,
        footing: Footing,
        bearing: Bearing,
        allowance: Allowance | None,
        nudge: list[float],
        find: Finder | None,
    ) -> Feeling:
        weight_n = self.part.model.mass_kg * GRAVITY_M_S2
        return Feeling(
            capture_error_m=capture_error_m + complex(*nudge[goal_offsets.CAPTURE_M]),
            com_error_m=astray[0],
            com_error_m_s=astray[1],
            sole_errors_m=[-complex(x, y) for x, y, _ in footing.behind[:, 0].tolist()],
            touching=footing.touching,
            support_m=bearing.outline_m,
            helped=min(allowance.force_n / weight_n, 1.0) if allowance else 0.0,
            aim_m=complex(*nudge[goal_offsets.AIM_M]),
            weaving_m=self.part.weaving_m[self.memory.gait.tick],
            haste=nudge[goal_offsets.HASTE],
            footprint=find,
        )
