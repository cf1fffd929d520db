"""Takes out of a clip what it already does to follow the scenery, for the tracker to put back.

A walk that was animated up the stairs, or parented to a train, must not climb or travel twice.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from . import rotations as rot
from . import signals
from .dynamics import Model
from .footing import Legs
from .live_scenery import Survey
from .rotations import UP, Array
from .shot import Shot
from .skeleton import Clip

_ON_IT_M = 0.07
_STILL_M_S = 0.35
_RISE_M = 0.04
"""Less of a climb than this is left to the floor's drift."""


def levelled(shot: Shot, model: Model, survey: Survey) -> Shot:
    clip = _off_its_ride(shot.clip, model, survey)
    soles_m = _soles_m(clip, model)
    speeds = rot.length(signals.rate_of_change(clip.positions_m[:, model.feet], clip.rate_hz))
    samples, climbs, slopes = np.arange(len(soles_m)), [], []
    for side in range(2):
        stands, heights_m, normals = [], [], []
        for start, end in signals.spans(speeds[:, side] < _STILL_M_S * model.size**0.5):
            sole_m = soles_m[(start + end) // 2, side]
            under = survey.probe(sole_m[None] + _ON_IT_M * UP, 2 * _ON_IT_M)
            found = np.isfinite(under.heights_m[0])
            if found or abs(sole_m[2] - soles_m[0, :, 2].min()) < _ON_IT_M:
                stands += [start, end - 1]
                heights_m += [under.heights_m[0] if found else np.nan] * 2
                normals += [under.normals[0]] * 2
        if not stands:
            return replace(shot, clip=clip)
        # Where it stands on no collider, it stands on the floor that it started from.
        own_m = soles_m[stands, side, 2]
        floor_m = np.median(own_m[np.isnan(heights_m)]) if np.isnan(heights_m).any() else 0.0
        climbs.append(np.interp(samples, stands, np.nan_to_num(heights_m, nan=floor_m)))
        slopes.append([np.interp(samples, stands, axis) for axis in np.transpose(normals)])
    climb_m = np.transpose(climbs)
    # Only a clip whose own feet go up and down with the ground has a climb to take out.
    if np.ptp(climb_m) > _RISE_M and np.ptp(soles_m[..., 2] - climb_m) < np.ptp(soles_m[..., 2]):
        clip = _flattened(clip, model, climb_m - climb_m[0].min(), np.transpose(slopes, (2, 0, 1)))
    return replace(shot, clip=clip)


def _soles_m(clip: Clip, model: Model) -> Array:
    """The middle of each sole, at the height of its lowest pad."""
    pads_m = model.ball_centres_m(clip.rotations, clip.positions_m)[:, model.pads]
    soles_m = pads_m.mean(axis=2)
    soles_m[..., 2] = (pads_m[..., 2] - model.ball_radii_m[model.pads]).min(axis=2)
    return soles_m


def _off_its_ride(clip: Clip, model: Model, survey: Survey) -> Clip:
    """As it would be if the collider on which its feet are stillest stayed where it starts."""

    def slip_m(each: Clip) -> float:
        steps_m = rot.length(np.diff(each.positions_m[:, model.feet], axis=0))
        return float(steps_m.min(axis=1).mean())

    best, least_m = clip, 0.5 * slip_m(clip)
    for fixture in survey.setting.fixtures:
        motion = fixture.collider.motion
        if motion.moves:
            back = (motion.rotations[0] @ rot.inverse(motion.rotations))[:, None]
            around_m = rot.rotate(back, clip.positions_m - motion.positions_m[:, None])
            ridden = Clip(clip.rate_hz, back @ clip.rotations, motion.positions_m[0] + around_m)
            if slip_m(ridden) < least_m:
                best, least_m = ridden, slip_m(ridden)
    return best


def _flattened(clip: Clip, model: Model, climb_m: Array, normals: Array) -> Clip:
    climb_m = signals.smooth(climb_m, 0.03 * clip.rate_hz, keep_slope=False)
    body_m = signals.smooth(climb_m.mean(axis=1), 0.12 * clip.rate_hz)
    rotations, pelvis_m = clip.rotations.copy(), clip.positions_m[:, 0] - body_m[:, None] * UP
    rotations[:, model.feet] = rot.between(normals, UP) @ rotations[:, model.feet]
    ankles_m = clip.positions_m[:, model.feet] - climb_m[..., None] * UP
    rotations = Legs(model, rotations).reaching(pelvis_m, ankles_m)
    origins_m = model.offsets(rotations)[0]
    return Clip(clip.rate_hz, rotations, origins_m + (pelvis_m - origins_m[:, 0])[:, None])
