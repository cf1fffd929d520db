"""The controller that follows a joint policy. It has no other sense of balance."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...dynamics.muscles import Errors, Gains
from ...dynamics.rigid_body import Dynamics, State
from ...maths import rotations as rot
from ...maths.rotations import Array
from ...policy import Layer
from ...policy_spaces import MOST_JOINT_ACTION
from ...scene.sensors import Probe, Senses, level_floor
from ...shot import PHYSICS_HZ, TICK_HZ
from ..behaviours.registry import cue_at
from ..common.base import Command, Controller, Ending, Muscular
from ..common.part import Part
from ..common.standing import LEAST_TO_STAND, is_down
from ..learned.steering import course_of
from ..terrain.ground_frame import Carriage
from ..tracker.biped import BipedTracker
from ..tracker.terrain_adaptation import Terrain
from .leash import Placings
from .observation import Observer
from .servos import PERIOD_S, PERIOD_STEPS, STEPS_PER_TICK

_HABIT_S = 8.0
"""Longer than a single move, whose lead or lag is over before it could be made up for."""


def evaluate(layers: Sequence[Layer], observations: Array) -> Array:
    for layer in layers[:-1]:
        sums = observations @ layer.weights + layer.biases
        observations = np.maximum(sums, 0) + np.expm1(np.minimum(sums, 0))  # ELU
    actions = observations @ layers[-1].weights + layers[-1].biases
    return np.clip(actions, -MOST_JOINT_ACTION, MOST_JOINT_ACTION)


class JointPerformer(Muscular):
    clock: float

    def __init__(self, part: Part, layers: Sequence[Layer], terrain: Terrain) -> None:
        super().__init__(part)
        self._layers, self.clock, frame = layers, 0.0, terrain.frame
        self._placing = self._goal = Placings(np.array([frame.heading_rad]), frame.origin_m[None])
        self._course, self._point = part.prepared(course_of), 0
        self._habit_m = np.zeros((1, 3))
        """Where the body has lately kept from its clip, which is laid as far the other way."""
        self._action = np.zeros((1, len(layers[-1].biases)))
        self._first_step, self._targets_rad = -PERIOD_STEPS, np.empty(0)

    def act(self, time_s: float, state: State, senses: Senses) -> Command:
        part, step = self.part, round(time_s * PHYSICS_HZ)
        cue = cue_at(part, time_s, senses.pushes)
        self.clock = time_s * TICK_HZ
        if step >= self._first_step + PERIOD_STEPS:
            self._decide(step, state, senses, cue.balance)
        targets_rad = self._targets_rad[step - self._first_step]
        return Command(self._torques_nm(state, targets_rad, cue.stiffness))

    def ending(self, time_s: float, state: State, senses: Senses) -> Ending | None:
        height_m = state.com_m[2] - self._placing.origins_m[0, 2]
        has_fallen = is_down(self.part, time_s * TICK_HZ, state, height_m)
        is_weak = cue_at(self.part, time_s, senses.pushes).legs < LEAST_TO_STAND
        return Ending.FELL if has_fallen or is_weak else None

    def risen(self, time_s: float, state: State, senses: Senses) -> Controller | None:
        """The tracker takes over, as only it can step back into the clip."""
        tracker = BipedTracker(self.part, Terrain(self._frame), 0.0)
        return tracker.landed(self.clock, time_s, Terrain(self._frame)).risen(time_s, state, senses)

    @property
    def _frame(self) -> Carriage:
        return Carriage(self._placing.turns[0], self._placing.origins_m[0])

    def _torques_nm(self, state: State, targets_rad: Array, tone: Array) -> Array:
        """Of the servos, at this share of their gains."""
        part, spins, step_s = self.part, state.spins_rad_s, 1 / PHYSICS_HZ
        servos = part.prepared(Observer).clip.servos
        off_rad = servos.pull_rad(state.rotations, targets_rad)
        joints = rot.rotate(state.rotations[1:], off_rad), -part.model.across_joints @ spins
        # A muscle's step is wholly implicit, which damps it and gives it an armature of its own.
        damping = tone * (servos.damping_nms_rad - step_s * servos.stiffness_nm_rad)
        damping += np.maximum(1 - tone, 0) * part.friction_nms_rad
        gains = Gains(tone * servos.stiffness_nm_rad, damping)
        pull = part.muscles.pull(state, Errors(0 * spins, -spins, *joints), gains, step_s)
        spare_kg_m2 = tone * (step_s * servos.damping_nms_rad - servos.armature_kg_m2(step_s))
        pull = pull._replace(yielding_kg_m2=pull.yielding_kg_m2 - spare_kg_m2)
        return self._actuator.torques_nm(Dynamics(part.model, state), pull)

    def _decide(self, step: int, state: State, senses: Senses, balance: float) -> None:
        observer, ticks = self.part.prepared(Observer), np.array([step // STEPS_PER_TICK])
        states = State(*(values[None] for values in state))
        self._follow(ticks, states, senses.ground or level_floor)
        before, seen = self._action, observer(ticks, self._placing.to_local(states), self._action)
        self._first_step, self._action = step, balance * evaluate(self._layers, seen)
        self._targets_rad = observer.clip.targets_rad(ticks, before, self._action)[0]

    def _follow(self, ticks: Array, states: State, ground: Probe) -> None:
        """Keeps the clip on its leash, and on the ground under the body, if that is near."""
        clip, size = self.part.prepared(Observer).clip.state_on(ticks), self.part.model.size
        if self._course:
            tick, at_m = int(ticks[0]), complex(*states.com_m[0, :2])
            heading_rad, self._point = self._course.goal(tick, tick, at_m, self._point)
            self._goal = self._goal._replace(headings_rad=np.array([heading_rad]))
        goal = self._goal._replace(origins_m=self._goal.origins_m - self._habit_m)
        placing = self._placing.following(states, clip, goal, size, steered=bool(self._course))
        off_m = states.com_m - placing.to_world_m(clip.com_m)
        self._habit_m = self._habit_m + (off_m - self._habit_m) * PERIOD_S / _HABIT_S
        level_m = placing.origins_m[0, 2]
        rise_m = ground(states.com_m, states.com_m[0, 2] - level_m + 0.2 * size).heights_m - level_m
        if np.isfinite(rise_m[0]):
            placing.origins_m[:, 2] += np.clip(rise_m, -0.02 * size, 0.02 * size)
        self._placing = placing
