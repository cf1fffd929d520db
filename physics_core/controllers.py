"""What a controller is, and the two that do not balance."""

from __future__ import annotations

import copy
import math
from typing import NamedTuple, Protocol, Self

import numpy as np

from . import rotations as rot
from .dynamics import Dynamics, Model, State
from .muscles import Actuator, Errors, Gains, Muscles
from .reference import Reference
from .rotations import UP, Array
from .shot import GRAVITY_M_S2, TICK_HZ, MuscleStyle
from .world import PHYSICS_HZ

_JOINT_FRICTION_S = 9.0
"""A limp joint's damping over the inertia it moves [1/s]."""
_GOING_LIMP_S = 0.35


class Command(NamedTuple):
    """What to apply until the controller is asked again."""

    torques_nm: Array
    """On each joint's child, in world axes, shape (joints, 3)."""
    steps: int = 1
    """How many physics steps to hold it: one, or a whole tick's."""
    assist: Array | None = None
    """Force [N] and torque [N·m] on the pelvis's centre, shape (2, 3)."""
    toes_nm: tuple[float, ...] = (0.0, 0.0)
    """How hard each foot's toes resist being bent."""


class Controller(Protocol):
    @property
    def clock(self) -> float:
        """The tick of the reference that it is following."""

    @property
    def overwhelmed(self) -> bool:
        """Whether it has given up: struggling against a hopeless hit would only look wild."""

    def act(self, time_s: float, state: State) -> Command: ...

    def fork(self) -> Self:
        """A copy that goes on independently, for rewinding."""


class _Muscular:
    """Drives the muscles alone, once a physics step."""

    def __init__(self, model: Model) -> None:
        self.clock, self.overwhelmed = 0.0, False
        self._model = model
        self._muscles = Muscles(model)
        self._actuator = Actuator(model)

    def fork(self) -> Self:
        twin = copy.copy(self)
        twin._actuator = copy.copy(self._actuator)
        return twin

    def _drive(self, state: State, target: State, gains: Gains, feed_forward_nm: Array) -> Command:
        errors = Errors.between(self._model, state, target)
        pull = self._muscles.pull(state, errors, gains, 1 / PHYSICS_HZ)
        dynamics = Dynamics(self._model, state)
        return Command(self._actuator.torques_nm(dynamics, pull, feed_forward_nm))


class Passive(_Muscular):
    """A limp body. Given a style, it starts with that tone in its present pose and lets go."""

    def __init__(
        self, model: Model, state: State, time_s: float = 0.0, style: MuscleStyle | None = None
    ) -> None:
        super().__init__(model)
        self._held = state._replace(spins_rad_s=0 * state.spins_rad_s)
        self._since_s = time_s
        self._inertias_kg_m2 = model.moved_inertias_kg_m2(state.rotations)
        self._tone = Gains.of(style or MuscleStyle(stiffness=0.0), self._inertias_kg_m2)

    def act(self, time_s: float, state: State) -> Command:
        self.clock = time_s * TICK_HZ
        left = 0.3 * math.exp((self._since_s - time_s) / _GOING_LIMP_S)
        gains = Gains(
            np.minimum(left * self._tone.stiffness_nm_rad, self._muscles.stiffest_nm_rad),
            left * self._tone.damping_nms_rad + _JOINT_FRICTION_S * self._inertias_kg_m2,
        )
        return self._drive(state, self._held, gains, np.zeros((self._model.count - 1, 3)))


class PoseFollower(_Muscular):
    """PD muscles and the clip's own torques. It has no sense of balance, so it can topple."""

    def __init__(self, model: Model, reference: Reference, style: MuscleStyle) -> None:
        super().__init__(model)
        self._reference, self._style = reference, style
        self._free_kg_m2 = model.moved_inertias_kg_m2(reference.rotations[0])
        self._carries_foot = model.subtree[1:, model.feet]

    def act(self, time_s: float, state: State) -> Command:
        model, reference = self._model, self._reference
        self.clock = time_s * TICK_HZ
        tick, target = int(self.clock), reference.at(self.clock)
        # The joints of a planted leg move the body, not the foot.
        standing_kg_m2 = model.mass_kg * (0.25 * model.size) ** 2
        inertias = self._free_kg_m2 + standing_kg_m2 * (
            self._carries_foot @ reference.planted[tick]
        )
        if self._style.stiffness > 0:
            inertias = np.minimum(inertias, self._muscles.stiffest_nm_rad / self._style.stiffness)

        support_n = model.mass_kg * (target.com[2] + GRAVITY_M_S2 * UP)
        feed_forward = Dynamics(model, target.state).joint_torques_nm(
            np.concatenate([target.com[2], target.turning.ravel()]),
            model.ball_bodies,
            np.pad(reference.support_m[tick], ((0, 0), (0, 1))),
            reference.loading.shares[tick][:, None] * support_n,
        )
        carried = state.rotations[1:] @ rot.inverse(target.rotations[1:])
        gains = Gains.of(self._style, inertias)
        command = self._drive(state, target.state, gains, rot.rotate(carried, feed_forward))
        on_forefoot = reference.loading.shares[tick, model.pads[:, 2:]].sum(axis=1)
        return command._replace(toes_nm=tuple(0.5 * model.toes_m * on_forefoot * support_n[2]))
