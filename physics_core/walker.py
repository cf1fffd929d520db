"""SIMBICON: a state machine of target poses that walks with no clip, and never has assist."""

from __future__ import annotations

import cmath
import copy
import math
from typing import Self

from . import plane
from .controllers import Command
from .cues import Cue
from .dynamics import Dynamics, State
from .exertion import WEAK_KNEES_M, exert, pull_of, yielding_to
from .footwork import Footwork, standing_legs, standing_rise_m
from .hits import brushed, with_touches
from .leg_tasks import Leg
from .muscles import Actuator, Errors
from .part import Part
from .pendulum import Fall
from .reference import Target
from .senses import Senses
from .shot import PHYSICS_HZ, TICK_HZ, TICK_S, ticks_in
from .signals import ease
from .startle import Startle, startle
from .stride import Foot, Stride, feel_feet
from .whole_body import Tasks, WholeBody

_SPIN_AS_SPEED = 0.8
_TOES = 0.0
_CALM = 0.1
_HV = 0.7
_RISE_RATE, _RISE_WEIGHT = 14.0, 2.0
_VEER, _VAULT = 0.0, 1.0
_NO_SWING = [[0.0, 0.0, 0.0]] * 3


class Walker:
    def __init__(self, part: Part, state: State) -> None:
        assert part.walking
        self.part, self._walking = part, part.walking
        self.stride = Stride(part.walking.route.first)
        self._actuator = Actuator(part.model)
        self.clock: float | None = None
        self._ground_m = float(state.com_m[2]) - part.walking.body.com_m

    def fork(self) -> Self:
        twin = copy.copy(self)
        twin._actuator = copy.copy(self._actuator)
        twin.stride = self.stride.copy()
        return twin

    @property
    def may_strike(self) -> bool:
        return bool(self.stride.upset_m > 0.3 * self._walking.body.leg_m or self.stride.brushed)

    @property
    def planted(self) -> tuple[bool, bool]:
        return self._planted

    _planted = (True, True)

    def has_fallen(self, state: State) -> bool:
        body, chest = self._walking.body, self.part.model.spec.index("chest")
        low = state.com_m[2] - self._ground_m < body.com_m - 0.42 * body.leg_m
        return bool(
            low
            or state.rotations[[0, chest], 2, 2].min() < 0.3
            or self.stride.aloft_s > 0.6 * body.time_scale
        )

    def act(self, time_s: float, state: State, senses: Senses) -> Command:
        part, walking, stride = self.part, self._walking, self.stride
        body, cue, dynamics = walking.body, part.cue(time_s), Dynamics(part.model, state)
        if round(time_s * PHYSICS_HZ) % 3:
            return self._servo(dynamics, cue)
        feet = feel_feet(dynamics, senses, body.leg_m)
        stride.hits = with_touches(stride.hits, senses.touches, time_s, part.model)
        stride.brushed = brushed(stride.brushed, senses.touches, time_s)
        stride.aloft_s = 0.0 if any(foot.pressing for foot in feet) else stride.aloft_s + TICK_S
        felt = startle(
            time_s, senses.pushes + stride.hits, dynamics, walking.pendulum.rate_s(body.com_m)
        )
        self._change_feet(time_s, dynamics, feet, senses, felt)
        fall = self._fall(dynamics, feet, senses, felt)
        calm = stride.upset_m < 2 * _CALM * body.leg_m and stride.steps > 4 and walking.steered
        over_ground_m_s = complex(*(state.com_m_s)[:2])
        stride.course = walking.route.steer(
            stride.course, ticks_in(time_s), fall.at_m, over_ground_m_s, calm
        )
        own_m_s = walking.gait.speed_m_s * body.speed_scale
        rate = 6 / body.time_scale
        stride.vigour = ease(
            stride.vigour,
            stride.course.speed_m_s / own_m_s * stride.stepping / stride.haste**1.5,
            rate,
            TICK_S,
        )
        stride.moving = ease(
            stride.moving, min(2 * stride.course.speed_m_s / own_m_s, 1), rate, TICK_S
        )
        facing = stride.course.facing * cmath.rect(1, stride.veer[0])
        if stride.stepping and walking.paper:
            stride.phase += TICK_S / walking.cycle.seconds
            stride.upset_m = 0.0
            swings = [
                [stride.outward * walking.cycle.at(stride.phase, 0).shoulder[0], 0, 0],
                *_NO_SWING[1:],
            ]
            self._upper = (
                walking.upper_body.target(
                    facing, stride.course.turning_rad_s, stride.moving, swings
                ),
                feet[stride.stance].ground_m_s,
            )
            self._planted = stride.swing == 1, stride.swing == 0
            return self._servo(dynamics, cue)
        self._actuator = Actuator(part.model)
        if stride.stepping:
            legs, tasks, swings = self._step(dynamics, feet, fall, facing, senses, cue)
        else:
            legs, tasks, swings = *self._stand(dynamics, feet, fall, cue), _NO_SWING
        self._planted = tuple(bool(leg.load) for leg in legs)
        target = walking.upper_body.target(
            facing, stride.course.turning_rad_s + stride.veer[1], stride.moving, swings
        )
        stride.arms_out = part.posture.arms_out(
            stride.arms_out, stride.upset_m - _CALM * body.leg_m
        )
        target = part.posture.bent(target, felt.give, (0.0, 0.0, 0.0), stride.arms_out)
        if cue.weakened:
            target = part.posture.drooped(target, 1 - cue.spine)
        cue = yielding_to(part, cue, senses.pinned + tuple(each for each, _ in stride.brushed))
        return self._solve(dynamics, feet, legs, tasks, target, felt.tone, cue)

    def _servo(self, dynamics, cue):
        paper = self._walking.paper
        pull = paper.pull(self.part.muscles, self.stride, dynamics, *self._upper, cue)
        return Command(
            self._actuator.wired_torques_nm(dynamics, pull, paper.wirings[self.stride.swing]),
            toes_nm=(_TOES, _TOES),
        )

    def _fall(self, dynamics: Dynamics, feet: list[Foot], senses: Senses, felt: Startle) -> Fall:
        state, model, stride, body = dynamics.state, dynamics.model, self.stride, self._walking.body
        foot = feet[stride.stance]
        if min(foot.heights_m) < 0.3 * body.leg_m:
            self._ground_m = foot.ground_m
        at_m = complex(*state.com_m[:2])
        height_m = max(
            state.com_m[2] - self._ground_m - plane.dot(foot.slope, at_m - foot.ankle_m),
            0.6 * body.com_m,
        )
        spin = (dynamics.mass @ state.spins_rad_s.ravel()).reshape(-1, 3).sum(axis=0)
        velocity_m_s = complex(*(state.com_m_s - foot.ground_m_s)[:2])
        velocity_m_s -= _SPIN_AS_SPEED * 1j * complex(*spin[:2]) / (model.mass_kg * height_m)
        past_m = at_m - foot.ankle_m - self._walking.pendulum.middle_m * foot.facing
        rising_m_s = state.com_m_s[2] - foot.ground_m_s[2] - plane.dot(foot.slope, velocity_m_s)
        velocity_m_s -= _VAULT * past_m * rising_m_s / height_m * stride.stepping
        leaning_m = complex(*senses.steady_n[:2]) * height_m / (model.mass_kg * body.gravity_m_s2)
        return Fall(
            at_m, velocity_m_s, height_m, leaning_m, min(felt.alertness, 1) * felt.to_come_m
        )

    def _change_feet(
        self, time_s: float, dynamics: Dynamics, feet: list[Foot], senses, felt
    ) -> None:
        stride, walking = self.stride, self._walking
        if not stride.stepping:
            return
        if walking.gait.states[-1].until_contact:
            if not (feet[stride.swing].pressing and stride.phase > walking.cycle.earliest_landing):
                return
        elif stride.phase < 1:
            return
        if stride.upset_m > 1.5 * _CALM * walking.body.leg_m:
            stride.landings_s += (time_s,)
        # A landing that is a little early or late keeps the rhythm, in the time on both feet.
        spare = 0.5 * walking.cycle.lift_off
        stride.phase = min(max(stride.phase - 1, -spare), spare)
        stride.swing, stride.left_at, stride.landed = stride.stance, None, True
        stride.steps, stride.haste = stride.steps + 1, 1.0
        if stride.course.resting and stride.moving[0] < 0.3:
            fall, body = self._fall(dynamics, feet, senses, felt), walking.body
            apart_m = (feet[1].ankle_m - feet[0].ankle_m) / stride.course.facing
            square = (
                abs(apart_m.real) < 0.15 * body.leg_m
                and 0.6 * body.stance_m < -apart_m.imag < 2 * body.stance_m
            )
            stride.stepping = not (square and abs(self._beyond_feet_m(feet, fall)) == 0)

    def _capture_m(self, fall: Fall) -> complex:
        rate = self._walking.pendulum.rate_s(fall.height_m)
        return fall.at_m + fall.velocity_m_s / rate + fall.leaning_m + fall.to_come_m

    def _outline_m(self, feet: list[Foot]) -> list[complex]:
        return plane.hull([complex(x, y) for foot in feet for x, y, _ in foot.pads_m])

    def _beyond_feet_m(self, feet: list[Foot], fall: Fall) -> complex:
        capture_m = self._capture_m(fall)
        return capture_m - plane.nearest_in_hull(capture_m, self._outline_m(feet))

    def _stand(
        self, dynamics: Dynamics, feet: list[Foot], fall: Fall, cue: Cue
    ) -> tuple[list[Leg], list[Tasks]]:
        walking, stride, body = self._walking, self.stride, self._walking.body
        middles_m = [foot.ankle_m + walking.pendulum.middle_m * foot.facing for foot in feet]
        goal_m, capture_m = (middles_m[0] + middles_m[1]) / 2, self._capture_m(fall)
        beyond_m = self._beyond_feet_m(feet, fall)
        stride.upset_m = abs(beyond_m)
        go = False
        if abs(beyond_m) > 0.03 * body.leg_m and cue.balance > 0.5:
            go, stride.swing = True, int(plane.dot(capture_m - goal_m, middles_m[1] - goal_m) > 0)
        elif not stride.course.resting:
            # The weight goes over to the stance foot first.
            across_m = middles_m[stride.stance] - goal_m
            go = plane.dot(capture_m - goal_m, across_m) > 0.62 * abs(across_m) ** 2
            goal_m += 1.2 * across_m + 0.1 * stride.course.velocity_m_s * body.time_scale
        if go:
            stride.stepping, stride.phase, stride.left_at = True, walking.cycle.lift_off, None
            stride.steps, stride.haste, stride.hips_m, stride.landed = 0, 1.0, None, True
        pressure_m = goal_m + cue.balance * 2.5 * (capture_m - goal_m)
        pressure_m = plane.nearest_in_hull(pressure_m, self._outline_m(feet))
        low_m = standing_rise_m(walking, dynamics) - WEAK_KNEES_M * body.scale * (1 - cue.legs) ** 2
        rate = 8 / body.time_scale
        rising_m_s = dynamics.state.com_m_s[2] - feet[0].ground_m_s[2]
        return standing_legs(feet), [
            walking.tasks.pressure(dynamics, pressure_m, (feet[0].ground_m + feet[1].ground_m) / 2),
            walking.tasks.rise(rate * (rate * low_m - 2 * rising_m_s), 3.0),
        ]

    def _step(self, dynamics, feet, fall, facing, senses, cue):
        walking, stride, body = self._walking, self.stride, self._walking.body
        foot, state = feet[stride.stance], dynamics.state
        step = walking.pendulum.plan(stride, feet, fall, facing, cue.balance)
        self.step = step
        stride.haste, stride.upset_m = step.haste, abs(step.upset_m)
        aside_m = step.upset_m / stride.course.facing
        veer = (
            _VEER
            * min(max(abs(aside_m.imag) / body.leg_m - 0.12, 0), 0.3)
            * math.copysign(1, aside_m.imag)
        )
        stride.veer = ease(
            stride.veer,
            veer,
            (12 if abs(veer) > abs(stride.veer[0]) else 3) / body.time_scale,
            TICK_S,
        )
        curves = walking.cycle.at(stride.phase, step.rate)
        weakness_m = WEAK_KNEES_M * body.scale * (1 - cue.legs) ** 2
        footwork = Footwork(walking, stride, dynamics, feet, step, curves, facing)
        legs = footwork.legs(senses.ground)
        tasks, pressure_m = [], step.pressure_m
        flight = walking.gait.flight * stride.moving[0]
        if legs[stride.stance].load:
            height_m = self._ground_m + plane.dot(foot.slope, pressure_m - foot.ankle_m)
            tasks.append(walking.tasks.pressure(dynamics, pressure_m, height_m))
            if walking.gait.flight:
                g, left_s = body.gravity_m_s2, max((1 - flight - stride.phase) / step.rate, 0.04)
                climb_m_s = plane.dot(foot.slope, fall.velocity_m_s)
                off_m = body.com_m - 0.035 * body.leg_m - fall.height_m - weakness_m
                up_m_s = g * flight / step.rate / 2
                wanted = (
                    6 * off_m / left_s**2
                    - (4 * (state.com_m_s[2] - climb_m_s) + 2 * up_m_s) / left_s
                )
                tasks.append(walking.tasks.rise(min(max(wanted, -0.7 * g), 1.8 * g), 3.0))
            else:
                z, z_s, z_ss = footwork.hips_m(weakness_m)
                now, now_s, _ = dynamics.origins[dynamics.model.thighs, :, 2].mean(axis=0).tolist()
                z -= now
                rate = _RISE_RATE / body.time_scale
                wanted = z_ss + rate * (
                    rate * z + 2 * (z_s - _HV * now_s - (1 - _HV) * state.com_m_s[2])
                )
                tasks.append(
                    walking.tasks.rise(
                        min(max(wanted, -0.65 * body.gravity_m_s2), 1.2 * body.gravity_m_s2),
                        _RISE_WEIGHT,
                    )
                )
        stride.phase, stride.landed = stride.phase + step.rate * TICK_S, False
        share = stride.outward * min(stride.vigour[0], 1.3)
        swings = [
            [share * each for each in curve]
            for curve in (curves.shoulder, curves.twist, curves.drop)
        ]
        return legs, tasks, swings

    def _solve(
        self,
        dynamics: Dynamics,
        feet: list[Foot],
        legs: list[Leg],
        tasks: list[Tasks],
        target: Target,
        tone: float,
        cue: Cue,
    ) -> Command:
        part, maker, state = self.part, self._walking.tasks, dynamics.state
        errors = Errors.between(part.model, state, target.state)
        contacts, toe_levers_m = maker.contacts(feet, legs)
        knees, stops = maker.knees(dynamics, legs)
        trunk = maker.trunk(
            target, errors, max(tone * cue.spine**2, 0.05), len(contacts.bodies) > 0
        )
        pull = pull_of(part, self._walking.gains, state, errors, tone, cue)
        problem = WholeBody(dynamics, pull, target.turning, contacts, None)
        problem.add(
            Tasks.join(
                *tasks, trunk, knees, maker.soles(dynamics, feet, legs), maker.feet(dynamics, legs)
            )
        )
        stops = Tasks.join(stops, part.limits.tasks(state))
        solution = exert(
            problem, stops, dynamics, target.accelerations, pull, cue, self.stride.strain
        )
        self.stride.strain = solution.strain
        self.dbg = legs, solution
        toes_nm = tuple((toe_levers_m @ solution.forces_n[:, 2]).tolist())
        return Command(solution.torques_nm, PHYSICS_HZ // TICK_HZ, None, toes_nm)
