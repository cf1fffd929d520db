"""The poses of a fall: hands toward the landing and knees bent; curled up; and laid out."""

from __future__ import annotations

import numpy as np

from ...dynamics.rigid_body import Model, State
from ...maths import rotations as rot
from ...maths.rotations import UP, Array
from ..common.part import Part
from .landing import Landing

# Pitches of the joints [rad]. The two legs differ, as they do in any real fall.
_ON_THE_FRONT = {"spine": -0.05, "head": 0.1, "forearm": 0.6, "hand": 0.0, "foot": -0.3}
_ON_THE_FRONT |= {"thigh": 0.45, "shin": -0.8, "leading thigh": 1.0, "leading shin": -1.4}
_ON_THE_BACK = {"spine": -0.55, "chest": -0.43, "head": -0.3, "forearm": 0.5, "foot": -0.1}
_ON_THE_BACK |= {"thigh": 0.3, "shin": -0.8, "leading thigh": 1.0, "leading shin": -1.5}
_COVERED = {"spine": -0.3, "chest": -0.2, "head": -0.35, "upper_arm": 1.75, "forearm": 2.0}
_COVERED |= {"thigh": 0.7, "shin": -1.0, "leading thigh": 1.0, "leading shin": -1.5}
_SPRAWLED = {"thigh": 0.1, "shin": -0.2, "foot": -0.4, "upper_arm": 0.3, "forearm": 0.5}
_SPRAWLED |= {"leading thigh": 0.3, "leading shin": -0.6}
_KNEELING = {"spine": -0.1, "chest": -0.1, "head": -0.4, "upper_arm": 0.15, "forearm": 0.4}
_KNEELING |= {"thigh": 0.9, "shin": -2.3, "foot": -0.2}
_LEGS_APART_RAD, _ARMS_SPRAWLED_RAD = 0.17, 0.7
_RIGHTING_RAD = {"spine": 0.25, "chest": 0.25, "head": 0.5}
"""The most that each bends away from the surface."""
_TURNING_RAD = {"spine": 0.25, "chest": 0.35}
"""In a fall to the side, the chest turns to face the surface, so that both hands can reach it."""
_REACH_AHEAD, _REACH_FRONT, _REACH_WIDE, _REACH_ACROSS = 0.8, 0.3, 0.4, 1.2

_BEHIND = (0.5, -0.8, -0.6)
"""Outward, forward and up from the chest: as far behind the back as an arm reaches."""


class Poses:
    """One character's, as `Muscles.angles_rad` has them. Those of two rows are by leading side."""

    def __init__(self, part: Part) -> None:
        self._model, self._muscles, model = part.model, part.muscles, part.model
        self._front, self._back, covered, sprawled = (
            np.array([_turns_rad(model, pitches, side) for side in "LR"])
            for pitches in (_ON_THE_FRONT, _ON_THE_BACK, _COVERED, _SPRAWLED)
        )
        self._arms = model.spec.pair("upper_arm")
        for arm, leftward in zip(self._arms, (1, -1), strict=False):
            sprawled[:, arm - 1, 1] = leftward * _ARMS_SPRAWLED_RAD
        self.covered = [self._angles_rad(each) for each in covered]
        """Curled up with the forearms around the head, for a fall that goes on after it lands."""
        self.sprawled = [self._angles_rad(each) for each in sprawled]
        """Laid out long, which a body that has stopped falling sinks toward."""
        self.kneeling = self._angles_rad(_turns_rad(model, _KNEELING, "L"))
        self._righting_rad = per_joint(model, _RIGHTING_RAD)[:, None]
        self._turning_rad = per_joint(model, _TURNING_RAD)

    def guarding(self, state: State, way: Array, landings: list[Landing], leading: int) -> Array:
        """For a fall in the level direction `way`, where the shoulders have these `landings`."""
        model, chest = self._model, state.rotations[self._model.parents[self._arms[0] - 1]]
        normal = rot.unit(landings[0].normal + landings[1].normal)
        right, front, _ = ((way - normal) @ chest).tolist()
        backward = min(max(0.4 - 1.2 * front, 0.0), 1.0)
        turns = self._front[leading] + backward * (self._back[leading] - self._front[leading])
        away = rot.unit(normal - 0.6 * way) @ state.rotations[model.parents]
        turns += rot.capped(1.5 * rot.cross(UP, away), 1.0) * self._righting_rad
        turns[:, 2] -= self._turning_rad * min(max(right, -1.0), 1.0) * (1 - backward)

        for arm, outward, landing in zip(self._arms, (-1, 1), landings, strict=True):
            along: Array = way - (way @ landing.normal) * landing.normal
            aim = ((_REACH_AHEAD + _REACH_FRONT * (1 - backward)) * along - landing.normal) @ chest
            # The arm on the high side reaches across the front of the chest.
            across = max(-outward * aim[0], 0)
            behind = min(max(0.3 - 1.5 * aim[1], 0), 1) * max(1 - across, 0)
            aim += outward * _REACH_WIDE, _REACH_ACROSS * across, 0
            aim += behind * (np.multiply(_BEHIND, (outward, 1, 1)) - aim)
            swing = np.array([aim[1], -aim[0], 0])
            turns[arm - 1] = rot.unit(swing) * np.arctan2(rot.length(swing), -aim[2])
        return self._angles_rad(turns)

    def _angles_rad(self, turns_rad: Array) -> Array:
        """A body with no human role is left in the middle of its range."""
        return self._muscles.angles_rad(rot.from_vector(turns_rad)) * self._model.human[1:, None]


def leading_side(model: Model, state: State) -> int:
    """That of the leg whose knee is further ahead of the pelvis."""
    if not model.feet:
        return 0
    left, right = state.rotations[model.thighs, :, 2] @ state.rotations[0, :, 1]
    return int(right < left)


def per_joint(model: Model, values: dict[str, float], otherwise: float = 0.0) -> Array:
    return np.array([values.get(part, otherwise) for part in model.parts[1:]])


def _turns_rad(model: Model, pitches_rad: dict[str, float], leading: str) -> Array:
    turns = np.zeros((model.count - 1, 3))
    for turn, name in zip(turns, model.spec.names[1:], strict=True):
        part, _, side = name.partition(".")
        turn[0] = pitches_rad.get(part, 0.0)
        if side == leading:
            turn[0] = pitches_rad.get(f"leading {part}", turn[0])
        if part == "thigh":
            turn[1] = _LEGS_APART_RAD if side == "L" else -_LEGS_APART_RAD
    return turns
