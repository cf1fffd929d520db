"""A character that cannot stand for now, but has not fallen: hanging, dropping or weak-kneed."""

from __future__ import annotations

from typing import Self

import numpy as np

from ...dynamics.rigid_body import State
from ...maths import rotations as rot
from ...maths.rotations import UP, Array
from ...ragdoll import HUMAN_LEG_M
from ...scene.sensors import Senses, level_floor
from ...shot import PHYSICS_HZ, TICK_HZ
from ..common.base import Command, Ending, Muscular, Phase
from ..common.part import Part
from ..common.standing import (
    ENOUGH_TO_STAND,
    FALLEN_TILT_RAD,
    LIFTED_S,
    is_down,
    is_over_drop,
    tilt_rad,
)
from ..tracker.base import Tracker

_HANGING_TONE, _DROPPING_TONE, _LANDING_TONE = 0.2, 1.0, 2.0
"""The last is of the legs, which have little time to get under the body."""
_ARM_SHARE = 0.08
"""Loose, so that an arm that lets go does not snap back to the clip."""
_READYING_S = 0.05
_AHEAD_S = 0.15
"""The feet make for where the centre of mass will be this much later."""
_REACH_RAD, _APART_RAD = 0.4, 0.07
_WITH_THE_TRUNK = 0.4
"""The share of its tilt that the legs go along with, since swinging against it would add to it."""
_LANDING_RAD = {"thigh": 0.3, "shin": -0.25, "foot": -0.12}
"""Each part of a leg's pitch from the vertical, ready to land."""
_TUCKED_RAD = {"thigh": 1.3, "shin": -0.6, "foot": -0.1}
_STANDING_TILT_RAD = 0.6
_LEDGE_M = 0.3
_HIGHEST_LANDING_M = 3.5
"""Of the centre of mass over the ground. From higher, it does not try to land on its feet."""


class Adrift(Muscular):
    """Keeps playing the clip's pose, loosely. `tracker` is the one to go back to."""

    phase, is_disturbed = Phase.ADRIFT, True

    def __init__(self, tracker: Tracker, time_s: float) -> None:
        super().__init__(tracker.part)
        self.tracker, self._since_s = tracker, time_s
        self.clock = tracker.clock
        self._ready = 0.0
        """From 0 to 1, how far the legs are reaching for the ground."""

    def lengthened(self, part: Part) -> Self:
        twin = super().lengthened(part)
        twin.tracker = self.tracker.lengthened(part)
        return twin

    def act(self, time_s: float, state: State, senses: Senses) -> Command:
        part, model, cue = self.part, self.part.model, self.part.cue(time_s)
        clock = (self.clock or 0.0) + min(cue.strength.max(), 1) * TICK_HZ / PHYSICS_HZ
        self.clock = min(clock, part.reference.ticks - 1)
        self._ready += ((not senses.pinned) - self._ready) / (_READYING_S * PHYSICS_HZ)
        own = model.local_rotations(part.reference.at(self.clock).rotations)
        pose = part.muscles.angles_rad(own)
        if model.feet:
            pose[model.in_leg] += (
                self._ready * (self._landing_pose(state, senses) - pose)[model.in_leg]
            )
        tone = _HANGING_TONE + self._ready * (_DROPPING_TONE - _HANGING_TONE)
        tones = tone * cue.stiffness * part.muscles.yielding(senses.pinned) ** 2
        tones[model.in_arm] *= _ARM_SHARE
        tones[model.in_leg] *= 1 + self._ready * (_LANDING_TONE - 1)
        tones[~(model.in_leg | model.in_arm)] /= tone  # the trunk and head stay firm
        return self._drive(state, part.muscles.toward(state, pose), self._gains(tones))

    def ending(self, time_s: float, state: State, senses: Senses) -> Ending | None:
        part, model, clock = self.part, self.part.model, self.clock or 0.0
        standing_on = [touch for touch in senses.touches if touch.supports]
        if (
            standing_on
            and not senses.pinned
            and is_over_drop(part, state, senses, min(each.point_m[2] for each in standing_on))
        ):
            standing_on = [touch for touch in standing_on if touch.body not in model.paws]
        tilted_rad = tilt_rad(part, int(clock), state)
        if not standing_on:
            dropping = not senses.pinned and state.com_m_s[2] < 0
            ground = senses.ground or level_floor
            below = ground(state.com_m[None], _HIGHEST_LANDING_M * model.size)
            hopeless = tilted_rad > FALLEN_TILT_RAD or below.heights_m[0] == -np.inf
            return Ending.FELL if dropping and hopeless else None
        height_m = state.com_m[2] - min(touch.point_m[2] for touch in standing_on)
        on_feet = all(touch.body in model.paws for touch in standing_on)
        if not on_feet or is_down(part, clock, state, height_m):
            held_up = senses.pinned and tilted_rad < FALLEN_TILT_RAD
            return None if held_up else Ending.FELL
        weak, early = part.cue(time_s).legs < ENOUGH_TO_STAND, time_s - self._since_s < LIFTED_S
        return None if weak or early or tilted_rad > _STANDING_TILT_RAD else Ending.LANDED

    def _landing_pose(self, state: State, senses: Senses) -> Array:
        model, rotations = self.part.model, state.rotations.copy()
        beside_m = model.centre_m(state, 0) - state.com_m - _AHEAD_S * state.com_m_s
        up = UP + rot.capped(beside_m * (1 - UP) / (HUMAN_LEG_M * model.size), _REACH_RAD)
        up_in_pelvis = self.part.reference.at(self.clock or 0.0).rotations[0, 2]
        up += _WITH_THE_TRUNK * (rotations[0] @ up_in_pelvis - UP)
        upright = rot.frame(up, rotations[0, :, 0] + (1e-6, 0, 0))
        hooked = self._over_a_ledge(state, senses)
        for name, pitch_rad in _LANDING_RAD.items():
            apart_rad = _APART_RAD * (name != "foot")
            turns = np.array([(pitch_rad, apart_rad, 0), (pitch_rad, -apart_rad, 0)])
            turns[hooked, 0] = _TUCKED_RAD[name]
            rotations[model.spec.pair(name)] = upright @ rot.from_vector(turns)
        return self.part.muscles.angles_rad(model.local_rotations(rotations))

    def _over_a_ledge(self, state: State, senses: Senses) -> Array:
        """Whether each foot has yet to clear what the body has already left."""
        model = self.part.model
        if senses.ground is None:
            return np.zeros(2, bool)
        ankles_m = model.origins_m(state.rotations, state.com_m)[model.feet]
        under = senses.ground(np.vstack([ankles_m, state.com_m]), _HIGHEST_LANDING_M * model.size)
        return under.heights_m[:2] > under.heights_m[2] + _LEDGE_M * model.size
