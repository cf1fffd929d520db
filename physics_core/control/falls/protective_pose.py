"""The pose of someone who is falling: hands toward the ground, head away from it, knees bent."""

from __future__ import annotations

import numpy as np

from ...dynamics.rigid_body import Model, State
from ...maths import rotations as rot
from ...maths.rotations import UP, Array
from ..common.part import Part

_TONES = {"spine": 0.5, "chest": 0.6, "head": 3.0, "upper_arm": 1.3, "forearm": 2.5, "hand": 1.0}
_LEG_TONE = 0.2
_RIGHTING_RAD = {"spine": 0.22, "chest": 0.22, "head": 0.6}
_BENT_RAD = {"spine": -0.1, "chest": -0.05, "forearm": 0.5, "thigh": 0.35, "shin": -0.75}
_SITTING_RAD = {"spine": -0.15, "thigh": 0.55, "shin": -0.3, "forearm": 0.2}
"""Added in a fall backward, which is taken on the seat."""
_COVERED_RAD = {"spine": -0.3, "chest": -0.2, "head": -0.35, "upper_arm": 1.75, "forearm": 2.0}
_COVERED_RAD |= {"thigh": 0.9, "shin": -1.3}
"""Curled up with the forearms around the head, for a fall that goes on after it has landed."""
_SPRAWLED_RAD = {"thigh": 0.15, "shin": -0.3, "foot": -0.4, "upper_arm": 0.3, "forearm": 0.5}
_REACH_AHEAD, _REACH_WIDE = 0.55, 0.3


def sprawl_pose(part: Part) -> Array:
    """Laid out long, which a body that has stopped falling sinks toward."""
    turns = np.outer(_per_joint(part.model, _SPRAWLED_RAD), rot.IDENTITY[0])
    return _angles_rad(part, turns)


def guard_tones(model: Model) -> Array:
    return _per_joint(model, _TONES, _LEG_TONE)


def guard_pose(part: Part, state: State, way: Array, covering: float) -> Array:
    """The joints' angles for a fall in the level direction `way`."""
    model, chest = part.model, part.model.spec.index("chest")
    backward = max(-(way @ state.rotations[0, :, 1]), state.rotations[0, 2, 1], 0)
    ups = rot.unit(UP - 0.6 * way) @ state.rotations[model.parents]
    turns = rot.capped(1.5 * rot.cross(UP, ups), 1.0) * _per_joint(model, _RIGHTING_RAD)[:, None]
    turns[:, 0] += _per_joint(model, _BENT_RAD) + backward * _per_joint(model, _SITTING_RAD)

    down = (_REACH_AHEAD * way - UP) @ state.rotations[chest]
    for arm, outward in zip(model.spec.pair("upper_arm"), (-1, 1), strict=True):
        # The arm on the high side reaches across the front of the chest.
        across = max(-outward * down[0], 0)
        aim = down + np.array([outward * _REACH_WIDE, 1.2 * across, 0])
        # An arm cannot reach far behind the back, so there it goes down by the side instead.
        behind = min(max(0.3 - 1.5 * down[1], 0), 1) * (1 - abs(down[0]))
        aim += behind * (np.array([0.5 * outward, -0.5, -0.8]) - aim)
        turns[arm - 1] = rot.to_vector(rot.between(-UP, aim))
    turns *= 1 - covering
    turns[:, 0] += covering * _per_joint(model, _COVERED_RAD)
    return _angles_rad(part, turns)


def _angles_rad(part: Part, turns_rad: Array) -> Array:
    """A body with no human role is left in the middle of its range."""
    return part.muscles.angles_rad(rot.from_vector(turns_rad)) * part.model.human[1:, None]


def _per_joint(model: Model, values: dict[str, float], otherwise: float = 0.0) -> Array:
    return np.array([values.get(part, otherwise) for part in model.parts[1:]])
