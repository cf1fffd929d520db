"""A stagger: the planner owns the feet, until the body is back in its steady gait.

The controller that staggers says what that gait is, gives a pose for the upper body, and takes
over again when it finds the body fit for it.
"""

from __future__ import annotations

import cmath
from dataclasses import dataclass
from typing import NamedTuple

from ...maths import plane
from ...maths.signals import STILL, Eased, ease
from ...shot import TICK_S
from ..common.hit_reaction import Startle
from ..common.standing import HOPELESS_M
from ..legs.bracing import BRACE
from ..legs.dimensions import Physique
from ..legs.foothold_search import Foothold, seen_foothold
from ..legs.sensing import LegSituation
from ..legs.targets import LegPlan, Rise, bearing, heel_up, outline_m
from ..legs.tasks import LegTarget, Priorities
from .awkwardness import Awkwardness
from .climbing import Climb, slowed_for, stairs_ahead
from .climbing_styles import CLIMB
from .hips_height import hips_now_m, rise_toward, wanted_height_m
from .manners import GOING_DOWN, Manner
from .pendulum import SteadyGait
from .planner import Footstep
from .scaling import Balance, PlannedFoot, footsteps_for
from .surroundings import Surroundings
from .swing_foot import Landing, Swing, swung


class StaggerGains(NamedTuple):
    """An adult's."""

    committed_s: float = 0.07
    """This near its landing, a foot no longer changes its aim."""
    overdue_s: float = 0.1
    """A foot that is this late is blocked, or has no ground within reach, and needs a new plan."""
    loading_s: float = 0.05
    """After a landing the pressure starts where the foot touches, or that would slap down."""
    turning_per_s: float = 11.0
    trailing_knee_rad: float = 0.3
    urge_m_s: float = 0.85
    """A body that has been slowed aims for this much more speed, and not for all at once."""


STAGGER = StaggerGains()
PRIORITIES = Priorities(
    trunk=0.9,
    trunk_in_flight=1.3,
    hardest_trunk_rad_s2=160.0,
    pressure=0.6,
    rise=1.5,
    stance_sole=6.0,
    hardest_sole_m_s2=40.0,
    stance_foot=6.0,
    swing_foot=1.5,
    bearing_m=0.012,
    beyond_feet_m=0.02,
)
"""With the hips at their caps, a stance foot that could be traded for the trunk would be."""
_REPLANNING_TICKS, _CALM_REPLANNING_TICKS = 3, 6
_NEAR_LANDING_M, _CALM_MISS_M, _CALM_UPSET_M = 0.08, 0.05, 0.15
_TIDY_M, _TIDY_RAD, _SLACKENING = 0.1, 0.2, 0.35
"""It may stop this far from its stance, and so much further after each calm step."""
_HURRIED_SLACK, _MISS_AS_UPSET = 1.5, 0.9
_STEPPING_OUT_M, _CAPTURE_GAIN = 0.02, 2.2
_LEFT_BEHIND_M = 0.4
"""A stance foot that comes off the ground this far behind has begun its swing, planned or not."""
_DOOMED_M = 1.75
"""A first plan that misses by this much after two steps is seldom saved, and never gracefully."""
_FULL_OVERSTEP_M, _STEADY_M = 0.4, 0.25
_GRACEFUL, _OPEN = Awkwardness(), Surroundings()


class Goal(NamedTuple):
    """What the staggering controller would be doing."""

    gait: SteadyGait
    hips_m: float
    """Their height over the ground."""
    feet_facing: tuple[complex, complex]
    """From the gait's facing."""
    aim_m: complex = 0j
    """An addition to every landing, from final effort's search."""
    is_hurried: bool = False
    """Whether its stand is soon over, so that it is not worth a step to tidy the feet."""
    askew: float = 0.0
    """An addition to the cost of facing another way, once it is steady."""

    @property
    def stands(self) -> bool:
        return not self.gait.velocity_m_s


@dataclass
class Stagger:
    """A copy is changed during one tick, and then left alone."""

    manner: Manner
    heading: Eased
    """Of the pelvis [rad]."""
    facing: complex
    """Of the pelvis, when the last foot landed."""
    ground_m: float
    """The height of what that foot landed on."""
    hips_m: Eased
    swings: list[Swing | None]
    stood_s: float
    """Since that landing."""
    last_side: int | None
    landings: tuple[Landing, ...] = ()
    """The next two, unless it is at rest or must plan again."""
    planned_ticks: int = 0
    has_landed: bool = False
    """Whether a foot did on this tick."""
    is_on_first_step: bool = True
    calm_steps: int = 0
    is_resting: bool = False
    upset_m: complex = 0j
    """How far the capture point is from where the gait would have it."""
    reeling_m: complex = 0j
    """The same, less what is only a want of speed: a walk that has been stopped is in no danger."""
    drive: float = 0.0
    """The share of the gait's velocity that it is aiming for."""
    is_doomed: bool | None = None
    """Whether its first plan showed that no steps can save it."""
    is_weak: bool = False
    around: Surroundings = _OPEN
    climb: Climb | None = None
    """The step that it is taking on stairs, or toward them, while it is calm."""
    awkwardness: Awkwardness = _GRACEFUL

    @classmethod
    def begun(
        cls,
        body: Physique,
        now: LegSituation,
        manner: Manner,
        heading: Eased,
        side: int | None,
        lifted_s: float,
    ) -> Stagger:
        """With the foot of this side already in the air, if either is."""
        swings = [Swing.begun(body, now, each) if each == side else None for each in range(2)]
        stance = None if side is None else 1 - side
        ground_m = min(foot.ground_m for foot in now.feet)
        ground_m = ground_m if stance is None else now.feet[stance].ground_m
        facing = cmath.rect(1, heading[0])
        return cls(
            manner,
            heading,
            facing,
            ground_m,
            hips_now_m(body, now),
            swings,
            lifted_s,
            stance,
        )

    def copy(self) -> Stagger:
        twin = object.__new__(Stagger)
        twin.__dict__.update(self.__dict__, swings=list(self.swings))
        return twin

    def afresh(self, manner: Manner) -> Stagger:
        """For a new push."""
        twin = self.copy()
        twin.manner, twin.awkwardness = manner, _GRACEFUL
        twin.is_doomed = self.is_doomed and manner.gives_up
        return twin

    def seen_from(self, turn_rad: float) -> Stagger:
        """In a frame that is turned so much further, and moved. Both feet must be down."""
        twin, turn = self.copy(), cmath.rect(1, -turn_rad)
        twin.heading, twin.facing = (
            (self.heading[0] - turn_rad, *self.heading[1:]),
            self.facing * turn,
        )
        twin.upset_m, twin.reeling_m = self.upset_m * turn, self.reeling_m * turn
        twin.landings, twin.around, twin.climb, twin.is_resting = (), _OPEN, None, False
        twin.awkwardness = self.awkwardness._replace(ankles_m=())
        return twin

    def leg_plan(self, body: Physique, now: LegSituation, goal: Goal, felt: Startle) -> LegPlan:
        """Goes on by a tick."""
        self.is_weak |= now.cue.legs < 1
        self._land(body, now)
        self._watch_stairs(body, now, goal, felt)
        if self.climb:
            return self._climb(body, now, goal, felt)
        if stairs := self.around.stairs:
            goal = goal._replace(gait=slowed_for(stairs, body, goal.gait, now.com.at_m))
        if now.cast:
            around = self.around.tripped(body, now, list(map(bool, self.swings)))
            around = around.braced(body, now, felt.alertness * felt.to_come_m, self.facing)
            self.around = around.teetered(body, self.upset_m)
            now = self.around.for_the_feet(body, now)
        soles_m = [
            swing.at_m if swing else foot.ahead_m(body.middle_m)
            for foot, swing in zip(now.feet, self.swings, strict=True)
        ]
        pressure_m = self._rest(body, now, goal, felt, soles_m)
        if pressure_m is None:
            if self._is_due(body):
                self._plan(body, now, goal, felt, soles_m)
            if not self.around.is_at_edge:
                self._lift(body, now)
            pressure_m = self._pressure_m(now)
        landing = self.landings[0] if self.landings else None
        self._turn(body, landing.step.facing if landing else goal.gait.facing)
        upset_m, calm_m = abs(self.reeling_m), _CALM_UPSET_M * body.scale
        crouch_m = self.manner.crouch_m + now.cue.acting.crouch_m
        usual_m = goal.hips_m - crouch_m * body.scale * (upset_m > calm_m)
        wanted_m = wanted_height_m(body, now, self.ground_m, usual_m, upset_m, landing)
        drop_m = self.ground_m + goal.hips_m - now.sagging_m - hips_now_m(body, now)[0]
        self.awkwardness = self.awkwardness.next(body, now, drop_m)
        self.hips_m, rise = rise_toward(body, now, self.hips_m, wanted_m, landing)
        legs = [self._leg(body, now, side, soles_m[1 - side], rise) for side in range(2)]
        self._age(now)
        around = self.around
        if all(self.swings):
            return LegPlan(legs, brace=around.brace)
        pressure_m += BRACE.pushing * around.overshoot_m
        return LegPlan(legs, pressure_m, rise, brace=around.brace, teetering=around.teetering[0])

    @property
    def stance(self) -> int:
        """A side that is not swinging, unless both are."""
        return int(self.swings[0] is not None)

    @property
    def lean_rad(self) -> float:
        return self.climb.style.lean_rad if self.climb else 0.0

    @property
    def has_recovered(self) -> bool:
        """Whether a recovery step landed on this tick: not one on stairs, nor to set off."""
        return self.has_landed and not (self.around.stairs or self.manner.turns_first)

    @property
    def struggle(self) -> float | None:
        """Its awkwardness, unless it is bound to fall or its legs have been weakened."""
        return None if self.is_doomed or self.is_weak else self.awkwardness.worst

    @property
    def last_miss_m(self) -> float:
        """What the plan leaves uncaught after both its steps."""
        return self.landings[-1].step.miss_m if self.landings else 0.0

    def is_hopeless(self, scale: float) -> bool:
        """Whether no steps can save it. It takes the first one all the same."""
        miss_m = self.landings[0].step.miss_m if self.landings else 0.0
        off_m = max(abs(self.upset_m), _MISS_AS_UPSET * miss_m)
        is_lost = self.is_doomed or off_m > HOPELESS_M * scale
        return is_lost and (self.has_landed or not self.is_on_first_step)

    def _land(self, body: Physique, now: LegSituation) -> None:
        self.is_on_first_step &= not self.has_landed
        self.has_landed = False
        if not self.landings or not (swing := self.swings[self.landings[0].step.side]):
            return
        step, ground, _ = self.landings[0]
        near = abs(swing.at_m - ground.ankle_m) < _NEAR_LANDING_M * body.scale
        due = step.lands_in_s < 2.5 * TICK_S or (near and swing.share > 0.8)
        self.is_on_first_step &= step.lands_in_s > 0
        if (foot := now.feet[step.side]).pressing and due:  # Otherwise it is only scuffing.
            calm = step.miss_m < _CALM_MISS_M * body.scale
            calm &= abs(self.reeling_m) < _CALM_UPSET_M * body.scale
            self.calm_steps = self.calm_steps + 1 if calm else 0
            self.swings[step.side], self.facing, self.ground_m = None, step.facing, foot.ground_m
            self.stood_s, self.last_side, self.has_landed, self.landings = 0.0, step.side, True, ()

    def _watch_stairs(self, body: Physique, now: LegSituation, goal: Goal, felt: Startle) -> None:
        if self.climb and abs(self.climb.error_m) > CLIMB.lost_m * body.scale:
            self.climb, self.landings, self.is_doomed = None, (), False
        elif not self.landings:
            ahead = int(now.stride_m(goal.gait.facing) < 0)
            side = ahead if self.last_side is None else self.last_side
            stairs = stairs_ahead(body, now, goal.gait, side)
            self.around, self.climb = self.around._replace(stairs=stairs), None
            if stairs and not (any(self.swings) or felt.to_come_m):
                self.climb = Climb.begun(body, now, stairs, goal.gait, 1 - side)

    def _climb(self, body: Physique, now: LegSituation, goal: Goal, felt: Startle) -> LegPlan:
        assert self.climb is not None
        side, facing = self.climb.side, goal.gait.facing
        climb, pressure = self.climb.balanced(body, now, felt.alertness * felt.to_come_m)
        self.landings, rise = (climb.footstep(body, now, facing),), climb.rise(body, now)
        self.upset_m = self.reeling_m = climb.upset_m(body)
        self.drive, self.hips_m = 1.0, hips_now_m(body, now)
        self._turn(body, facing)
        legs = [self._bearing(body, now, each, rise) for each in range(2)]
        if climb.goes_up:  # On its ball alone, the leading foot could not press backward.
            legs[1 - side] = legs[1 - side]._replace(pitch=list(STILL))
        if climb.lifts_in_s(body) <= 0:
            swing = self.swings[side] or Swing.begun(body, now, side, climb.landing.sole_m)
            climb = climb if climb.lifted else climb.lifting(body, swing)
            facing *= goal.feet_facing[side]
            self.swings[side], legs[side] = climb.swung(body, now, swing, facing)
        self.climb = climb.aged(body)
        self._age(now)
        return LegPlan(legs, pressure.sole_m, rise, pressure.height_m)

    def _turn(self, body: Physique, facing: complex) -> None:
        wanted_rad = self.heading[0] + cmath.phase(facing / cmath.rect(1, self.heading[0]))
        self.heading = ease(
            self.heading, wanted_rad, STAGGER.turning_per_s / body.time_scale, TICK_S
        )

    def _bearing(self, body: Physique, now: LegSituation, side: int, rise: Rise) -> LegTarget:
        pitch = heel_up(
            body, now, side, [0.0, 0.0, 0.0], rise.velocity_m_s, -STAGGER.trailing_knee_rad
        )
        return bearing(body, now, side, pitch, 1.0, rise)

    def _rest(
        self, body: Physique, now: LegSituation, goal: Goal, felt: Startle, soles_m: list[complex]
    ) -> complex | None:
        """The centre of pressure, if it can stand as it is."""
        stays = self.around.is_at_edge or (goal.stands and (self.is_resting or self.has_landed))
        if not stays or any(self.swings):
            self.is_resting = False
            return None
        capture_m, support_m = now.com.capture_m + felt.alertness * felt.to_come_m, outline_m(now)
        outside_m = capture_m - plane.nearest_in_hull(capture_m, support_m)
        if self.around.is_at_edge:
            self.is_resting = True
        elif self.is_resting:
            self.is_resting = abs(outside_m) < _STEPPING_OUT_M * body.scale
        else:
            slack = 1 + _SLACKENING * self.calm_steps + _HURRIED_SLACK * goal.is_hurried
            gait = goal.gait
            untidy_m = abs(soles_m[1] - soles_m[0] - gait.stance_m * gait.facing)
            tidy = untidy_m < _TIDY_M * body.scale * slack
            tidy &= abs(self.facing - gait.facing) < _TIDY_RAD * slack
            self.is_resting = tidy and abs(outside_m) < _STEPPING_OUT_M * body.scale / 4
        if not self.is_resting:
            return None
        self.around = self.around.at_rest(body, now, outside_m)
        self.landings, middle_m = (), sum(soles_m) / 2
        self.upset_m = self.reeling_m = capture_m - middle_m
        pressure_m = middle_m + _CAPTURE_GAIN * self.upset_m
        return (
            pressure_m if self.around.is_at_edge else plane.nearest_in_hull(pressure_m, support_m)
        )

    def _is_due(self, body: Physique) -> bool:
        """Whether to plan again."""
        if not self.landings:
            return True
        step = self.landings[0].step
        committed_s = max(
            STAGGER.committed_s * body.time_scale, step.flight_s + _REPLANNING_TICKS * TICK_S
        )
        overdue = step.lands_in_s < -STAGGER.overdue_s * body.time_scale
        committed = self.swings[step.side] and step.lands_in_s < committed_s and not overdue
        committed = committed or (self.around.is_cut_short and not overdue)
        calm = step.miss_m < _CALM_MISS_M * body.scale
        every = _CALM_REPLANNING_TICKS if calm else _REPLANNING_TICKS
        return self.planned_ticks >= every and not committed and not all(self.swings)

    def _plan(
        self, body: Physique, now: LegSituation, goal: Goal, felt: Startle, soles_m: list[complex]
    ) -> None:
        com, gait = now.com, goal.gait
        self.drive = 1.0
        if speed_m_s := abs(gait.velocity_m_s):
            onward_m_s = plane.dot(com.velocity_m_s, gait.velocity_m_s) / speed_m_s
            self.drive = (onward_m_s + STAGGER.urge_m_s * body.speed_scale) / speed_m_s
            self.drive = min(max(self.drive, 0), now.cue.drive)
            if self.manner.turns_first:
                self.drive *= max(plane.dot(self.facing, gait.facing), 0)
        velocity_m_s = self.drive * gait.velocity_m_s
        self.upset_m = (com.velocity_m_s - velocity_m_s) / com.rate
        self.upset_m = self.reeling_m = self.upset_m + felt.alertness * felt.to_come_m
        if velocity_m_s:
            lagging = -com.rate * plane.dot(self.upset_m, velocity_m_s) / abs(velocity_m_s) ** 2
            self.reeling_m += min(max(lagging, 0), 1) * velocity_m_s / com.rate
        gait = gait._replace(velocity_m_s=velocity_m_s, flight_s=self.drive * gait.flight_s)
        feet = [
            PlannedFoot(sole_m, foot.facing, swing.velocity_m_s, swing.stuck_s)
            if swing
            else PlannedFoot(sole_m, foot.facing, None)
            for sole_m, foot, swing in zip(soles_m, now.feet, self.swings, strict=True)
        ]
        pendulum = com.at_m + com.leaning_m, com.velocity_m_s, com.rate
        rising_m_s = (now.dynamics.state.com_m_s - now.feet[self.stance].ground_m_s).item(2)
        balance = Balance(
            *pendulum, self.facing, feet, self.stood_s, self.last_side, felt, rising_m_s
        )
        before = self.landings[0] if self.landings and any(self.swings) else None
        costs = self.manner.costs
        costs = costs._replace(
            left_first=costs.left_first + now.cue.acting.lead,
            askew=costs.askew + goal.askew * (abs(self.reeling_m) < _STEADY_M * body.scale),
        )
        first, second = footsteps_for(body, balance, gait, before and before.step, costs)
        if self.is_doomed is None:
            self.is_doomed = self.manner.gives_up and second.miss_m > _DOOMED_M * body.scale
            if self.is_doomed:
                self.manner = GOING_DOWN
                first, second = footsteps_for(body, balance, gait, None, self.manner.costs)
        self.planned_ticks = 0
        if now.sight and not self.around.brace:
            safe_m = self._safe_m(body, now, goal, first.landing_m)
            self.around, first = self.around.short_of_edge(
                body, first, safe_m, soles_m, stands=not any(self.swings)
            )
        self.landings = (
            self._landing(body, now, goal, first, before),
            self._landing(body, now, goal, second, None),
        )

    def _safe_m(self, body: Physique, now: LegSituation, goal: Goal, sole_m: complex) -> complex:
        return self.around.safe_m(body, now, self.stance, sole_m, goal.gait.velocity_m_s)

    def _landing(
        self, body: Physique, now: LegSituation, goal: Goal, step: Footstep, before: Landing | None
    ) -> Landing:
        """With the ground that is really there."""
        step = step._replace(com_m=step.com_m - now.com.leaning_m)
        facing, stance = step.facing * goal.feet_facing[step.side], now.feet[self.stance]
        sole_m = self._safe_m(body, now, goal, step.landing_m + goal.aim_m + self._overstep_m(body))
        height_m = stance._replace(ground_m=self.ground_m).height_at_m(sole_m)
        ground = Foothold(sole_m - body.middle_m * facing, height_m, stance.slope)
        if now.sight:
            ground = seen_foothold(now.sight, body, ground, facing, before and before.ground)
        return Landing(
            step, ground._replace(ankle_m=ground.ankle_m + body.middle_m * facing), facing
        )

    def _overstep_m(self, body: Physique) -> complex:
        return self.manner.overstep * plane.clamp(self.reeling_m, _FULL_OVERSTEP_M * body.scale)

    def _lift(self, body: Physique, now: LegSituation) -> None:
        first, second = (landing.step for landing in self.landings)
        if not any(self.swings) and first.lifts_in_s < TICK_S:
            self.swings[first.side] = Swing.begun(body, now, first.side, first.landing_m)
        if self.swings[first.side] and not self.swings[second.side]:
            stance, velocity_m_s = now.feet[second.side], now.com.velocity_m_s
            passed_m2_s = plane.dot(now.com.at_m - stance.ankle_m, velocity_m_s)
            left_behind = passed_m2_s > _LEFT_BEHIND_M * body.scale * abs(velocity_m_s)
            left_behind &= min(stance.heights_m) > PRIORITIES.bearing_m * body.scale
            if left_behind or 0 < first.flight_s >= first.lands_in_s:
                self.swings[second.side] = Swing.begun(body, now, second.side, second.landing_m)

    def _pressure_m(self, now: LegSituation) -> complex:
        planned_m, side = self.landings[0].step.pressure_m, self.last_side
        loaded = (self.stood_s + TICK_S) / STAGGER.loading_s
        if side is None or loaded >= 1 or not self.swings[1 - side]:
            return planned_m
        foot = now.feet[side]
        shares = [1 / (0.003 + each_m - min(foot.heights_m)) for each_m in foot.heights_m]
        pads = zip(shares, foot.pads_m, strict=True)
        touching_m = sum(share * complex(x, y) for share, (x, y, _) in pads) / sum(shares)
        return touching_m + loaded * (planned_m - touching_m)

    def _leg(
        self, body: Physique, now: LegSituation, side: int, other_m: complex, rise: Rise
    ) -> LegTarget:
        if not (swing := self.swings[side]):
            return self._bearing(body, now, side, rise)
        trailing = self.landings[0].step.side != side
        around = None if all(self.swings) else (other_m, cmath.rect(1, self.heading[0]))
        self.swings[side], target = swung(
            body, now, swing, self.landings[trailing], around=around, trailing=trailing
        )
        return target

    def _age(self, now: LegSituation) -> None:
        x, y, z = (now.feet[self.stance].ground_m_s * TICK_S).tolist()
        shift_m = complex(x, y)
        self.landings = tuple(
            Landing(
                step.after(TICK_S, shift_m),
                Foothold(ground.ankle_m + shift_m, ground.height_m + z, ground.slope),
                facing,
            )
            for step, ground, facing in self.landings
        )
        self.ground_m += z
        self.stood_s += TICK_S
        self.planned_ticks += 1
