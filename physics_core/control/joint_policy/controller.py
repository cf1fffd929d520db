"""The controller that follows a joint policy. It has no other sense of balance."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...dynamics.muscles import Errors, Gains
from ...dynamics.rigid_body import State
from ...maths import rotations as rot
from ...maths.rotations import UP, Array
from ...policy import Layer
from ...policy_spaces import MOST_JOINT_ACTION
from ...scene.sensors import Senses, level_floor
from ...shot import PHYSICS_HZ, TICK_HZ
from ..behaviours.registry import cue_at
from ..common.base import Command, Controller, Ending, Muscular
from ..common.part import Part
from ..common.standing import LEAST_TO_STAND, is_down
from ..terrain.ground_frame import Carriage
from ..tracker.biped import BipedTracker
from ..tracker.terrain_adaptation import Terrain
from .observation import Observer
from .servos import PERIOD_STEPS, STEPS_PER_TICK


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
        self._layers, self._frame, self.clock = layers, terrain.frame, 0.0
        self._action = np.zeros((1, len(layers[-1].biases)))
        self._first_step, self._targets_rad = -PERIOD_STEPS, np.empty(0)

    def act(self, time_s: float, state: State, senses: Senses) -> Command:
        part, step = self.part, round(time_s * PHYSICS_HZ)
        cue = cue_at(part, time_s, senses.pushes)
        self.clock, servos = time_s * TICK_HZ, part.prepared(Observer).clip.servos
        if step >= self._first_step + PERIOD_STEPS:
            self._decide(step, state, senses, cue.balance)
        off_rad = self._targets_rad[step - self._first_step] - servos.angles_rad(state.rotations)
        spins = state.spins_rad_s
        joints = rot.rotate(state.rotations[1:], off_rad), -part.model.across_joints @ spins
        stiffness = servos.stiffness_nm_rad * cue.stiffness
        # A muscle's implicit step damps it too.
        damping = servos.damping_nms_rad * cue.stiffness - stiffness / PHYSICS_HZ
        damping = damping + np.maximum(1 - cue.stiffness, 0) * part.friction_nms_rad
        return self._drive(state, Errors(0 * spins, -spins, *joints), Gains(stiffness, damping))

    def ending(self, time_s: float, state: State, senses: Senses) -> Ending | None:
        height_m = self._frame.to_local(state).com_m[2]
        has_fallen = is_down(self.part, time_s * TICK_HZ, state, height_m)
        is_weak = cue_at(self.part, time_s, senses.pushes).legs < LEAST_TO_STAND
        return Ending.FELL if has_fallen or is_weak else None

    def risen(self, time_s: float, state: State, senses: Senses) -> Controller | None:
        """The tracker takes over, as only it can step back into the clip."""
        tracker = BipedTracker(self.part, Terrain(self._frame), 0.0)
        return tracker.landed(self.clock, time_s, Terrain(self._frame)).risen(time_s, state, senses)

    def in_clips_frame(self, state: State) -> State:
        return self._frame.to_local(state)

    def _decide(self, step: int, state: State, senses: Senses, balance: float) -> None:
        observer, ticks = self.part.prepared(Observer), np.array([step // STEPS_PER_TICK])
        self._frame = self._following(ticks, state, senses)
        states = State(*(values[None] for values in self._frame.to_local(state)))
        before, seen = self._action, observer(ticks, states, self._action)
        self._first_step, self._action = step, balance * evaluate(self._layers, seen)
        self._targets_rad = observer.clip.targets_rad(ticks, before, self._action)[0]

    def _following(self, ticks: Array, state: State, senses: Senses) -> Carriage:
        """The clip's frame: dragged along, and on the ground under the body, if that is near."""
        frame, size = self._frame, self.part.model.size
        com_m = frame.to_local(state).com_m
        shift_m = self.part.prepared(Observer).dragged_m(ticks, com_m[None])[0]
        ground = frame.probing(senses.ground or level_floor)
        if np.isfinite(height_m := ground(com_m[None], com_m[2] + 0.2 * size).heights_m[0]):
            shift_m = shift_m + UP * np.clip(height_m, -0.02 * size, 0.02 * size)
        return frame._replace(origin_m=frame.origin_m + frame.world_from_local @ shift_m)
