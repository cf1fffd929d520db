"""How far the toes must bend in a take to stay out of the ground."""

from __future__ import annotations

from contextlib import closing

import numpy as np

from ..dynamics.rigid_body import Model
from ..engine.survey import Survey
from ..maths import rotations as rot
from ..maths.rotations import UP, Array
from ..scene.prepared import PreparedScenery
from ..scene.sensors import Probe, level_floor
from ..skeleton import Clip

_HIGHEST_RAD = 1.4


def toe_lifts_rad(model: Model, clip: Clip, hinges_rad: Array, setting: PreparedScenery) -> Array:
    """Each toe's lift from its sole's plane, shape (samples, 2), for the engine's clip."""
    pads_m = model.ball_centres_m(clip.rotations, clip.positions_m)[:, model.pads[:, 2:]]
    feet, radius_m = clip.rotations[:, model.feet], model.ball_radii_m[model.pads[0, 2]]
    tips_m = pads_m.mean(axis=2) + model.toe_reach_m(clip.rotations)
    if setting.is_level:
        ground_m = _heights_m(level_floor, tips_m.reshape(-1, 3), model).reshape(-1, 2)
    else:
        with closing(Survey(setting)) as survey:
            rows = []
            for time_s, pair_m in zip(clip.times_s, tips_m, strict=True):
                survey.move(time_s)
                rows.append(_heights_m(survey.probe, pair_m, model))
        ground_m = np.array(rows)
    room_m = pads_m[..., 2].mean(axis=2) - radius_m - ground_m
    lowest_rad = -np.arcsin(np.clip(room_m / model.toes_m, -0.3, 1))
    pitch_rad = np.arctan2(feet[..., 2, 1], feet[..., 2, 2])
    bending = np.clip((rot.length(feet[..., 2, 1:]) - 0.5) * 4, 0, 1)  # not on its side
    bending *= np.clip(4 - 3 * room_m / model.toes_m, 0, 1)
    # A foot that has tipped past upright lies on its toes, however the engine has them.
    tipped = np.clip(-2 * (pitch_rad + _HIGHEST_RAD), 0, 1) + (pitch_rad > 2)
    lifts_rad = (1 - tipped) * (lowest_rad - pitch_rad) + tipped * hinges_rad
    return bending * np.clip(lifts_rad, 0, _HIGHEST_RAD)


def _heights_m(probe: Probe, tips_m: Array, model: Model) -> Array:
    found = probe(tips_m + 0.03 * model.size * UP, 0.2 * model.size)
    return np.maximum(found.heights_m, tips_m[:, 2] - model.size)
