"""From lying to hands and knees. The floor leaves no balance to keep, so muscles alone do it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...dynamics.muscles import Gains
from ...dynamics.rigid_body import State
from ...maths.signals import smoothstep, through
from ...scene.sensors import Senses
from ...shot import PHYSICS_HZ
from ..common.base import Command, Ending, Muscular, Phase
from ..common.part import Part
from . import key_poses


class FloorGains(NamedTuple):
    stiffness_per_rad: float = 3.0
    """Over the joint's torque cap."""
    damping_s: float = 0.07
    tensing_s: float = 0.3
    on_its_back: float = 0.45
    on_its_front: float = -0.55
    """The upward part of the trunk's forward axis."""
    settling_s: float = 0.05


FLOOR = FloorGains()
_FACE_DOWN, _LEAST_HIPS = -0.8, 0.3
"""On all fours, the pelvis faces so nearly down, and is so many leg lengths over the feet."""


class FloorWork(Muscular):
    phase = Phase.GATHERING

    def __init__(self, part: Part, state: State, near: int) -> None:
        super().__init__(part)
        self.near, keys = near, _route(part, state)
        lying = part.muscles.angles_rad(part.model.local_rotations(state.rotations))
        self._poses = np.array([lying, *(key_poses.fitted(part, key.pose, near) for key in keys)])
        self._times_s = np.cumsum([0.0, *(key.takes_s for key in keys)])
        self._played_s = 0.0

    def act(self, time_s: float, state: State, senses: Senses) -> Command:
        part, model, cue = self.part, self.part.model, self.part.cue(time_s)
        self._played_s += cue.rising_pace / PHYSICS_HZ / model.size**0.5
        pose = through(self._times_s, self._poses, np.array([self._played_s]))[0]
        tone = smoothstep(self._played_s / FLOOR.tensing_s) * np.minimum(cue.stiffness, 1)
        stiffness = np.minimum(
            FLOOR.stiffness_per_rad * model.max_torques_nm, part.muscles.stiffest_nm_rad
        )
        stiffness = stiffness * tone * model.human[1:]
        gains = Gains(stiffness, FLOOR.damping_s * stiffness + part.friction_nms_rad)
        return self._drive(state, part.muscles.toward(state, pose), gains)

    def ending(self, time_s: float, state: State, senses: Senses) -> Ending | None:
        if self._played_s < self._times_s[-1] + FLOOR.settling_s:
            return None
        model = self.part.model
        heights_m = model.offsets(state.rotations)[0][:, 2]
        raised = heights_m[0] - heights_m[model.shins].max() > _LEAST_HIPS * model.spec.leg_m
        return (
            Ending.ON_ALL_FOURS
            if raised and _facing_up(self.part, state) < _FACE_DOWN
            else Ending.ROLLED_AWAY
        )


def lower_side(part: Part, state: State) -> int:
    """0 if the trunk is tipped onto its left, and 1 if onto its right."""
    return int(state.rotations[[0, part.model.spec.index("chest")], 2, 0].sum() < 0)


def _facing_up(part: Part, state: State) -> float:
    return float(state.rotations[[0, part.model.spec.index("chest")], 2, 1].mean())


def _route(part: Part, state: State) -> tuple[key_poses.Key, ...]:
    if (facing_up := _facing_up(part, state)) > FLOOR.on_its_back:
        return key_poses.FROM_BACK
    return key_poses.FROM_SIDE if facing_up > FLOOR.on_its_front else key_poses.FROM_FRONT
