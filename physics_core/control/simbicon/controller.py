"""The SIMBICON controller: a state machine that stands, steps and changes feet, with no assist."""

from __future__ import annotations

import cmath
import copy
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

from ...dynamics.muscles import Actuator
from ...dynamics.rigid_body import Dynamics, State
from ...dynamics.self_collision import Pairs
from ...maths import plane
from ...maths.signals import STILL, ease
from ...reference.trajectory import Target
from ...scene.sensors import Senses
from ...shot import PHYSICS_HZ, TICK_HZ, TICK_S, ticks_in
from ..behaviours.registry import cue_at
from ..common import goal_offsets
from ..common.base import Command, Controller, Ending, Events
from ..common.blows import facing_of
from ..common.hit_reaction import Startle, startle
from ..common.impacts import brushed, caught_bodies, with_touches
from ..common.keyed_inputs import Cue
from ..common.part import Part
from ..common.plan import solve_plan
from ..common.standing import LEAST_TO_STAND, LEAST_TO_STEP
from ..footsteps import stagger as staggers
from ..footsteps.climbing import stairs_ahead
from ..footsteps.manners import MANNERS, SETTING_OFF, Manner
from ..footsteps.stagger import Stagger
from ..footsteps.upper_body import turned
from ..legs.dimensions import Physique
from ..legs.sensing import LegSituation, SensedFoot, feel_feet, feel_pendulum
from ..legs.targets import LegPlan, outline_m
from ..legs.tasks import Priorities
from ..legs.tick_plan import Legs, UpperBodyPlan
from . import leg_targets
from .foot_placement import FootPlacement
from .rejoining import is_steadied, steady_goal
from .setup import Walking
from .state import Stride


class _Flight(NamedTuple):
    """When a walk that is pushed breaks into a run. Speeds are an adult's."""

    from_m_s: float = 2.0
    outrun_m_s: float = 0.7
    """It must also be this much faster than it means to go."""
    fastest_m_s: float = 3.4
    until_m_s: float = 1.7
    latest_phase: float = 0.65
    resumed_phase: float = 0.35
    """Until the one a step can become a run's, which goes on from the other at most."""


# Lengths are in leg lengths; times and rates are an adult's.
_FLIGHT = _Flight()
_CALM, _UPSET, _STAGGERING, _TRIPPED = 0.08, 0.15, 0.3, 0.6
"""Of the next foot from its usual place."""
_BOLTS_M = (0.95, 3.6)
"""A push that leaves a footstep plan so far short is too much for a person's feet, but not yet for
the gait's own feedback, which knows no such limit."""
_FALLEN, _FALLEN_COSINE, _LONGEST_ALOFT_S, _NEAR_GROUND = 0.42, 0.3, 0.6, 0.3
_SCUFFING = 0.25
"""A foot that touches early, and further than this from its landing, has not landed."""
_STEPPING_OUT = 0.03
"""Standing, it steps when the capture point is this far outside its feet."""
_WEIGHT_OVER, _AIMED_OVER, _SETTING_OFF_S = 0.62, 1.2, 0.1
"""Shares of the way to the stance foot: where the capture point gets to before the first step, and
where it is aimed; and the time's travel by which that aim is ahead."""
_SQUARE, _LEAST_STANCES, _MOST_STANCES, _STOPPING_CARRIAGE = 0.15, 0.6, 2, 0.3
"""It may stop when its feet are this nearly abreast and so far apart, and its carriage is spent."""
_CARRIAGE_RATE_PER_S, _MOST_VIGOUR, _HASTE_POWER = 6.0, 1.3, 1.5
_SWAY_GAIN, _STEPS_TO_SETTLE = 3.0, 4
_STEPS_PER_TICK = PHYSICS_HZ // TICK_HZ


class Walker(Controller):
    def __init__(self, part: Part, walking: Walking, state: State) -> None:
        self.part, self._walking, self._body = part, walking, walking.body
        self.stride = Stride(walking.route.first, float(state.com_m[2]) - walking.body.com_m)
        self._actuator = Actuator(part.model)
        self._servoing: tuple[LegSituation, Target] | None = None
        """What the paper's servos go by until the next tick."""

    def fork(self) -> Self:
        twin = super().fork()
        twin.stride, twin._actuator = self.stride.copy(), copy.copy(self._actuator)
        return twin

    @property
    def passing(self) -> Pairs | None:
        if self.stride.stagger:
            return None
        shins = {tuple(sorted(self.part.model.shins))} if self.stride.is_bolting else set()
        return self._walking.passing - shins

    def risen(self, time_s: float, state: State, senses: Senses) -> Self:
        twin, dynamics = self.fork(), Dynamics(self.part.model, state)
        feet, course = feel_feet(dynamics, senses, self._body.leg_m), self.stride.course
        twin.stride = stride = Stride(
            course._replace(speed_m_s=0.0), min(foot.ground_m for foot in feet)
        )
        stride.hits, twin._servoing = self.stride.hits, None
        turn_rad = cmath.phase(facing_of(state.rotations[0]) / course.facing)
        now, body = (
            twin._sensed(time_s, dynamics, feet, senses),
            self.part.prepared(_staggering_legs).body,
        )
        stride.stagger = Stagger.begun(
            body, now, SETTING_OFF, (course.facing_rad + turn_rad, 0.0, 0.0), None, 0.0
        )
        return twin

    def in_manner(self, manner: Manner) -> Self:
        twin, stagger = self.fork(), self.stride.stagger
        twin.stride.manner, twin.stride.stagger = manner, stagger and stagger.afresh(manner)
        return twin

    @property
    def awkwardness(self) -> float | None:
        return self.stride.stagger.struggle if self.stride.stagger else None

    @property
    def keeps_to_clip(self) -> bool:
        return self.stride.stagger is None

    @property
    def may_strike(self) -> bool:
        return self._is_upset(_STAGGERING) or bool(self.stride.brushed)

    @property
    def planted(self) -> tuple[bool, ...]:
        return self.stride.planted

    @property
    def events(self) -> Events:
        return Events(self.stride.landings_s, tuple(hit.start_s for hit in self.stride.hits))

    def ending(self, time_s: float, state: State, senses: Senses) -> Ending | None:
        body, stride = self._body, self.stride
        low = state.com_m[2] - stride.ground_m < body.com_m - _FALLEN * body.leg_m
        upright = min(state.rotations[0, 2, 2], state.rotations[body.chest, 2, 2])
        lifted = stride.aloft_s > _LONGEST_ALOFT_S * body.time_scale
        weak = self._cue(time_s, senses).legs < LEAST_TO_STAND
        hopeless = stride.stagger is not None and stride.stagger.is_hopeless(body.leg_scale)
        fell = low or upright < _FALLEN_COSINE or lifted or weak or hopeless
        return Ending.FELL if fell else None

    def act(self, time_s: float, state: State, senses: Senses) -> Command:
        dynamics, stride, walking = Dynamics(self.part.model, state), self.stride, self._walking
        if self._servoing:
            step_after = round(time_s * PHYSICS_HZ) + 1
            return self._servo(dynamics, last=step_after % _STEPS_PER_TICK == 0)
        feet = feel_feet(dynamics, senses, self._body.leg_m)
        felt = self._startle(time_s, dynamics, feet, senses)
        if stride.stagger or self._begins_stagger(time_s, dynamics, feet, senses, felt):
            return self._stagger(time_s, dynamics, feet, senses, felt)
        now = self._situation(time_s, dynamics, feet, senses, felt)
        if self._has_landed(feet[stride.swing]):
            self._change_feet(time_s, now)
            if self._begins_climb(time_s, dynamics, feet, senses):
                return self._stagger(time_s, dynamics, feet, senses, felt)
            now = self._situation(time_s, dynamics, feet, senses, felt)
        if stride.is_bolting:
            self._flee_if_need_be(now)
        self._steer(time_s, now)
        goal_m = None if stride.stepping else self._stand(now)

        swings: list[Sequence[float]] = [STILL] * 3
        if goal_m is not None:
            work = leg_targets.standing(self._body, now, goal_m)
        elif walking.paper and stride.gear == "own":
            return self._tick_as_published(now)
        else:
            step = self._placement.plan(stride, now)
            stride.haste, stride.missed_m, stride.upset_m = step.haste, step.missed_m, step.upset_m
            work = leg_targets.stepping(self._body, self._placement.cycle, stride, now, step)
            stride.phase += step.rate * TICK_S
            swings = [step.curves.shoulder, step.curves.twist, step.curves.drop]
        stride.planted = tuple(leg.load > 0 for leg in work.legs)
        self._actuator = Actuator(self.part.model) if walking.paper else self._actuator
        stride.balancing = stride.balancing.next(0j, stride.course.facing, None)
        target = self._posed(time_s, now, walking.upper_body.target(stride, swings))
        caught = caught_bodies(senses, stride.brushed)
        upper = UpperBodyPlan(target, felt.tone, caught, senses.pushes + stride.hits)
        return self._solved(time_s, now, work, upper, _walking_legs)

    def _begins_stagger(
        self,
        time_s: float,
        dynamics: Dynamics,
        feet: list[SensedFoot],
        senses: Senses,
        felt: Startle,
    ) -> bool:
        """The paper's gait keeps its own law, and one with no feedback has none to lose."""
        stride, gait = self.stride, self._placement.cycle.gait
        limit = _STEPPING_OUT if not stride.stepping else _UPSET if felt.directions else _TRIPPED
        cue = self._cue(time_s, senses)
        stride.is_bolting &= bool(felt.directions) or stride.gear == "run" or self._is_upset(_UPSET)
        able = felt.alertness == 1 and cue.balance > LEAST_TO_STEP and not stride.is_bolting
        able &= not self._walking.paper and gait.velocity_gain > 0 and any(stride.planted)
        is_tripped = feet[stride.swing].stubbed is not None and not stride.planted[stride.swing]
        if not (
            able and (self._is_upset(limit) or (stride.stepping and (cue.is_hobbled or is_tripped)))
        ):
            return False
        now, course = self._sensed(time_s, dynamics, feet, senses), stride.course
        side = None if all(stride.planted) else stride.swing
        lifted_s = max(stride.phase, 0) * self._placement.cycle.seconds * stride.stepping
        heading = course.facing_rad, course.turning_rad_s, 0.0
        body = self.part.prepared(_staggering_legs).body
        stagger = Stagger.begun(body, now, stride.manner, heading, side, lifted_s)
        trial = stagger.copy()
        trial.leg_plan(body, now, steady_goal(body, self._placement.cycle, course), felt)
        onward_m_s = plane.dot(now.com.velocity_m_s + now.com.rate * felt.to_come_m, course.facing)
        stride.is_bolting = (
            onward_m_s > _FLIGHT.from_m_s * body.speed_scale
            and stride.stepping
            and _BOLTS_M[0] < trial.last_miss_m / body.scale < _BOLTS_M[1]
        )
        stride.stagger = None if stride.is_bolting else stagger
        return not stride.is_bolting

    def _begins_climb(
        self, time_s: float, dynamics: Dynamics, feet: list[SensedFoot], senses: Senses
    ) -> bool:
        stride, body = self.stride, self.part.prepared(_staggering_legs).body
        now, course = self._sensed(time_s, dynamics, feet, senses), stride.course
        gait = steady_goal(body, self._placement.cycle, course).gait
        if self._walking.walks and stairs_ahead(body, now, gait, stride.stance):
            heading = course.facing_rad, course.turning_rad_s, 0.0
            stride.stagger = Stagger.begun(body, now, MANNERS[0], heading, None, 0.0)
        return stride.stagger is not None

    def _stagger(
        self,
        time_s: float,
        dynamics: Dynamics,
        feet: list[SensedFoot],
        senses: Senses,
        felt: Startle,
    ) -> Command:
        stride, cycle = self.stride, self._placement.cycle
        body = self.part.prepared(_staggering_legs).body
        assert stride.stagger is not None
        stride.stagger = stagger = stride.stagger.copy()
        stride.swing, stride.ground_m = 1 - stagger.stance, stagger.ground_m
        now = self._sensed(time_s, dynamics, feet, senses)
        stride.upset_m, stride.haste, stride.steps = stagger.upset_m, 1.0, 0
        self._steer(time_s, now)
        goal = steady_goal(body, cycle, stride.course)
        work = stagger.leg_plan(body, now, goal, felt)
        stride.landings_s += (time_s,) * stagger.has_recovered
        stride.planted = tuple(leg.load > 0 for leg in work.legs)
        upset_m, course = now.cue.acting.emphasis * stagger.reeling_m / body.scale, stride.course
        stride.balancing = stride.balancing.next(upset_m, stagger.facing, stagger.lean_rad)
        rad, rad_s, rad_s2 = stagger.heading
        turn = rad - course.facing_rad, rad_s - course.turning_rad_s, rad_s2
        target = turned(self._walking.upper_body.target(stride, [STILL] * 3), turn)
        upper = UpperBodyPlan(
            self._posed(time_s, now, target),
            max(felt.tone, stagger.manner.least_tone),
            caught_bodies(senses, stride.brushed),
            senses.pushes + stride.hits,
            stagger.manner.give,
        )
        command = self._solved(time_s, now, work, upper, _staggering_legs)
        if not felt.to_come_m and is_steadied(body, stagger, goal):
            stride.begin_step(1 - (stagger.last_side or 0), 0.0)
            stride.stagger, stride.stepping, stride.hips_m = None, not stagger.is_resting, None
            stride.upset_m, stride.vigour = 0j, STILL
        return command

    def _sensed(
        self, time_s: float, dynamics: Dynamics, feet: list[SensedFoot], senses: Senses
    ) -> LegSituation:
        foot = feet[self.stride.stance]._replace(ground_m=self.stride.ground_m)
        com, cue = feel_pendulum(self._body, dynamics, foot, senses), self._cue(time_s, senses)
        com = com._replace(leaning_m=com.leaning_m + cue.astray_m)
        sight = None if self._walking.blind else senses.ground
        return LegSituation(dynamics, feet, com, cue, sight, senses.ground and senses.cast)

    def _cue(self, time_s: float, senses: Senses) -> Cue:
        return cue_at(self.part, time_s, senses.pushes + self.stride.hits)

    def _posed(self, time_s: float, now: LegSituation, target: Target) -> Target:
        stride = self.stride
        lean = self.part.sway_at(time_s)[:, goal_offsets.LEAN_RAD] / 2
        facing = stride.stagger.facing if stride.stagger else stride.course.facing
        return stride.balancing.posed(
            self.part, target, lean, now.stride_m(facing) / self._body.scale
        )

    def _solved(
        self,
        time_s: float,
        now: LegSituation,
        work: LegPlan,
        upper: UpperBodyPlan,
        legs: Callable[[Part], Legs],
    ) -> Command:
        stride = self.stride
        ground = now.feet[stride.stance]._replace(ground_m=stride.ground_m)
        plan = self.part.prepared(legs).tick_plan(self.part, time_s, now, work, upper, ground)
        command, stride.strain = solve_plan(plan, stride.strain)
        return command

    @property
    def _placement(self) -> FootPlacement:
        return self._walking.gears[self.stride.gear]

    def _is_upset(self, by: float) -> bool:
        return abs(self.stride.upset_m) > by * self._body.leg_m

    def _startle(
        self, time_s: float, dynamics: Dynamics, feet: list[SensedFoot], senses: Senses
    ) -> Startle:
        stride, touches = self.stride, senses.touches
        if stride.stagger and stride.stagger.around.are_in_use:  # It means to touch the scenery.
            touches = tuple(touch for touch in touches if touch.loose)
        stride.hits = with_touches(stride.hits, touches, time_s, dynamics.model, dynamics.state)
        stride.brushed = brushed(stride.brushed, touches, time_s)
        stride.aloft_s = 0.0 if any(foot.pressing for foot in feet) else stride.aloft_s + TICK_S
        pushes, cue = senses.pushes + stride.hits, self._cue(time_s, senses)
        return startle(time_s, pushes, dynamics, self._body.falling_rate, cue)

    def _situation(
        self,
        time_s: float,
        dynamics: Dynamics,
        feet: list[SensedFoot],
        senses: Senses,
        felt: Startle,
    ) -> LegSituation:
        stride, body, foot = self.stride, self._body, feet[self.stride.stance]
        if min(foot.heights_m) < _NEAR_GROUND * body.leg_m:
            stride.ground_m = foot.ground_m
        vaulting = stride.stepping and not self._placement.cycle.gait.flight
        foot = foot._replace(ground_m=stride.ground_m)
        com = feel_pendulum(body, dynamics, foot, senses, vaulting=vaulting)
        to_come_m_s = com.rate * felt.alertness * felt.to_come_m
        com = com._replace(velocity_m_s=com.velocity_m_s + to_come_m_s)
        # Sway misleads its sense of where it is falling.
        astray_m = complex(*self.part.sway_at(time_s)[0, goal_offsets.CAPTURE_M].tolist())
        cue = self._cue(time_s, senses)
        com = com._replace(leaning_m=com.leaning_m + _SWAY_GAIN * astray_m + cue.astray_m)
        sight = None if self._walking.blind else senses.ground
        return LegSituation(dynamics, feet, com, cue, sight)

    def _has_landed(self, foot: SensedFoot) -> bool:
        """The last state ends on contact or on its timer."""
        stride, cycle = self.stride, self._placement.cycle
        touched = foot.pressing and stride.phase > cycle.earliest_landing
        if cycle.gait.method == "pendulum" and stride.phase < 1:  # it may only be scuffing
            touched &= abs(stride.landing.ankle_m - foot.ankle_m) < _SCUFFING * self._body.leg_m
        timed_out = stride.phase >= 1 and not cycle.gait.states[-1].until_contact
        return stride.stepping and (touched or timed_out)

    def _change_feet(self, time_s: float, now: LegSituation) -> None:
        stride, course, body = self.stride, self.stride.course, self._body
        if self._is_upset(_UPSET):
            stride.landings_s += (time_s,)
        if course.steady and stride.steps and not self._is_upset(_STAGGERING):
            stride.habit_m = self._placement.learned_m(stride, now.com.rate)
        caught_up = course.steady or course.speed_m_s < _FLIGHT.until_m_s * body.speed_scale
        if stride.gear != "run" or caught_up:
            self._choose_gear()
        # A landing that is a little early or late keeps the rhythm, in the time on both feet.
        spare = self._placement.cycle.lift_off / 2
        stride.begin_step(stride.stance, min(max(stride.phase - 1, -spare), spare))
        stride.steps += 1
        if course.resting and stride.moving[0] < _STOPPING_CARRIAGE:
            apart_m = (now.feet[0].ankle_m - now.feet[1].ankle_m) / course.facing
            square = abs(apart_m.real) < _SQUARE * body.leg_m
            square &= _LEAST_STANCES * body.stance_m < apart_m.imag < _MOST_STANCES * body.stance_m
            stride.stepping = not square or _outside_m(now) != 0

    def _choose_gear(self) -> None:
        gear = "own" if self.stride.course.speed_m_s >= self._walking.own_from_m_s else "walk"
        if gear != self.stride.gear:
            self.stride.gear, self.stride.habit_m, self.stride.hips_m = gear, 0j, None

    def _flee_if_need_be(self, now: LegSituation) -> None:
        """Faster than it can walk, it runs, and then slows down."""
        stride, scale = self.stride, self._body.speed_scale
        onward_m_s = plane.dot(now.com.velocity_m_s, stride.course.facing)
        margin_m_s = _FLIGHT.outrun_m_s * scale
        outrun = onward_m_s > max(_FLIGHT.from_m_s * scale, stride.course.speed_m_s + margin_m_s)
        heeded = self._walking.walks and self._placement.cycle.gait.velocity_gain > 0
        if heeded and outrun and stride.stepping and stride.phase < _FLIGHT.latest_phase:
            speed_m_s = min(onward_m_s - margin_m_s / 2, _FLIGHT.fastest_m_s * scale)
            stride.course = stride.course._replace(speed_m_s=speed_m_s)
            if stride.gear != "run":
                stride.gear = "run"
                stride.begin_step(stride.swing, min(max(stride.phase, 0), _FLIGHT.resumed_phase))

    def _steer(self, time_s: float, now: LegSituation) -> None:
        stride, rate = self.stride, _CARRIAGE_RATE_PER_S / self._body.time_scale
        calm = stride.steps > _STEPS_TO_SETTLE and not self._is_upset(_CALM)
        x_s, y_s, _ = (now.dynamics.state.com_m_s - now.feet[stride.stance].ground_m_s).tolist()
        route, course, com_m_s = self._walking.route, stride.course, complex(x_s, y_s)
        guidance = route.guidance(course, ticks_in(time_s), now.com.at_m, com_m_s)
        stride.course = route.steering.follow(course, guidance, com_m_s, calm=calm)
        share = stride.course.speed_m_s / self._placement.cycle.speed_m_s
        vigour = min(share, _MOST_VIGOUR) * stride.stepping / stride.haste**_HASTE_POWER
        stride.vigour = ease(stride.vigour, vigour, rate, TICK_S)
        share = stride.course.speed_m_s / self._walking.gears["own"].cycle.speed_m_s
        stride.moving = ease(stride.moving, min(2 * share, 1), rate, TICK_S)

    def _stand(self, now: LegSituation) -> complex | None:
        """Where the capture point should be, or None if it takes a step."""
        stride, body = self.stride, self._body
        middles_m = [foot.ahead_m(body.middle_m) for foot in now.feet]
        goal_m, stride.upset_m, swing = sum(middles_m) / 2, _outside_m(now), stride.swing
        off_m, over_m = now.com.capture_m - goal_m, middles_m[stride.stance] - goal_m
        if self._is_upset(_STEPPING_OUT) and now.cue.balance > LEAST_TO_STEP:
            swing = int(plane.dot(off_m, middles_m[1] - goal_m) > 0)
        elif stride.course.resting:
            return goal_m
        elif plane.dot(off_m, over_m) < _WEIGHT_OVER * abs(over_m) ** 2:
            ahead_m = _SETTING_OFF_S * body.time_scale * stride.course.velocity_m_s
            return goal_m + _AIMED_OVER * over_m + ahead_m
        self._choose_gear()
        stride.begin_step(swing, self._placement.cycle.lift_off)
        stride.steps, stride.hips_m = 0, None
        return None

    def _tick_as_published(self, now: LegSituation) -> Command:
        stride, cycle = self.stride, self._placement.cycle
        stride.phase += TICK_S / cycle.seconds
        stride.upset_m, stride.planted = 0j, (stride.swing == 1, stride.swing == 0)
        swings = [cycle.at(stride.phase, 1 / cycle.seconds).shoulder, STILL, STILL]
        self._servoing = now, self._walking.upper_body.target(stride, swings)
        return self._servo(now.dynamics, last=False)

    def _servo(self, dynamics: Dynamics, *, last: bool) -> Command:
        """The paper's PD servos are too stiff to be held for a tick, so they act on every step."""
        paper, stride = self._walking.paper, self.stride
        assert paper and self._servoing
        now, upper = self._servoing
        if last:
            self._servoing = None
        pull = paper.pull(self.part.muscles, stride, now._replace(dynamics=dynamics), upper)
        return Command(self._actuator.torques_nm(dynamics, pull, None, paper.wirings[stride.swing]))


def _walking_legs(part: Part) -> Legs:
    return Legs(part, Physique(part.model), Priorities())


def _staggering_legs(part: Part) -> Legs:
    return Legs(part, Physique(part.model).staggering(), staggers.PRIORITIES)


def _outside_m(now: LegSituation) -> complex:
    """The capture point, from the nearest point that the feet cover."""
    capture_m = now.com.capture_m
    return capture_m - plane.nearest_in_hull(capture_m, outline_m(now))
