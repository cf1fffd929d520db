"""The learned controller: a policy makes the decisions that the tracker makes by rule."""

from __future__ import annotations

import math
from typing import NamedTuple, Self

import numpy as np

from ...dynamics.rigid_body import Dynamics, State
from ...maths.plane import clamp
from ...maths.rotations import Array
from ...policy_spaces import POLICY_HZ, Targets
from ...scene.sensors import Senses
from ...shot import TICK_HZ, TICK_S, ticks_in
from ..common import goal_offsets
from ..common.base import Command
from ..common.hit_reaction import Startle
from ..common.keyed_inputs import Cue
from ..common.part import Part
from ..tracker.biped import BipedTracker
from ..tracker.clip_steps import keep_time, lift_and_land
from ..tracker.situation import Intent, Situation
from ..tracker.terrain_adaptation import Terrain
from . import servos
from .network import evaluate
from .observation import PathError, observe
from .servos import Bend
from .steering import course_of

_LEASH_M = 0.1
"""A character that strays further than this drags its clip's path along."""
_OVER_IT_S = 2.5
"""This long after a push nothing is left of the flinch, so it need not be worked out."""
_GROUNDED = 0.95
"""A clip with a foot down for more of its time than this has no landings that need fine steps."""


def is_due(tick: int) -> bool:
    """Whether the policy acts on this tick: the first of each of its own periods."""
    return tick * POLICY_HZ // TICK_HZ != (tick - 1) * POLICY_HZ // TICK_HZ


class Aims(NamedTuple):
    """What one tick leaves for the next, beside the tracker's memory."""

    targets: Targets | None = None
    bend: Bend = Bend()
    path_m: complex = 0j
    """How far the clip's path has been dragged."""
    point: int = 0
    """The nearest of its course's."""
    heading_error_rad: float = 0.0


class Performer(BipedTracker):
    """The tracker, driven by a policy. With none in its shot, it holds the last action given."""

    def __init__(self, part: Part, terrain: Terrain, began_s: float) -> None:
        super().__init__(part, terrain, began_s)
        self.aims, self.course = Aims(), part.prepared(course_of)
        self._leash_m = _LEASH_M * part.model.size
        self._is_grounded = bool(part.reference.planted.any(axis=1).mean() > _GROUNDED)

    def landed(self, clock: float, time_s: float, terrain: Terrain) -> Self:
        twin = super().landed(clock, time_s, terrain)
        twin.aims = Aims(point=self.aims.point)
        return twin

    def situation(self, time_s: float, state: State, senses: Senses) -> Situation:
        """What it would sense if it acted now."""
        now = self._sense(time_s, *self._localised(state, senses))
        lift_and_land(now.gait, self.part.footfalls, now.feeling, time_s - self.memory.began_s)
        return now

    def observation(self, time_s: float, now: Situation) -> Array:
        astray_m = clamp(now.feeling.com_error_m - self.aims.path_m, self._leash_m)
        late_s = time_s - self.memory.began_s - now.gait.clock * TICK_S
        off = PathError(astray_m, late_s, self.aims.heading_error_rad)
        return observe(self.part, now, self.aims.bend, off)

    def take(self, action: Array) -> None:
        right = self.part.footfalls.right[self.memory.gait.tick]
        self.aims = self.aims._replace(targets=Targets.of(action, right, self.part.model.size))

    def act(self, time_s: float, state: State, senses: Senses) -> Command:
        command = super().act(time_s, state, senses)
        if self.course:
            self._steer(time_s, state)
        return command._replace(coarse=self._is_grounded)

    def _must_stagger(self, now: Situation) -> bool:
        """Never: its steps are the policy's."""
        return False

    def _meets_scenery(self, time_s: float, now: Situation, senses: Senses) -> bool:
        return False

    def _startle(self, time_s: float, senses: Senses, dynamics: Dynamics, cue: Cue) -> Startle:
        """It flinches as the tracker does, but knows a push only by what that does to its body."""
        ends_s = [push.start_s + push.duration_s for push in senses.pushes]
        if all(time_s > end_s + _OVER_IT_S for end_s in ends_s):
            return Startle(hit=bool(ends_s))
        felt = super()._startle(time_s, senses, dynamics, cue)
        return felt._replace(alertness=1.0, to_come_m=0j)

    def _decide(self, time_s: float, now: Situation) -> Intent:
        part, gait, feeling, policy = self.part, now.gait, now.feeling, self.part.shot.policy
        played_s = time_s - self.memory.began_s
        keep_time(gait, part.footfalls, played_s)
        lift_and_land(gait, part.footfalls, feeling, played_s)
        if policy and (self.aims.targets is None or is_due(ticks_in(time_s))):
            action = evaluate(policy.layers, self.observation(time_s, now))
            self.take(action if now.cue.balance == 1 else action * now.cue.balance)
        targets, bend, path_m, point, heading_error_rad = self.aims
        assert targets is not None
        servos.hasten(gait, targets.haste)
        servos.move_feet(gait, part.footfalls, feeling, targets)
        bend = bend.next(targets, gait.feet, self.course is not None)
        if not gait.back_to_path:
            astray_m = feeling.com_error_m
            path_m = astray_m - clamp(astray_m - path_m, self._leash_m)
        self.aims = Aims(targets, bend, path_m, point, heading_error_rad)

        lean = now.nudge[:, goal_offsets.LEAN_RAD] * bool(part.shot.muscles.sway)
        angles = [*bend.pitch, *bend.roll, *bend.twist, *bend.arms_out, *bend.feet_rad]
        target = part.posture.bent(now.target, lean, angles)
        reach = self._reach(now, 0.0)
        pressure_m = servos.pressure_m(gait, part.footfalls, feeling, targets.centre_m)
        rise = np.array([own + needed for own, needed in zip(bend.rise, reach.rise, strict=True)])
        return Intent(target, pressure_m, rise, reach)

    def _steer(self, time_s: float, state: State) -> None:
        """Turns the clip's frame about the body, as fast as the policy has asked."""
        assert self.course is not None
        terrain, aims = self.memory.terrain, self.aims
        carriage = terrain.carriage.turned(state.com_m, aims.bend.turning_rad_s * TICK_S)
        self.memory = self.memory._replace(terrain=terrain._replace(carriage=carriage))
        at_m = complex(*state.com_m.tolist()[:2])
        goal_rad, point = self.course.goal(ticks_in(time_s), int(self.clock), at_m, aims.point)
        error_rad = math.remainder(goal_rad - carriage.heading_rad, math.tau)
        self.aims = aims._replace(point=point, heading_error_rad=error_rad)
