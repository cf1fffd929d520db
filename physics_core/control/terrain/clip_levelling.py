"""Takes out of a clip what it already does to follow the scenery, for the tracker to put back.

A walk that was animated up the stairs, or parented to a train, must not climb or travel twice.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...dynamics.rigid_body import Model
from ...engine.survey import Survey
from ...maths import rotations as rot
from ...maths import signals
from ...maths.rotations import UP, Array
from ...reference.foot_planting import Legs
from ...shot import Shot
from ...skeleton import Clip
from .foothold_search import level_between_m

_ON_IT_M = 0.07
_SWING_M = 0.3
"""How far under a foot that is in the air at either end of the clip its ground is looked for."""
_STILL_M_S, _BODY_S = 0.35, 0.12
_RISE_M = 0.04
"""Less of a climb than this is left to the floor's drift."""


def levelled(shot: Shot, model: Model, survey: Survey) -> tuple[Shot, Array]:
    """And, on each sample, the heights taken out of the left foot, the right foot and the body."""
    none_m = np.zeros((len(shot.clip.times_s), 3))
    if not model.feet or shot.is_carried or not shot.kind.tracks:  # none puts it back
        return shot, none_m
    clip = _off_its_ride(shot.clip, model, survey)
    soles_m = _soles_m(clip, model)
    speeds = rot.length(signals.rate_of_change(clip.positions_m[:, model.feet], clip.rate_hz))
    still, floor_m = speeds < _STILL_M_S * model.size**0.5, soles_m[0, :, 2].min()
    if not still.any(axis=0).all():
        return replace(shot, clip=clip), none_m
    ground = np.stack(
        [_stood_on(soles_m[:, side], still[:, side], floor_m, survey) for side in range(2)], axis=1
    )
    climb_m = ground[..., 3] - ground[0, :, 3].min()
    # Only a clip whose own feet go up and down with the ground has a climb to take out.
    stood_m = soles_m[..., 2][still]
    if np.ptp(stood_m) - np.ptp(stood_m - climb_m[still]) > _RISE_M:
        climb_m = signals.smooth(climb_m, 0.05 * clip.rate_hz, keep_slope=False)
        body_m = signals.smooth(
            level_between_m(*climb_m.T), _BODY_S * clip.rate_hz, keep_slope=False
        )
        climb_m = np.c_[climb_m, body_m]
        return replace(shot, clip=_flattened(clip, model, climb_m, ground[..., :3])), climb_m
    return replace(shot, clip=clip), none_m


def _stood_on(sole_m: Array, still: Array, floor_m: float, survey: Survey) -> Array:
    """Per sample, the normal and the height of what one foot stands on, joined through its swings.

    Where no collider is just under it, that is the floor that the clip starts on.
    """
    last = len(still) - 1
    stands = [(start, end - 1, _ON_IT_M) for start, end in signals.spans(still)]
    if not still[0]:
        stands.insert(0, (0, 0, _SWING_M))
    if not still[-1]:
        stands.append((last, last, _SWING_M))
    samples, rows = [], []
    for start, end, depth_m in stands:
        under = survey.probe(sole_m[None, (start + end) // 2] + _ON_IT_M * UP, _ON_IT_M + depth_m)
        height_m = under.heights_m[0] if np.isfinite(under.heights_m[0]) else floor_m
        samples += [start, end]
        rows += [(*under.normals[0], height_m)] * 2
    columns = [np.interp(np.arange(last + 1), samples, each) for each in np.transpose(rows)]
    return np.transpose(columns)


def _soles_m(clip: Clip, model: Model) -> Array:
    """The ball of each foot, at the height of its lowest pad."""
    pads_m = model.ball_centres_m(clip.rotations, clip.positions_m)[:, model.pads]
    soles_m = np.average(pads_m, axis=2, weights=(1, 1, 5, 5))
    soles_m[..., 2] = (pads_m[..., 2] - model.ball_radii_m[model.pads]).min(axis=2)
    return soles_m


def _off_its_ride(clip: Clip, model: Model, survey: Survey) -> Clip:
    """As it would be if the collider on which its feet are stillest stayed where it starts."""

    def slip_m(each: Clip) -> float:
        steps_m = rot.length(np.diff(each.positions_m[:, model.feet], axis=0))
        return float(steps_m.min(axis=1).mean())

    best, least_m = clip, 0.5 * slip_m(clip)
    for fixture in survey.setting.fixtures:
        if (motion := fixture.collider.motion).moves:
            motion = motion.lasting(len(clip.times_s))
            back = (motion.rotations[0] @ rot.inverse(motion.rotations))[:, None]
            around_m = rot.rotate(back, clip.positions_m - motion.positions_m[:, None])
            ridden = Clip(clip.rate_hz, back @ clip.rotations, motion.positions_m[0] + around_m)
            if slip_m(ridden) < least_m:
                best, least_m = ridden, slip_m(ridden)
    return best


def _flattened(clip: Clip, model: Model, climb_m: Array, normals: Array) -> Clip:
    rotations, pelvis_m = clip.rotations.copy(), clip.positions_m[:, 0] - climb_m[:, 2:] * UP
    rotations[:, model.feet] = rot.between(normals, UP) @ rotations[:, model.feet]
    ankles_m = clip.positions_m[:, model.feet] - climb_m[:, :2, None] * UP
    rotations = Legs(model, rotations).reaching(pelvis_m, ankles_m)
    origins_m = model.offsets(rotations)[0]
    return Clip(clip.rate_hz, rotations, origins_m + (pelvis_m - origins_m[:, 0])[:, None])
