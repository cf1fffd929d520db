"""The tracker for a humanoid: ankles, hips, arms and steps, on any ground."""

from __future__ import annotations

import math

from . import nudges
from .assist import Allowance
from .controllers import Command
from .dynamics import Dynamics, State
from .exertion import exert, pull_of, yielding_to
from .footprints import Finder
from .gait import Feeling
from .muscles import Errors
from .senses import Senses
from .shot import GRAVITY_M_S2, PHYSICS_HZ, TICK_HZ
from .soles import Bearing, Footing
from .startle import startle
from .stepping import advance_clock, plan_steps
from .tracker import Tracker, com_errors
from .whole_body import Problem


class BipedTracker(Tracker):
    def _act(self, time_s: float, state: State, senses: Senses) -> Command:
        part, memory, ground = self.part, self.memory, senses.ground
        model, falls, soles, terrain = part.model, part.falls, part.soles, memory.terrain
        gait, reach, cue = memory.gait.copy(), memory.reach, part.cue(time_s)
        nudge = self._nudge(time_s)
        target, dynamics = part.reference.at(gait.clock, gait.pace), Dynamics(model, state)
        under, find = None, None
        if ground is not None:
            prints = part.underfoot.prints
            find = prints.finder(ground, terrain.carriage, terrain.level[0], senses.surveyed)
            under = part.underfoot.under_balls(dynamics, terrain, ground)
            target = part.underfoot.fitted(target, terrain)
        felt = startle(time_s, senses.pushes, dynamics, falls.rate[gait.tick])
        gait.shaken |= felt.hit or self._is_unsettled(cue, senses)
        if brace := nudge.item(0, nudges.BRACE):
            felt = felt._replace(tone=min(felt.tone * math.exp(brace), 1.3))

        astray = com_errors(state, target)
        capture_error_m = self._capture_error_m(dynamics, target, astray, felt, senses.steady_n)
        off_balance_m = capture_error_m - gait.base_m(falls)
        heeded_m = capture_error_m - (1 - cue.balance) * off_balance_m
        unsteadiness_m = abs(off_balance_m) if gait.shaken else 0.0
        allowance = self._allowance(gait, felt, cue, unsteadiness_m)
        footing = soles.feel(dynamics, target, gait.tick, reach, under)
        bearing = soles.bearing(dynamics, footing, gait)
        feeling = self._feeling(
            astray, heeded_m, footing, bearing, allowance, nudge[0].tolist(), find
        )

        swinging = [foot.swinging for foot in gait.feet]
        pressure_m = plan_steps(gait, falls, feeling, time_s - memory.began_s)
        if swinging != [foot.swinging for foot in gait.feet]:
            bearing = soles.bearing(dynamics, footing, gait)
            feeling = feeling._replace(support_m=bearing.outline_m)
        if falls.on_feet[gait.tick]:
            reach = reach.next(model, target, astray, gait.feet, cue.balance * unsteadiness_m)

        arms_out = part.posture.arms_out(memory.arms_out, cue.balance * unsteadiness_m)
        lean = nudge[:, nudges.LEAN_RAD] + felt.give
        target = part.posture.bent(target, lean, gait.twist, arms_out)
        rise = nudge[:, nudges.RISE_M] + reach.rise
        rise[2] += terrain.level[2] + terrain.carriage.acceleration_m_s2[2]
        if cue.weakened:
            target = part.posture.drooped(target, 1 - cue.spine)
            rise[0] -= cue.sagging_m * model.size
        cue = yielding_to(part, cue, senses.pinned + tuple(body for body, _ in memory.brushed))

        errors = Errors.between(model, state, target.state)
        hinges, knee_stops = part.tasks.knees(state, target, errors)
        stops = [knee_stops, part.limits.tasks(state)]
        tone, grounded = felt.tone * cue.spine**2, bool(bearing.outline_m)
        wishes = [
            part.tasks.centre_of_mass(state, target, gait, feeling, pressure_m, rise),
            part.tasks.soles(dynamics, footing, gait),
            part.tasks.orientations(target, errors, reach, max(tone, 0.05), grounded),
            hinges,
        ]
        if not falls.on_feet[gait.tick]:
            resting = part.reference.resting[gait.tick]
            wishes.append(part.tasks.resting(dynamics, footing, resting, soles.touching_m))
        pull = pull_of(part, self._gains, state, errors, felt.tone, cue)
        problem = Problem(
            dynamics, pull, target.turning, bearing.contacts, allowance, wishes, stops
        )
        solution = exert(problem, target, cue, memory.strain)

        advance_clock(gait, falls)
        if ground and under and find:
            terrain = part.underfoot.next(terrain, dynamics, under, gait, ground, find)
        self.memory = memory._replace(
            gait=gait,
            terrain=terrain,
            reach=reach,
            arms_out=arms_out,
            capture_error_m=capture_error_m,
            strain=solution.strain,
            off_balance_m=off_balance_m,
        )
        toes_nm = tuple((bearing.toe_levers_m @ solution.forces_n[:, 2]).tolist())
        return Command(solution.torques_nm, PHYSICS_HZ // TICK_HZ, solution.assist, toes_nm)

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
            capture_error_m=capture_error_m + complex(*nudge[nudges.CAPTURE_M]),
            com_error_m=astray[0],
            com_error_m_s=astray[1],
            sole_errors_m=[-complex(x, y) for x, y, _ in footing.behind[:, 0].tolist()],
            touching=footing.touching,
            support_m=bearing.outline_m,
            helped=min(allowance.force_n / weight_n, 1.0) if allowance else 0.0,
            aim_m=complex(*nudge[nudges.AIM_M]),
            weaving_m=self.part.weaving_m[self.memory.gait.tick],
            haste=nudge[nudges.HASTE],
            footprint=find,
        )
