"""A body that has lost its balance: it protects itself or goes limp, and comes to rest."""

from __future__ import annotations

import math

import numpy as np

from ...dynamics.rigid_body import State
from ...maths import rotations as rot
from ...maths.rotations import Array
from ...scene.sensors import Senses
from ...shot import PHYSICS_HZ
from ..common.base import Command, Ending, Muscular, Phase
from ..common.part import Part
from ..common.standing import ENOUGH_TO_STAND
from .protective_pose import guard_pose, guard_tones, sprawl_pose

_LAST_TONE = 0.3
"""What a body that goes limp starts with."""
_GOING_LIMP_S = 0.35
_BRACING_S = 0.06
_RELAXING_S = 0.15
_SPRAWLING_TONE, _SPRAWLING_S = 0.22, 1.1
_TUMBLING_M_S = 1.0
_COVERING_AFTER_S, _COVERING_S = 0.25, 0.25
_DRY_FRICTION_S2 = 2.0
"""A resting joint's friction over the inertia that it moves [rad/s²]."""
_SETTLING_AFTER_S, _SETTLING_S, _SETTLED = 1.0, 0.05, 10.0
"""Once the trunk has stopped, that friction grows, as joints take up their slack."""
_STILL_RAD_S = 0.35
_SHORTEST_REST_S = 0.1
_TRUNK = ("pelvis", "spine", "chest", "head")


class Falling(Muscular):
    phase = Phase.FALLING

    def __init__(
        self, part: Part, state: State, time_s: float, *, protecting: bool, tone: float = _LAST_TONE
    ) -> None:
        super().__init__(part)
        self._protecting = protecting = protecting and bool(part.model.feet)
        self._since_s = time_s
        self._pose = part.muscles.angles_rad(part.model.local_rotations(state.rotations))
        self._tones = guard_tones(part.model) if protecting else np.full(len(self._pose), tone)
        self._sprawl, self._way = sprawl_pose(part), np.zeros(3)
        self._sprawling = _SPRAWLING_TONE * np.where(part.model.in_leg, 1, 0.15)
        self._sprawling *= part.model.human[1:] * (tone > 0)
        self._landed_s = math.inf
        self._tumbled_s = time_s
        self._still_s = 0.0
        """How long it has lain still."""

    def act(self, time_s: float, state: State, senses: Senses) -> Command:
        part = self.part
        self._notice(time_s, state, senses)
        calm_s = time_s - self._tumbled_s
        pose, tone = self._pose_and_tone(time_s, state, calm_s)
        command = self._drive(state, part.muscles.toward(state, pose), self._gains(tone))
        if calm_s == 0:
            return command
        settled = min(max(calm_s - _SETTLING_AFTER_S, 0) / _SETTLING_S, _SETTLED)
        friction_nm = (1 + settled) * _DRY_FRICTION_S2 * part.inertias_kg_m2
        return command._replace(friction_nm=friction_nm)

    def ending(self, time_s: float, state: State, senses: Senses) -> Ending | None:
        """Only a character that tracks a clip can follow a get-up's."""
        shot, strong = self.part.shot, self.part.cue(time_s).legs >= ENOUGH_TO_STAND
        rested = self._still_s > max(shot.lie_s, _SHORTEST_REST_S)
        return Ending.RESTED if shot.kind.tracks and rested and strong else None

    def _pose_and_tone(self, time_s: float, state: State, calm_s: float) -> tuple[Array, Array]:
        part, since_s = self.part, time_s - self._since_s
        stiffness = part.cue(time_s).stiffness
        # Without this it could stay as it stopped: kneeling, sitting, or with a shin in the air.
        sprawl = self._sprawling * math.sin(math.pi * min(calm_s / _SPRAWLING_S, 1.0)) ** 2
        if not self._protecting:
            guard = self._tones * math.exp(-since_s / _GOING_LIMP_S)
        else:
            if calm_s == 0:
                covering = (time_s - self._landed_s - _COVERING_AFTER_S) / _COVERING_S
                self._pose = guard_pose(part, state, self._way, min(max(covering, 0.0), 1.0))
            guarding = 1 - (1 - _LAST_TONE) * math.exp(-since_s / _BRACING_S)
            guard = self._tones * guarding * math.exp(-calm_s / _RELAXING_S)
        tone = guard * stiffness + sprawl
        return self._pose + (sprawl / (tone + 1e-9))[:, None] * (self._sprawl - self._pose), tone

    def _notice(self, time_s: float, state: State, senses: Senses) -> None:
        model = self.part.model
        supports = [touch for touch in senses.touches if touch.supports]
        if any(model.parts[touch.body] in _TRUNK for touch in supports):
            self._landed_s = min(self._landed_s, time_s)
        velocity_m_s = state.com_m_s
        if senses.ground is not None:
            velocity_m_s = velocity_m_s - senses.ground(state.com_m[None], model.size)[2][0]
        # It may stop on its knees, or hang from something, without its trunk ever landing.
        going_down = time_s < min(self._landed_s, self._since_s + 0.8)
        if going_down or rot.length(velocity_m_s) > _TUMBLING_M_S * model.size**0.5:
            self._tumbled_s = time_s
            if self._protecting:
                self._way = _way_down(model.spec.index("chest"), state, velocity_m_s)
        quiet = np.abs(state.spins_rad_s).max() < _STILL_RAD_S and time_s > self._tumbled_s
        self._still_s = self._still_s + 1 / PHYSICS_HZ if quiet and not senses.pinned else 0.0


def _way_down(chest: int, state: State, velocity_m_s: Array) -> Array:
    """The level direction in which the chest is going over; shorter while that is unclear."""
    up = state.rotations[chest, :, 2]
    leaning = up + 0.2 * rot.cross(state.spins_rad_s[chest], up) + 0.25 * velocity_m_s
    return rot.capped(3 * leaning * (1, 1, 0), 1.0)
