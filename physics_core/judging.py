"""How good a stretch of a run is, for final effort to choose by."""

from __future__ import annotations

import numpy as np

from . import rotations as rot
from .rollout import Moment, Stage, stacked
from .rotations import Array
from .shot import ASSIST_LEVER_M, GRAVITY_M_S2, TICK_HZ

FALLEN = 25.0
"""The fault of a tick spent fallen."""
_POSE_M, _STAGGER_POSE_M = 0.06, 0.16
_HEIGHT_M = 0.12
_PATH_M = 0.25
_ASSIST = 0.15
_SHAKE_M_S2 = 30.0


def faults(stage: Stage, moments: list[Moment], hit: bool) -> Array:
    """Per moment, a sum of squares that reaches 1 where an animator would begin to object.

    It counts pose, height, straying, assist and shake. After a hit the character is free to
    stray and to run ahead of the clip, so it is compared with the part that it is playing.
    """
    model, reference, size = stage.model, stage.reference, stage.model.size
    states = stacked(moments)
    ticks = [int(moment.controller.clock) if hit else moment.tick for moment in moments]
    joints = model.origins_m(states.rotations, states.com_m) / size
    apart = joints - model.origins_m(reference.rotations[ticks], reference.com[ticks, 0]) / size
    pose_m = rot.length(apart - apart[:, :1]).mean(axis=1)
    total = (pose_m / (_STAGGER_POSE_M if hit else _POSE_M)) ** 2
    total += (apart[:, 0, 2] / _HEIGHT_M) ** 2
    if not hit:
        total += (rot.length(apart[:, 0, :2]) / _PATH_M) ** 2
    assist = rot.length(np.array([moment.assist for moment in moments])) / (1, ASSIST_LEVER_M)
    total += rot.length(assist / (model.mass_kg * GRAVITY_M_S2 * _ASSIST)) ** 2 / 2
    if len(moments) > 4:
        shaking = joints if hit else apart
        shake = (shaking[4:] - 2 * shaking[2:-2] + shaking[:-4]) * (TICK_HZ / 2) ** 2
        total[2:-2] += np.log1p(rot.dot(shake, shake).mean(axis=1) / _SHAKE_M_S2**2) / 2
    fallen = np.array([moment.fallen for moment in moments])
    return np.where(fallen, FALLEN, np.minimum(total, 0.8 * FALLEN))
