"""The tracker for any number of legs: the same muscles and whole-body solve, with simpler tasks."""

from __future__ import annotations

from typing import Self

import numpy as np

from ...dynamics.rigid_body import Dynamics, State
from ...maths import rotations as rot
from ...maths.plane import flat
from ...maths.rotations import UP, Array
from ...maths.signals import ease
from ...reference.trajectory import Target
from ...scene.sensors import Senses, Surface, level_floor
from ...shot import TICK_HZ, TICK_S
from ..behaviours.registry import cue_at, with_behaviours
from ..common import goal_offsets
from ..common.base import Command
from ..common.hit_reaction import startle
from ..common.impacts import caught_bodies
from ..common.plan import TickPlan, solve_plan
from ..common.standing import LEAST_TO_STEP
from ..terrain.foothold_search import DEEPEST_STEP_M
from ..terrain.ground_frame import Carriage
from ..whole_body.solver import Contacts, Tasks, cones
from ..whole_body.tasks import FURTHEST_TURN_RAD, TRUNK_TONE_POWER, Servo
from .base import Tracker, com_errors
from .creature_steps import Paw, Paws
from .terrain_adaptation import Terrain, terrain_under, upsets

# Lengths and rates are for a body of an adult's size.
_TOUCHING_M, _CLEARANCE_M, _LOWEST_BALLS_M, _LOOK_FROM_M = 0.03, 0.016, 0.01, 0.2
_BODY = Servo(weight=2.2, rate_per_s=6.5, hardest_m_s2=9.0)
_HELD_ALOFT, _HELD_STARTLED, _HELD_UPWARD = 0.02, 0.05, 0.5
"""The least shares of that weight."""
_TRUNK, _NARROW_STANCE_M, _STEEPEST_TILT_RAD = Servo(weight=0.28, rate_per_s=20.0), 0.12, 0.5
_PAW, _SWINGING_WEIGHT = Servo(weight=1.7, rate_per_s=38.0, hardest_m_s2=80.0), 0.7
_LEVEL_RATE_PER_S, _DEEPEST_LEVEL_M = 10.0, 0.3


class CreatureTracker(Tracker):
    @property
    def _legs(self) -> Paws:
        return self.part.prepared(Paws)

    def risen(self, time_s: float, state: State, senses: Senses) -> Self:
        """Its clip goes on from where it has most paws down, facing as the body now does."""
        part, model, tick = self.part, self.part.model, self._legs.steadiest_tick
        stand = part.reference.at(tick)
        own, wanted = (flat(model.offsets(each.rotations)[1]) for each in (state, stand))
        heading_rad = float(np.angle(model.masses_kg @ (own * wanted.conj())))
        carriage = Carriage.matching(stand.com[0] * (1 - UP), state.com_m * (1 - UP), heading_rad)
        return self.landed(tick, time_s, terrain_under(model, state, carriage, senses.ground))

    def _act(self, time_s: float, state: State, senses: Senses) -> Command:
        part, memory = self.part, self.memory
        model, legs, terrain, gait = part.model, self._legs, memory.terrain, memory.gait.copy()
        tick, local_s = gait.tick, time_s - memory.began_s
        cue, nudge = cue_at(part, time_s, senses.pushes), self._nudge(time_s)
        target, dynamics = part.reference.at(gait.clock), Dynamics(model, state)
        ground = terrain.frame.probing(senses.ground or level_floor)
        under = ground(dynamics.balls[:, 0] + _LOOK_FROM_M * model.size * UP, model.size)
        under = under._replace(heights_m=np.maximum(under.heights_m, -model.size))
        felt = startle(time_s, senses.pushes, dynamics, part.rates[tick], cue)
        gait.shaken |= felt.hit or self._is_unsettled(cue, senses)

        before = memory.paws or (Paw(),) * len(legs.balls)
        capture_error_m = self._capture_error_m(
            dynamics, target, com_errors(state, target), felt, senses.steady_n
        )
        off_balance_m = capture_error_m - legs.base_m(before)
        anchors, behind = self._paws_behind(dynamics, tick)
        body_m = complex(*(state.com_m - target.com[0])[:2])
        aim_m = cue.balance * (capture_error_m + complex(*nudge[0, goal_offsets.AIM_M]))
        errors_m = (-flat(behind[:, 0])).tolist()
        stepping = gait.shaken and cue.balance > LEAST_TO_STEP
        paws = legs.next(before, tick, errors_m, cue.balance * body_m, aim_m, stepping=stepping)
        if any(a.stepped_s and not b.swinging for a, b in zip(before, paws, strict=True)):
            gait.landings_s += (local_s,)

        heights_m = dynamics.balls[:, 0, 2] - model.ball_radii_m - under.heights_m
        bears = part.reference.resting[tick].copy()
        for paw, balls in zip(paws, legs.balls, strict=True):
            bears[balls] = not paw.swinging
        balls = np.flatnonzero(bears & (heights_m < _TOUCHING_M * model.size))
        contacts = Contacts(
            model.ball_bodies[balls],
            dynamics.balls[balls, 0] - model.ball_radii_m[balls, None] * UP,
            np.ones(len(balls)),
            cones(under.normals[balls], under.frictions[balls]),
        )
        allowance = self._allowance(gait, felt, cue, abs(off_balance_m) * gait.shaken)
        place_m = legs.base_m(paws) - complex(*nudge[0, goal_offsets.CAPTURE_M])
        place_m -= complex(*senses.steady_n[:2]) / (model.mass_kg * part.rates[tick] ** 2)
        rise_m = nudge[0, goal_offsets.RISE_M] - cue.sagging_m * model.size
        held = 1.0 if len(balls) or allowance else _HELD_ALOFT
        held *= max(felt.alertness, _HELD_STARTLED)
        draft = TickPlan(
            part=part,
            time_s=time_s,
            dynamics=dynamics,
            target=target,
            gains=self._gains,
            tone=felt.tone,
            cue=cue,
            contacts=contacts,
            allowance=allowance,
            caught=caught_bodies(senses, memory.brushed),
            pushes=senses.pushes,
        )
        plan = with_behaviours(draft)
        plan.tasks += [
            self._body(state, target, np.array([place_m.real, place_m.imag, rise_m]), held),
            self._trunk(plan, under),
            self._paws(dynamics, anchors, behind, paws, heights_m, under),
        ]
        command, strain = solve_plan(plan, memory.strain)

        gait.clock = min(gait.clock + 1, part.reference.ticks - 1.0)
        if senses.ground is not None:
            terrain = self._carried(terrain, state, under, balls)
            missing = (heights_m[bears] > DEEPEST_STEP_M * model.size).any()
            upsetting = upsets(terrain.carriage, under.frictions[balls])
            terrain = terrain._replace(upsetting=upsetting, missing=bool(missing))
        self.memory = memory._replace(
            gait=gait,
            terrain=terrain,
            capture_error_m=capture_error_m,
            strain=strain,
            off_balance_m=off_balance_m,
            paws=paws,
        )
        return command

    def _paws_behind(self, dynamics: Dynamics, tick: int) -> tuple[Array, Array]:
        """Each paw as a blend of its lowest balls; and the clip's less the real, with two rates."""
        part, radii_m = self.part, self.part.model.ball_radii_m
        last, clip_m = part.reference.ticks - 1, part.reference.balls_m
        before, now, after = clip_m[[max(tick - 1, 0), tick, min(tick + 1, last)]]
        inside = TICK_HZ**2 * (0 < tick < last)
        rates = (after - before) * TICK_HZ / 2, (after - 2 * now + before) * inside
        clip = np.stack([now, *rates], 1)
        anchors = np.zeros((len(self._legs.balls), len(radii_m)))
        for anchor, balls in zip(anchors, self._legs.balls, strict=True):
            lowness = now[balls, 2].min() - now[balls, 2]
            anchor[balls] = np.exp(lowness / (_LOWEST_BALLS_M * part.model.size))
        anchors /= anchors.sum(axis=1, keepdims=True)
        return anchors, np.tensordot(anchors, clip - dynamics.balls, 1)

    def _body(self, state: State, target: Target, offset_m: Array, held: float) -> Tasks:
        model = self.part.model
        rate = _BODY.rate_per_s / model.size**0.5
        astray_m, slow_m_s = target.com[0] + offset_m - state.com_m, target.com[1] - state.com_m_s
        spring = rate * (rate * astray_m + 2 * slow_m_s)
        wanted = target.com[2] + rot.capped(spring, _BODY.hardest_m_s2)
        weights = _BODY.weight * model.mass_kg * np.array([held, held, max(held, _HELD_UPWARD)])
        return Tasks(np.eye(3, 3 + 3 * model.count), wanted, weights)

    def _trunk(self, plan: TickPlan, under: Surface) -> Tasks:
        """The bodies that the legs hang from keep the clip's attitude to the ground."""
        model, firsts = self.part.model, [balls[0] for balls in self._legs.balls]
        dynamics, target, errors, tone = plan.dynamics, plan.target, plan.errors, plan.tone
        spread = dynamics.balls[firsts, 0, :2] - dynamics.balls[firsts, 0, :2].mean(axis=0)
        # A narrow stance stays upright.
        doubt = len(firsts) * (_NARROW_STANCE_M * model.size) ** 2 * np.eye(2)
        rises_m = under.heights_m[firsts] - under.heights_m[firsts].mean()
        slope = np.linalg.solve(spread.T @ spread + doubt, spread.T @ rises_m)
        x, y = np.clip(slope, -_STEEPEST_TILT_RAD, _STEEPEST_TILT_RAD)
        hips, rate = model.hips, _TRUNK.rate_per_s * tone**TRUNK_TONE_POWER / model.size**0.5
        off = rot.capped(errors.bodies_rad[hips] + (y, -x, 0), FURTHEST_TURN_RAD)
        wanted = target.turning[hips] + rate * (rate * off + 2 * errors.bodies_rad_s[hips])
        weight = _TRUNK.weight * tone * model.mass_kg * model.size**2 / len(hips)
        rows = model.rows[hips].reshape(3 * len(hips), -1)
        return Tasks(rows, wanted.ravel(), np.full(len(rows), weight))

    def _paws(
        self,
        dynamics: Dynamics,
        anchors: Array,
        behind: Array,
        paws: tuple[Paw, ...],
        heights_m: Array,
        under: Surface,
    ) -> Tasks:
        model, own = self.part.model, np.tensordot(anchors, dynamics.balls, 1)
        weights = []
        for index, (paw, balls) in enumerate(zip(paws, self._legs.balls, strict=True)):
            over_m = heights_m[balls].min()
            if paw.swinging:
                moves = np.array([paw.offset_m, paw.offset_m_s, paw.offset_m_s2])
                behind[index] += np.stack([moves.real, moves.imag, paw.lift], axis=1)
                behind[index, 0, 2] += under.heights_m[balls].max()
                behind[index, 0, 2] = max(behind[index, 0, 2], _CLEARANCE_M * model.size - over_m)
            else:  # it goes to the ground and stays there, wherever the clip has it
                behind[index] = -own[index]
                behind[index, 0] = -max(over_m, 0) * UP
            weights.append(_SWINGING_WEIGHT if paw.swinging else _PAW.weight)
        correction = _PAW.rate_per_s * (_PAW.rate_per_s * behind[:, 0] + 2 * behind[:, 1])
        wanted = behind[:, 2] + rot.capped(correction, _PAW.hardest_m_s2)
        shares = np.repeat(weights, 3) * 2 / len(paws)
        return Tasks(dynamics.ball_rows(anchors), wanted.ravel(), model.mass_kg * shares)

    def _carried(self, terrain: Terrain, state: State, under: Surface, balls: Array) -> Terrain:
        if not len(balls):
            return terrain._replace(carriage=terrain.carriage.carried(state.com_m, 0 * UP, 0.0))
        slip_m_s = under.velocities_m_s[balls].mean(axis=0) + terrain.level[1] * UP
        turning = float(under.turning_rad_s[balls, 2].mean())
        near_m, size = under.heights_m[np.concatenate(self._legs.balls)], self.part.model.size
        goal_m = terrain.level[0] + float(np.maximum(near_m, -_DEEPEST_LEVEL_M * size).mean())
        return terrain._replace(
            carriage=terrain.carriage.carried(state.com_m, slip_m_s, turning),
            level=ease(terrain.level, goal_m, _LEVEL_RATE_PER_S, TICK_S),
        )
